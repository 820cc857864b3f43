// Recognises the work of a repeatable call whose answer was lost, by the state that its tool says it writes.
import type { Json } from '../contract/common/json.js';
import { storable } from '../contract/common/storable.js';
import { readStateAfter } from './hooks/effect.js';
import type { Invocation, Snapshot } from './hooks/invocation.js';

async function intendedState(invocation: Invocation): Promise<Json | undefined> {
  const { tool, work } = invocation;
  if (!tool.intended) return undefined;
  const given: unknown = await invocation.call((context) =>
    tool.intended?.({ ...context, before: structuredClone(work.before) }),
  );
  invocation.secrets.learn('snapshot', given);
  // A forgotten `return` must not match the `null` of a record that someone else has deleted.
  return given === undefined ? undefined : storable('the intended state', given);
}

/** Whether `now` is exactly what the call writes. A `lookup` knows who wrote it, so with one the state is not asked. */
export async function isIntended(invocation: Invocation, now: Snapshot): Promise<boolean> {
  if (invocation.terms.idempotency !== 'natural' || invocation.tool.lookup || now.blind || now.maybeHidden)
    return false;
  const intended = await intendedState(invocation);
  return intended !== undefined && isExactly(invocation, now.state, intended);
}

/** The state that an answered call left. A read that lags would say that it changed nothing, and needs no undo. */
export async function stateAfterWrite(invocation: Invocation, result: Json | undefined): Promise<Json | undefined> {
  const now = await readStateAfter(invocation, result);
  if (now === undefined || !invocation.tool.intended || !invocation.same(now, invocation.work.before)) return now;
  const intended = await intendedState(invocation);
  if (intended === undefined) return now;
  // If the old state is also the intended one, there is no change to wait for.
  invocation.sawOldState = !isExactly(invocation, now, intended);
  return invocation.sawOldState ? intended : now;
}

/**
 * The state that a resend left, where `seen` was the intended state before it. A new read may have a newer version
 * number, which a conditional undo needs. If it differs in more than that, someone else has written since.
 */
export async function stateAfterRepeat(invocation: Invocation, seen: Json, result: Json | undefined): Promise<Json> {
  const now = await readStateAfter(invocation, result).catch(() => undefined);
  return now !== undefined && isExactly(invocation, now, seen) ? now : seen;
}

/** Compared in both directions, since a tool's `same` may ignore what only one side has. */
export function isExactly(invocation: Invocation, one: Json, other: Json): boolean {
  return invocation.same(one, other) && invocation.same(other, one);
}
