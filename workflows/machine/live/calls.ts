// One call of a live saga. Whatever becomes of it affects only itself.
import type { Ledger, LiveStep, Step } from '../../../contract/ledger.js';
import type { Live } from '../../../contract/live.js';
import { driveCall } from '../call.js';
import { isUndoable, stands } from '../effects.js';
import { withdrawGate } from '../gate.js';
import { BUSY, DONE, type Env, type Move, timeOf } from '../move.js';
import { sent, unanswered } from '../track.js';
import { brokenForGood } from '../trouble.js';
import { driveUndo, undoWindowEnd } from '../undo.js';
import { contends, numberOf, parkedBy, parkIfStuck, resourcesOf } from './turns.js';

export function driveLiveCall(saga: Ledger, live: Live, step: Step, open: Step[], env: Env): Move {
  const notes = step.live as LiveStep;
  if (step.engine.busy ?? notes.stuck) return BUSY;

  if (stands(step) && step.state !== 'kept' && (step.broken ?? step.inDoubt)) {
    const move: Move = isUndoable(step) ? driveUndo(saga, step, env) : { kind: 'stuck', stuck: brokenForGood(step) };
    return parkIfStuck(step, move, [], env.now);
  }
  if (isUnmade(step) && live.closing) withdraw(saga, step, 'the saga was closed first', env);
  if (isUnmade(step) && step.state !== 'awaiting-approval' && !hasItsTurn(saga, live, step, open)) return BUSY;
  if (isUnmade(step) || step.state === 'submitted') {
    const move = parkIfStuck(step, driveCall(saga, step, env), [], env.now);
    return move.kind === 'done' ? driveLiveCall(saga, live, step, open, env) : move;
  }

  notes.settledAt = live.lastActiveAt = timeOf(env.now);
  delete notes.heldBy;
  if (step.state === 'confirmed' && stands(step) && isUndoable(step)) {
    step.undoableUntil = timeOf(Math.min(undoWindowEnd(step) ?? Infinity, env.now + live.keepUndoFor));
  }
  return DONE;
}

/** Still to be made, and known to have done nothing so far. */
export function isUnmade(step: Step): boolean {
  if (step.state === 'submitted') return unanswered(step).length === 0 || step.call?.reversibility === 'read';
  return step.state === 'pending' || step.state === 'awaiting-approval';
}

export function withdraw(saga: Ledger, step: Step, reason: string, env: Env): void {
  withdrawGate(saga, step, env);
  Object.assign(step, { state: sent(step).length > 0 ? 'failed' : 'skipped', reason });
}

function hasItsTurn(saga: Ledger, live: Live, step: Step, open: Step[]): boolean {
  const notes = step.live as LiveStep;
  if (resourcesOf(step) === undefined) return true;
  const number = numberOf(step);
  const unfinished = open.filter((other) => other !== step && !other.live?.settledAt);
  const earlier = unfinished.filter((other) => numberOf(other) < number);

  const twin =
    step.attempts.length === 0 && earlier.find((other) => other.live?.likeness === notes.likeness && isUnmade(other));
  if (twin && parkedBy(saga, twin)) {
    Object.assign(step, { state: 'skipped', reason: `it is the same call as ${twin.id}` });
    notes.joined = twin.id;
    return true;
  }

  const undos = live.undos.filter(({ done }) => !done);
  const asked = open.filter(
    (other) => stands(other) && other.state !== 'kept' && undos.some(({ choice }) => choice?.steps.includes(other.id)),
  );
  // A later call that got ahead while this one was at a gate finishes first.
  const ahead = unfinished.filter((other) => numberOf(other) > number && stands(other));
  const blockers = [...earlier, ...ahead, ...asked].filter((other) => other === twin || contends(saga, step, other));
  const undoStuckOn = (other: Step): string | undefined =>
    undos.find(({ reply, choice }) => reply && choice?.steps.includes(other.id)) && other.id;
  const heldBy = blockers.map((other) => parkedBy(saga, other) ?? undoStuckOn(other)).find(Boolean);
  if (heldBy !== notes.heldBy) notes.heldBy = heldBy;

  const waits = blockers.length > 0 || undos.some(({ choice, afterCalls }) => !choice && afterCalls < number);
  // What was seen before the wait will be out of date after it.
  if (waits) delete step.engine.fresh;
  return !waits;
}
