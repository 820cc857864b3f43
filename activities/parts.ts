// A call or an undo that stopped halfway: what a hook reports of it, and what the next hook is told.
import { isObject } from '../contract/common/json.js';
import { evidence } from '../contract/common/storable.js';
import { clip } from '../contract/common/text.js';
import { formatFault } from '../contract/errors.js';
import type { PartContext } from '../contract/hook-contexts.js';
import type { CheckReport, Outcome } from '../contract/protocol/messages.js';
import { packResult } from './hooks/effect.js';
import { notSent } from './hooks/failure.js';
import type { Invocation } from './hooks/invocation.js';

export interface ReportedPart {
  partly: unknown;
  after?: unknown;
  /** Why the provider will do no more of it. */
  refused?: unknown;
}

export function isPart(returned: unknown): returned is ReportedPart {
  return isObject(returned) && 'partly' in returned;
}

export function partContext({ work }: Invocation): PartContext {
  return { done: structuredClone(work.done), restKey: work.restKey ?? work.key };
}

/** A worker whose tool ignores `done` would do the first part again. */
export function refuseRest({ work, tool }: Invocation): Outcome | undefined {
  return work.done !== undefined && !tool.resumable
    ? notSent('unfit', "this worker's tool is not resumable")
    : undefined;
}

/** Throws if the part is of no use: the rest and the undo would then act on the wrong items. */
export async function readPart(invocation: Invocation, { partly, after, refused }: ReportedPart): Promise<CheckReport> {
  const { entry, secrets, work, terms } = invocation;
  if (partly === undefined || partly === null || typeof partly === 'boolean')
    throw new TypeError(`"partly" must be what was done, in the shape of the call's result, not ${String(partly)}`);
  secrets.learn('result', partly);
  const parsed = await entry.output?.parse(partly);
  if (parsed && 'faults' in parsed)
    throw new TypeError(`"partly" does not fit the tool's output: ${parsed.faults.map(formatFault).join('; ')}`);
  const { effect, whole } = await packResult(invocation, partly, () => Promise.resolve(after));
  if (effect.result === undefined) throw new Error(effect.resultLost);
  const message = typeof refused === 'string' ? clip(refused, 500) : undefined;
  // Of several requests, nobody knows which one the provider has ended.
  const open = (work.unanswered?.length ?? 0) + (work.deferred || work.accepted ? 1 : 0);
  const isFinal = message !== undefined && (open <= 1 || terms.idempotency === 'key');
  const part = { result: effect.result, after: effect.after, ...(isFinal && { final: true as const }) };
  return { answer: 'partly', message, found: evidence(secrets.hide('result', whole.result ?? null)), part };
}
