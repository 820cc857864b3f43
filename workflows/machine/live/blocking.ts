// Which step waits for which in a live saga.
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import { unanswered } from '../step/attempts.js';
import { compareSteps, resourcesOf } from '../step/conflicts.js';
import { isRead } from '../step/effects.js';
import { gateOf } from '../step/gate.js';
import { type Move, timeOf } from '../step/move.js';
import { isHeldByPause } from '../step/pause.js';

/** Still to be run, and known to have done nothing so far. */
export function isWaitingToRun(step: Step): boolean {
  if (step.state === 'submitted') return (unanswered(step).length === 0 && !step.part) || isRead(step);
  return step.state === 'pending' || step.state === 'awaiting-approval';
}

/** The step that a person must act on before this one can move. It may be this step itself. */
export function blockingStep(saga: Ledger, step: Step): string | undefined {
  return step.live?.stuck || gateOf(saga, step) || isHeldByPause(saga, step) ? step.id : step.live?.heldBy;
}

/** Whether `step` has to wait for `other`, which is not finished. Calls that name no resources run side by side. */
export function mustWaitFor(saga: Ledger, step: Step, other: Step): boolean {
  const theirs = resourcesOf(other);
  if (theirs === undefined) return true;
  const relation = compareSteps(step, other);
  if (relation !== 'unknown') return relation === 'conflict';
  // A tool that takes snapshots and names no resources would see its other calls as someone else's edits.
  const sameSnapshot = theirs.length === 0 && step.tool === other.tool && step.terms.hooks.includes('snapshot');
  return sameSnapshot && !blockingStep(saga, other);
}

/** The step with this id or, if it has joined an identical call, that call. */
export function answeringStep(steps: readonly Step[], id: string): Step | undefined {
  const asked = steps.find((step) => step.id === id);
  const joined = asked?.live?.joined;
  return joined === undefined ? asked : (steps.find((step) => step.id === joined) ?? asked);
}

/** In a live saga only the step is stuck, and calls on other resources go on. */
export function markStepIfStuck(step: Step, move: Move, owed: string[], now: number): Move {
  if (move.kind === 'stuck' && step.live) step.live.stuck = { ...move.stuck, since: timeOf(now), owed };
  return move;
}
