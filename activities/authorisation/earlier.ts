// Reads the earlier calls of a tool, with their arguments as its hooks get them.
import { stepNumber } from '../../contract/ledger/archive.js';
import type { CallRecord } from '../../contract/ledger/earlier.js';
import { referencedSteps } from '../../contract/plan/references.js';
import type { Work } from '../../contract/protocol/messages.js';
import type { EarlierCall } from '../../contract/tool.js';
import { BlobLost } from '../../platform/blobs/content.js';
import { readPastCalls, readSeen } from '../../platform/blobs/earlier.js';
import { argumentsOf } from '../hooks/arguments.js';
import type { Invocation } from '../hooks/invocation.js';
import { ForeignReference, unpackWork } from '../hooks/stored-values.js';

/** With no `args` if those cannot be known. */
export type ReadCall = Omit<EarlierCall, 'args'> & { args?: unknown };

/** Nothing if the list would not be whole. The worker that sends a call reads the list that it was prepared with. */
export async function readEarlier(invocation: Invocation): Promise<ReadCall[] | undefined> {
  const records = await recordsFor(invocation).catch(unlessLost);
  if (!records) return undefined;
  const calls: ReadCall[] = [];
  for (const record of records) calls.push(...(await readCall(invocation, record)));
  return calls;
}

async function recordsFor({ work, host: { store } }: Invocation): Promise<CallRecord[] | undefined> {
  const earlier = work.earlierSeen ? await readSeen(store, work.earlierSeen) : work.earlier;
  if (!earlier?.past) return earlier?.calls;
  const { latest, before } = earlier.past;
  const past = (await readPastCalls(store, latest)).filter(({ step }) => stepNumber(step) < before);
  const newest = new Map([...past, ...earlier.calls].map((record) => [record.step, record]));
  return [...newest.values()].sort((a, b) => stepNumber(a.step) - stepNumber(b.step));
}

/** Nothing for a call whose arguments the tool does not accept, since that one is never made. */
async function readCall(invocation: Invocation, { step, state, args, unprepared }: CallRecord): Promise<ReadCall[]> {
  const { work, entry, host, secrets } = invocation;
  const asked = { kind: 'prepare', saga: work.saga, args, ...unprepared } as Work;
  const whole = await unpackWork(asked, host.store).catch(unlessLost);
  const parsed = whole && (await argumentsOf(whole, entry));
  if (parsed && !('faults' in parsed)) {
    secrets.learn('args', [parsed.args, parsed.value]);
    return [{ step, state, args: parsed.value }];
  }
  // A step of a plan may refer to a result that does not exist yet.
  const mayStillRun = state === 'pending' && (!whole || referencedSteps(whole.args).length > 0);
  return !unprepared || mayStillRun ? [{ step, state }] : [];
}

/** A store that does not answer is tried again. One that lacks the blob will not do better later. */
function unlessLost(error: unknown): undefined {
  const cause = error instanceof Error ? error.cause : undefined;
  if (error instanceof ForeignReference || error instanceof BlobLost || cause instanceof BlobLost) return undefined;
  throw error;
}
