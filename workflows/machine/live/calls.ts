// One call of a live saga. If it fails, only this call is undone.
import type { Ledger, LiveStep, Step } from '../../../contract/ledger/ledger.js';
import type { Live, UndoRequest } from '../../../contract/ledger/live.js';
import type { Reason } from '../../../contract/wording/reasons.js';
import { wasDeferred } from '../../../contract/ledger/awaited.js';
import { sent } from '../step/attempts.js';
import { resourcesOf } from '../step/conflicts.js';
import {
  endStep,
  isOutstanding,
  isRead,
  isUndoable,
  mayHaveEffect,
  numberOf,
  surelyHasEffect,
  wentWrong,
} from '../step/effects.js';
import { withdrawGate } from '../step/gate.js';
import { BUSY, DONE, type Env, type Move, timeOf } from '../step/move.js';
import { advanceCall } from '../step/run.js';
import * as stuck from '../step/stuck.js';
import { advanceUndo, undoWindowEnd } from '../step/undo.js';
import { isActive, isClosing, isIn, isInUnfinished, isOfPlan, isQueued, stopAround } from '../tree/branches.js';
import { advanceInGroup } from '../tree/group.js';
import { blockingStep, deferredInTheWay, isWaitingToRun, markStepIfStuck, mustWaitFor } from './blocking.js';

export function advanceLiveCall(saga: Ledger, live: Live, step: Step, open: Step[], env: Env): Move {
  const call = step.live as LiveStep;
  if (step.engine.busy ?? call.stuck) return BUSY;

  if (isOutstanding(step) && wentWrong(step) && !step.stays) {
    const move = isUndoable(step) ? advanceUndo(saga, step, env) : stuck.brokenIrreversible(step, saga);
    return markStepIfStuck(step, move, [], env.now);
  }
  // An undo has waited for the answer to this call, which did nothing. It must not be sent again.
  if (isWaitingToRun(step) && wasDeferred(step) && live.undos.some((undo) => hasChosen(undo, step)))
    withdraw(saga, step, { code: 'withdrawn' }, env);
  if (isWaitingToRun(step)) holdIfStopped(saga, step, env);
  if (isQueued(step)) return BUSY;
  if (isWaitingToRun(step) && step.state !== 'awaiting-approval' && !mayRun(saga, live, step, open)) return BUSY;
  if (isWaitingToRun(step) || step.state === 'submitted') {
    const move = markStepIfStuck(
      step,
      (step.group === undefined ? advanceCall : advanceInGroup)(saga, step, env),
      [],
      env.now,
    );
    return move.kind === 'done' ? advanceLiveCall(saga, live, step, open, env) : move;
  }

  call.settledAt = live.lastActiveAt = timeOf(env.now);
  delete call.heldBy;
  if (!isInUnfinished(saga, step)) startTimeToUndo(step, live, env.now);
  return DONE;
}

const hasChosen = ({ done, choice }: UndoRequest, { id }: Step): boolean =>
  !done && choice?.steps.includes(id) === true;

/** The time starts when the call has finished, or when its plan has. */
export function startTimeToUndo(step: Step, { keepUndoFor }: Live, now: number): void {
  if (step.state === 'confirmed' && mayHaveEffect(step) && isUndoable(step))
    step.undoableUntil = timeOf(Math.min(undoWindowEnd(step) ?? Infinity, now + keepUndoFor));
}

export function withdraw(saga: Ledger, step: Step, reason: Reason, env: Env): void {
  // No scheduler looks at a step that its plan has not reached.
  if (step.live && isQueued(step)) step.live.settledAt = timeOf(env.now);
  withdrawGate(saga, step, env);
  endStep(step, sent(step).length > 0 ? 'failed' : 'skipped', reason);
}

/** A call that waits is dropped when its saga closes or stops. A plan's step waits on, since an operator may let the plan go on. */
function holdIfStopped(saga: Ledger, step: Step, env: Env): void {
  const call = step.live as LiveStep;
  if (!stopAround(saga, call.branch)) {
    if (!isOfPlan(step) && isClosing(saga, call.branch)) withdraw(saga, step, { code: 'saga-closed' }, env);
  } else if (!isOfPlan(step) || sent(step).length > 0) withdraw(saga, step, { code: 'saga-stopped' }, env);
  else {
    withdrawGate(saga, step, env);
    step.state = 'pending';
    Object.assign(call, { queued: true, heldBy: undefined });
    delete step.engine.fresh;
  }
}

/** Whether no earlier call or undo is in its way. If one is, and waits for a person or a provider, `heldBy` names it. */
function mayRun(saga: Ledger, live: Live, step: Step, open: Step[]): boolean {
  const call = step.live as LiveStep;
  if (resourcesOf(step) === undefined) return true;
  const number = numberOf(step);
  // The steps of one group are put in order by their plan's rules.
  const isAlongside = ({ group }: Step): boolean => group !== undefined && group === step.group;
  const unfinished = open.filter((other) => other !== step && isActive(other) && !isAlongside(other));
  const earlier = unfinished.filter((other) => numberOf(other) < number);

  const undos = live.undos.filter(({ done }) => !done);
  const behindUndo = undos.some(
    ({ choice, afterCalls, branch }) => !choice && afterCalls < number && isIn(step, branch),
  );
  const identical = step.attempts.length === 0 && earlier.findLast((other) => other.live?.likeness === call.likeness);
  if (identical && !behindUndo && mayJoin(saga, step, identical, earlier)) {
    endStep(step, 'skipped', { code: 'joined', id: identical.id });
    call.joined = identical.id;
    return true;
  }

  const asked = open.filter(
    (other) => isOutstanding(other) && undos.some(({ choice }) => choice?.steps.includes(other.id)),
  );
  // A later call that got ahead while this one was at a gate finishes first.
  const ahead = unfinished.filter((other) => numberOf(other) > number && mayHaveEffect(other));
  const blockers = [...earlier, ...ahead, ...asked].filter(
    (other) => other === identical || mustWaitFor(saga, step, other),
  );
  const heldBy = blockers
    .map((other) => blockingStep(saga, other) ?? blockingUndo(saga, undos, asked, other))
    .find(Boolean);
  if (heldBy !== call.heldBy) call.heldBy = heldBy;

  const waits = blockers.length > 0 || behindUndo;
  // It must be prepared again after the wait.
  if (waits) delete step.engine.fresh;
  else noteRepeat(saga, step, call);
  return !waits;
}

/** If `step` is part of an undo that waits for a person or a provider: the step at which that undo waits. */
function blockingUndo(saga: Ledger, undos: UndoRequest[], asked: Step[], step: Step): string | undefined {
  const ids = undos.find(({ reply, choice }) => reply && choice?.steps.includes(step.id))?.choice?.steps;
  if (!ids) return undefined;
  const waiting = ids.find((id) => asked.some((each) => each.id === id && blockingStep(saga, each)));
  return waiting ?? deferredInTheWay(saga, step)?.id ?? step.id;
}

/** One call can answer for both only if nothing else is to happen to their resources in between. */
function mayJoin(saga: Ledger, step: Step, identical: Step, earlier: Step[]): boolean {
  if (!isWaitingToRun(identical) || !blockingStep(saga, identical)) return false;
  const isOwnCall = (each: Step): boolean =>
    !isOfPlan(each) && !each.live?.redoes && each.live?.branch === step.live?.branch;
  if (!isOwnCall(step) || !isOwnCall(identical)) return false;
  const between = earlier.slice(earlier.indexOf(identical) + 1);
  const changes = (other: Step): boolean => !isRead(other) && mustWaitFor(saga, step, other);
  return !between.some(changes) && !saga.steps.some(({ live }) => live?.joined === step.id);
}

/** Decided only when the call may run: until then, an identical one may yet succeed, fail or be undone. */
function noteRepeat(saga: Ledger, step: Step, call: LiveStep): void {
  const { likeness } = call;
  const repeats = saga.steps.findLast(
    (other) =>
      other.live?.likeness === likeness &&
      other.id !== step.id &&
      surelyHasEffect(other) &&
      !other.stays &&
      !other.part,
  )?.id;
  if (repeats !== call.repeats) call.repeats = repeats;
}
