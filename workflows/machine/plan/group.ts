// A parallel group. Its steps run together only if they are known to be independent, and otherwise in written order.
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import { compareSteps } from '../step/conflicts.js';
import { editStep } from '../step/draft.js';
import { isUndoable, mayHaveEffect } from '../step/effects.js';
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

function runsAlone(step: Step): boolean {
  return !isUndoable(step) || Boolean(step.call?.needs ?? step.call?.confirm);
}

/** No step of a group runs until all have been prepared, since only then are their resources known. */
export function turnInGroup(saga: Ledger, step: Step): WhenToRun {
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
