// A hook that throws Temporal's `CompleteAsyncError`: its attempt is deferred, and its activity's end is the completion.
import { sha256 } from '../../contract/common/hash.js';
import type { Json } from '../../contract/common/json.js';
import { storable } from '../../contract/common/storable.js';
import { Refused } from '../../contract/errors.js';
import type { Outcome, Work } from '../../contract/protocol/messages.js';
import type { Ending, RelayRequest } from '../../contract/protocol/open-activity.js';
import { REDACTED } from '../../contract/secrets/scrub.js';
import { replaceTokens } from '../../contract/secrets/tokens.js';
import type { Tool } from '../../contract/tool.js';
import { type Answer, putCompletion } from '../../platform/blobs/completions.js';
import { classify, explain } from '../hooks/failure.js';
import type { Host } from '../host.js';
import type { Task } from '../ports.js';
import { tokensOf } from './tokens.js';

/** A failure is stored for its own attempt, so that it hides no real answer, and no later attempt under the same key. */
export const failureKey = (key: string, startedAt: string): string => `${key} ${startedAt}`;

async function proofOf(host: Host, attempt: RelayRequest['attempt']): Promise<string | undefined> {
  const tokens = tokensOf(host);
  await tokens.load();
  const token = tokens.of(attempt);
  return token && sha256(`${token} ${attempt.scheduledAt}`).slice(0, 32);
}

/** Gives the outcome back, unless the activity is to stay open. */
export async function unlessLeftOpen(outcome: Outcome, work: Work, host: Host, task: Task): Promise<Outcome> {
  const attempt = outcome.kind === 'attempted' ? outcome.attempt : undefined;
  if (!attempt?.deferred || !task.completesLater || !task.leaveOpen) return outcome;
  const { key, scheduledAt } = work;
  const proof = await proofOf(host, { ...work, key: work.restKey ?? key });
  const { requestId, status, deferred } = attempt;
  return task.leaveOpen({
    key,
    scheduledAt,
    until: deferred.until,
    requestId,
    status,
    proof,
  });
}

/** Stores how the activity ended, and tells the saga. Temporal repeats this until it has worked. */
export async function relay({ runId, attempt, ending, proof }: RelayRequest, host: Host, task: Task): Promise<void> {
  // After a reset, the activity ended with a worker's refusal to run it again.
  if (runId !== task.runId) return;
  const { saga, step, key, tool, scheduledAt } = attempt;
  const isDoubtful = proof !== undefined && proof !== (await proofOf(host, attempt));
  const answer = isDoubtful
    ? { failed: 'its activity ended with a result that may not be from the provider' }
    : answerOf(ending, host.catalog.tools.get(tool)?.tool);
  const owner = {
    namespaceId: host.namespaceId,
    saga,
    step,
    key: answer.failed === undefined ? key : failureKey(key, scheduledAt),
  };
  const stored = await putCompletion(
    host.store,
    owner,
    replaceTokens(answer as unknown as Json, () => REDACTED) as unknown as Answer,
  );
  const differs = stored === 'differs' || undefined;
  // A failure does not say what happened, so it only prompts a read.
  await host.workflows.signalLateAnswer(
    saga,
    answer.failed === undefined ? { key, happened: 'result' in answer, differs } : step,
  );
}

/** A failure means what it would have meant if the hook had thrown it. */
function answerOf(ending: Ending, tool: Tool | undefined): Answer {
  if ('result' in ending) {
    try {
      return { result: storable('its result', ending.result) };
    } catch (error) {
      return { failed: `it was completed, but ${explain(error)}` };
    }
  }
  const { type, message } = ending.failure;
  const error = Object.assign(new Error(message), { name: type, type });
  const isRefusal =
    type === Refused.brand || (type !== undefined && tool && classify(error, tool).outcome === 'refused');
  return isRefusal ? { refused: explain(error) } : { failed: explain(error) };
}
