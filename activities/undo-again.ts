// A step that someone else took back is undone again only if its effect has returned.
import type { Outcome } from '../contract/messages.js';
import type { RepeatedUndo } from '../contract/undo-again.js';
import { explain, notSent } from './failure.js';
import type { Invocation } from './invocation.js';

/**
 * The answer to an undo that finds the state as the undo of an earlier step left it. That state is no conflict, and
 * writing this step's `before` over it would bring the earlier step's effect back.
 */
export async function stillTakenBack(invocation: Invocation): Promise<Outcome | undefined> {
  const { restoredSince, result }: RepeatedUndo = invocation.work;
  if (restoredSince === undefined) return undefined;
  let now;
  try {
    now = await invocation.snapshot(result);
  } catch (error) {
    return notSent('unreadable', `the state could not be read first: ${explain(error)}`);
  }
  try {
    if (!now || now.blind || !invocation.same(now.state, restoredSince)) return undefined;
  } catch {
    // The earlier step's tool may take snapshots of another shape.
    return undefined;
  }
  return notSent('already-back', 'the state was as the undo of an earlier step had left it');
}
