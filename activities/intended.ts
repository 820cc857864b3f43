// Recognises the work of a repeatable call whose answer was lost, by the state that its tool says it writes.
import type { Json } from '../contract/common/json.js';
import { storable } from '../contract/common/storable.js';
import { readStateAfter } from './hooks/effect.js';
import type { Invocation, Snapshot } from './hooks/invocation.js';

/** Whether `now` is exactly what the call writes. A `lookup` knows who wrote it, so with one the state is not asked. */
export async function isIntended(invocation: Invocation, now: Snapshot): Promise<boolean> {
  const { tool, terms, work } = invocation;
  if (!tool.intended || tool.lookup || terms.idempotency !== 'natural' || now.blind || now.maybeHidden) return false;
  const given: unknown = await invocation.call((context) =>
    tool.intended?.({ ...context, before: structuredClone(work.before) }),
  );
  // A forgotten `return` must not match the `null` of a record that someone else has deleted.
  if (given === undefined) return false;
  invocation.secrets.learn('snapshot', given);
  return isExactly(invocation, now.state, storable('the intended state', given));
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
function isExactly(invocation: Invocation, one: Json, other: Json): boolean {
  return invocation.same(one, other) && invocation.same(other, one);
}
