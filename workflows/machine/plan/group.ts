// A group: a `parallel` one, or consecutive reads. Its steps run together only if they are known to be independent, and
// otherwise in written order.
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import { sent } from '../step/attempts.js';
import { compareSteps } from '../step/conflicts.js';
import { editStep } from '../step/draft.js';
import { isRead, isUndoable, mayHaveEffect } from '../step/effects.js';
import { BUSY, type Env, type Move } from '../step/move.js';
import { advanceCall, type WhenToRun } from '../step/run.js';

/** The steps of this one's group, in their written order. A step outside any group is alone. */
export function groupOf(saga: Ledger, step: Step): Step[] {
  return step.group === undefined ? [step] : saga.steps.filter(({ group }) => group === step.group);
}

/** Still to be run or settled. */
export function isOpen({ state, inDoubt }: Step): boolean {
  return state === 'pending' || state === 'awaiting-approval' || (state === 'submitted' && !inDoubt);
}

export function isPassed({ state, broken, passedOver }: Step): boolean {
  return passedOver === true || state === 'skipped' || (state === 'confirmed' && !broken);
}

function runsAlone(step: Step): boolean {
  return !isUndoable(step) || Boolean(step.call?.needs ?? step.call?.confirm);
}

/**
 * Consecutive reads are sent in written order, and only the wait for an answer is left out. So whatever keeps one from
 * being sent, such as a gate or a scope, keeps the later ones too.
 */
function turnAmongReads(saga: Ledger, step: Step): WhenToRun {
  const members = groupOf(saga, step);
  const position = members.findIndex(({ id }) => id === step.id);
  const earlier = members.slice(0, position).filter((other) => !isPassed(other));
  if (!earlier.every(isOpen)) return 'later';
  if (!step.call) return 'now';

  // It is no read only if its tool has changed since the plan was checked.
  const ahead = !isRead(step) && members.slice(position + 1).find((other) => sent(other).length > 0);
  if (ahead) return { overtakenBy: ahead.id };
  if (earlier.length === 0) return 'now';
  if ([...earlier, step].some((each) => each.call && (!isRead(each) || runsAlone(each)))) return 'later';
  const unsent = earlier.filter(({ state }) => state !== 'submitted');
  if (unsent.length === 0) return 'now';
  return unsent.every(isAboutToBeSent) ? 'soon' : 'later';
}

function isAboutToBeSent(step: Step): boolean {
  if (step.attempts.length > 0 || step.live?.heldBy !== undefined) return false;
  return !step.call || Boolean(step.engine.fresh ?? step.engine.busy);
}

/** No step of a `parallel` group runs until all have been prepared, since only then are their resources known. */
export function turnInGroup(saga: Ledger, step: Step): WhenToRun {
  if (step.readGroup) return turnAmongReads(saga, step);
  if (!step.call || step.group === undefined) return 'now';
  const members = groupOf(saga, step);
  const position = members.findIndex(({ id }) => id === step.id);
  const isOrdered = (other: Step): boolean =>
    other.call !== undefined && (runsAlone(step) || runsAlone(other) || compareSteps(step, other) !== 'independent');

  // A step is overtaken only if its tier or its resources have changed since it was first prepared.
  const ahead = members.slice(position + 1).find((other) => mayHaveEffect(other) && isOrdered(other));
  if (ahead) return { overtakenBy: ahead.id };
  if (members.slice(0, position).some((other) => isOpen(other) && isOrdered(other))) return 'later';
  const unprepared = members.filter((other) => isOpen(other) && !other.call);
  if (unprepared.length === 0) return 'now';
  return unprepared.some(({ attempts }) => attempts.length > 0) ? 'later' : 'soon';
}

/** The saga is stuck on one of these steps only when none of the others can move. */
export function advanceGroup(saga: Ledger, steps: Step[], env: Env): Move {
  let wait: Extract<Move, { kind: 'wait' }> | undefined;
  let stuck: Move | undefined;
  for (const { id } of steps.filter(({ engine }) => !engine.busy)) {
    const move = advanceCall(saga, editStep(saga, id), env, turnInGroup);
    if (move.kind === 'work' || move.kind === 'done') return move;
    if (move.kind === 'stuck') stuck ??= move;
    if (move.kind === 'wait' && move.until < (wait?.until ?? Infinity)) wait = move;
  }
  return wait ?? (steps.some(({ engine }) => engine.busy) ? BUSY : (stuck ?? BUSY));
}
