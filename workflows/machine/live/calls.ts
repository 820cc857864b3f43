// One call of a live saga. Whatever becomes of it affects only itself.
import type { Ledger, LiveStep, Step } from '../../../contract/ledger.js';
import type { Live } from '../../../contract/live.js';
import { driveCall } from '../step/call.js';
import { isUndoable, stands, surelyStands } from '../step/effects.js';
import { withdrawGate } from '../step/gate.js';
import { BUSY, DONE, type Env, type Move, stepsOf, timeOf } from '../step/move.js';
import { sent, unanswered } from '../step/track.js';
import { brokenForGood } from '../step/trouble.js';
import { driveUndo, undoWindowEnd } from '../step/undo.js';
import { contends, numberOf, parkedBy, parkIfStuck, resourcesOf } from './turns.js';

export function driveLiveCall(saga: Ledger, live: Live, step: Step, open: Step[], env: Env): Move {
  const notes = step.live as LiveStep;
  if (step.engine.busy ?? notes.stuck) return BUSY;

  if (stands(step) && step.state !== 'kept' && (step.broken ?? step.inDoubt) && !step.stays) {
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

export const TAKEN_BACK = 'it was taken back before it was made';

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

  const undos = live.undos.filter(({ done }) => !done);
  const behindUndo = undos.some(({ choice, afterCalls }) => !choice && afterCalls < number);
  const twin = step.attempts.length === 0 && earlier.findLast((other) => other.live?.likeness === notes.likeness);
  if (twin && !behindUndo && mayJoin(saga, step, twin, earlier)) {
    Object.assign(step, { state: 'skipped', reason: `it is the same call as ${twin.id}` });
    notes.joined = twin.id;
    return true;
  }

  const asked = open.filter(
    (other) => stands(other) && other.state !== 'kept' && undos.some(({ choice }) => choice?.steps.includes(other.id)),
  );
  // A later call that got ahead while this one was at a gate finishes first.
  const ahead = unfinished.filter((other) => numberOf(other) > number && stands(other));
  const blockers = [...earlier, ...ahead, ...asked].filter((other) => other === twin || contends(saga, step, other));
  const undoStuckOn = (other: Step): string | undefined => {
    const waiting = undos.find(({ reply, choice }) => reply && choice?.steps.includes(other.id))?.choice?.steps;
    return waiting && (waiting.find((id) => asked.some((each) => each.id === id && parkedBy(saga, each))) ?? other.id);
  };
  const heldBy = blockers.map((other) => parkedBy(saga, other) ?? undoStuckOn(other)).find(Boolean);
  if (heldBy !== notes.heldBy) notes.heldBy = heldBy;

  const waits = blockers.length > 0 || behindUndo;
  // What was seen before the wait will be out of date after it.
  if (waits) delete step.engine.fresh;
  else noteRepeat(saga, step, notes);
  return !waits;
}

/** One call can answer for both only if nothing else is to happen to their resources in between. */
function mayJoin(saga: Ledger, step: Step, twin: Step, earlier: Step[]): boolean {
  if (!isUnmade(twin) || !parkedBy(saga, twin)) return false;
  const between = earlier.slice(earlier.indexOf(twin) + 1);
  const changes = (other: Step): boolean => other.call?.reversibility !== 'read' && contends(saga, step, other);
  return !between.some(changes) && !stepsOf(saga).some(({ live }) => live?.joined === step.id);
}

/** Judged when the call's turn comes: until then, an identical one may yet succeed, fail or be undone. */
function noteRepeat(saga: Ledger, step: Step, notes: LiveStep): void {
  const { likeness } = notes;
  const repeats = stepsOf(saga).findLast(
    (other) => other.live?.likeness === likeness && other.id !== step.id && surelyStands(other) && !other.stays,
  )?.id;
  if (repeats !== notes.repeats) notes.repeats = repeats;
}
