// Hands in the answer to a deferred call or undo. It goes through the blob store, and a signal tells the saga to read it.
import type { BlobStore } from '../contract/blobs.js';
import { isObject, sameJson } from '../contract/common/json.js';
import { storable } from '../contract/common/storable.js';
import { clip } from '../contract/common/text.js';
import type { CompletionReceipt } from '../contract/deferred.js';
import { messageOf, TakebackError } from '../contract/errors.js';
import { formatBytes, LIMITS } from '../contract/limits.js';
import type { CompletionNews, ResumeRequest } from '../contract/protocol/messages.js';
import { LATE_ANSWER_SIGNAL, START_OPTIONS, WORKFLOWS } from '../contract/protocol/names.js';
import { REDACTED } from '../contract/secrets/scrub.js';
import { replaceTokens } from '../contract/secrets/tokens.js';
import { contradictionText } from '../contract/wording/completions.js';
import { type Answer, putCompletion } from '../platform/blobs/completions.js';
import { readToken } from '../platform/blobs/tokens.js';
import { agrees, isNoted, type Standing, standingOf } from '../workflows/machine/index.js';
import { type Link, unlessNotFound } from './link.js';
import { ledgerAt, wholeLedger } from './read.js';

const SAME_STORE = "Give this client the workers' store as `blobs`, and send the completion again.";

const unknownToken = (): TakebackError =>
  new TakebackError(
    'not-found',
    'No saga knows this completion token. Check that it is whole, and that this client has the same namespace, `blobs` and keys as the workers.',
  );

/** No message quotes the answer, since it may hold secrets. */
export function readAnswer(given: unknown): Answer {
  const { result, refused, ...rest } = isObject(given) ? given : ({} as Record<string, unknown>);
  const hasResult = isObject(given) && 'result' in given && (result !== undefined || !('refused' in given));
  const isRefusal = typeof refused === 'string' && refused.trim() !== '';
  if (Object.keys(rest).length > 0 || (hasResult ? refused !== undefined : !isRefusal))
    throw new TakebackError('usage', 'A completion is either { result } or { refused: "why" }. Nothing was stored.');
  try {
    const value = replaceTokens(storable('it', isRefusal ? refused : result), () => REDACTED);
    return isRefusal ? { refused: clip(value as string, 500) } : { result: value };
  } catch {
    const limit = formatBytes(LIMITS.wholeValueBytes);
    throw new TakebackError('usage', `The result must be JSON of at most ${limit}. Nothing was stored.`);
  }
}

function inStore<T>(store: BlobStore, request: Promise<T>): Promise<T> {
  return request.catch((cause: unknown) => {
    if (cause instanceof TakebackError) throw cause;
    const problem = `The blob store ${store.location} cannot take the completion (${messageOf(cause)}).`;
    throw new TakebackError('no-store', `${problem} ${SAME_STORE}`, { cause });
  });
}

/** The undo would act on the result that a person gave. */
function contradictsPerson({ step, on }: Standing, { result }: Answer): boolean {
  const given = on === 'call' && step.key !== undefined && step.resultByHand ? step.result : undefined;
  return given !== undefined && result !== undefined && !sameJson(given, result);
}

export async function complete(link: Link, token: unknown, given: unknown): Promise<CompletionReceipt> {
  const answer = readAnswer(given);
  if (typeof token !== 'string')
    throw new TakebackError('usage', 'A completion token is the text that the tool got as `completionToken`.');
  const store = (await link.blobs())?.store;
  if (!store) throw new TakebackError('no-store', `A completion needs a blob store. ${SAME_STORE}`);
  const address = await inStore(store, readToken(store, token));
  const ledger = address && (await unlessNotFound(wholeLedger(link, address.saga)));
  const standing = ledger && standingOf(ledger, address.key);
  if (!standing) throw unknownToken();

  const { saga, key } = address;
  const { step, on } = standing;
  const news: CompletionNews = { key, happened: answer.result !== undefined };
  const owner = { namespaceId: (await link.backend.namespace()).id, saga, step: step.id, key };
  const stored = await inStore(store, putCompletion(store, owner, answer, standing.isShared));
  if (stored === 'differs' || contradictsPerson(standing, answer)) news.differs = true;
  await link.wakeWorker?.();
  const now = (await tell(link, saga, news)) ?? standing;
  if (news.differs || (now.says !== 'open' && !agrees(now, news.happened))) {
    const advice = 'Ask the provider which is true. `takeback show` gives the ledger, and any way to correct it.';
    throw new TakebackError('refused', `Saga ${saga} did not take it: ${contradictionText(now, news)}. ${advice}`);
  }
  return {
    saga,
    step: step.id,
    on,
    status: standing.says === 'open' ? (stored as 'accepted' | 'repeated') : 'repeated',
  };
}

/** Resolves once the saga is sure to hear the news, to what its ledger said by then. It needs no worker. */
async function tell(link: Link, saga: string, news: CompletionNews): Promise<Standing | undefined> {
  const { backend } = link;
  for (let signalled = false; ;) {
    const head = await backend.locate(saga);
    const ledger = await ledgerAt(link, head);
    const standing = standingOf(ledger, news.key);
    const isTaken = !news.differs && standing && agrees(standing, news.happened);
    if (!standing || isTaken || isNoted(ledger, standing, news)) return standing;
    if (head.status !== 'closed') {
      // A signal to a workflow that has just closed is dropped, so this looks once more.
      if (signalled) return standing;
      await backend.signal(head.workflowId, LATE_ANSWER_SIGNAL, news);
      signalled = true;
      continue;
    }
    // A saga that was terminated reads the answer when it is undone.
    if (standing.says === 'open' && !news.differs) return standing;
    const request: ResumeRequest = { from: { workflowId: head.workflowId }, news };
    const options = { workflowId: head.nextFollowUpId, taskQueue: head.taskQueue, args: [request] };
    if (await backend.start(WORKFLOWS.resume, { ...START_OPTIONS, ...options })) return standing;
    signalled = false;
  }
}
