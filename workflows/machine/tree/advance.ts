// A plan or a nested saga inside a conversation. This decides when its steps may start, and when it stops and unwinds.
// ../live/ runs the steps and the unwind, as it does every other call and undo.
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import type { Live } from '../../../contract/ledger/live.js';
import { type Branch, type BranchStop, isWithin } from '../../../contract/ledger/tree.js';
import { reasonText } from '../../../contract/wording/reasons.js';
import { startTimeToUndo, withdraw } from '../live/calls.js';
import { groupOf, isOpen } from '../plan/group.js';
import { currentStep, stopAt } from '../plan/schedule.js';
import { editStep } from '../step/draft.js';
import { isOutstanding, isUndoable, keep, pointOfNoReturn } from '../step/effects.js';
import { type Env, timeOf } from '../step/move.js';
import {
  asSaga,
  isActive,
  isClosing,
  isInUnfinished,
  isQueued,
  isUnfinished,
  stepsIn,
  stopAround,
} from './branches.js';
import { bindRedo } from './redo-values.js';
import { park, undosOf, unpark, waitsForPerson } from './waiting.js';

/** It starts no work. Each step that may now start is added to `open`. */
export function advanceBranches(saga: Ledger, live: Live, open: Step[], env: Env): void {
  for (const branch of live.branches ?? []) {
    // A branch that has stopped unwinds all that is inside it, in one order.
    if (!isUnfinished(branch) || stopAround(saga, branch.parent)) continue;
    if (!branch.stop && isCutOff(saga, branch))
      branch.stop = { cause: 'cancelled', reason: reasonText({ code: 'parent-closed' }) };
    if (!branch.stop && branch.kind === 'plan') advancePlan(saga, live, branch, open, env);
    else if (!branch.stop && branch.closed && !hasWorkLeft(saga, branch)) end(saga, live, branch, env);
    if (branch.stop) unwind(saga, live, branch, branch.stop, env);
  }
}

/** Once its parent closes, a nested saga gets no more steps. A plan has all of them, and goes on until it needs a person. */
function isCutOff(saga: Ledger, branch: Branch): boolean {
  if (!isClosing(saga, branch.parent)) return false;
  return branch.kind === 'plan' ? !branch.carriesOn && waitsForPerson(saga, branch) : !branch.closed;
}

function unfinishedInside({ live }: Ledger, { id }: Branch): Branch[] {
  return (live?.branches ?? []).filter((inner) => isUnfinished(inner) && isWithin(inner.parent, id));
}

function hasWorkLeft(saga: Ledger, branch: Branch): boolean {
  return stepsIn(saga, branch.id).some(isActive) || unfinishedInside(saga, branch).length > 0;
}

function advancePlan(saga: Ledger, live: Live, branch: Branch, open: Step[], env: Env): void {
  const plan = asSaga(saga, branch);
  const step = currentStep(plan);
  if (step && !isOpen(step)) return void (branch.stop = stopAt(plan, step));
  const group = step ? groupOf(plan, step) : [];
  if (plan.steps.some((other) => isActive(other) && !group.includes(other))) return;
  if (!step) return end(saga, live, branch, env);
  for (const { id } of group.filter(isQueued)) {
    const next = editStep(saga, id);
    delete next.live?.queued;
    if (next.live?.redoes) bindRedo(saga, next);
    if (!open.includes(next)) open.push(next);
  }
}

function unwind(saga: Ledger, live: Live, branch: Branch, stop: BranchStop, env: Env): void {
  for (const inner of unfinishedInside(saga, branch)) unpark(saga, inner);
  const steps = stepsIn(saga, branch.id);
  if (steps.some(isActive) || undosOf(saga, branch).length > 0) return;
  const past = stop.choice ? undefined : pointOfNoReturn(asSaga(saga, branch));
  if (past) return park(saga, branch, stop, past, env.now);

  unpark(saga, branch);
  for (const { id } of steps.filter(isQueued)) withdraw(saga, editStep(saga, id), { code: 'plan-stopped' }, env);
  // The undo that stopped it has been its unwind, unless an operator has asked for more.
  const needsUnwind = stop.choice ? stop.choice === 'undo' : stop.cause !== 'undo';
  if (needsUnwind && !branch.unwind) {
    const digest = (branch.unwind = `unwind ${branch.id}`);
    live.undos.push({ digest, select: { all: true }, branch: branch.id, asker: 'unwind', afterCalls: live.calls });
    return;
  }
  for (const step of steps.filter(isOutstanding)) {
    if (stop.choice === 'keep') keep(editStep(saga, step.id), { code: 'all-kept' });
    else if (!isUndoable(step)) keep(editStep(saga, step.id), { code: 'no-undo', step });
  }
  for (const inner of unfinishedInside(saga, branch))
    Object.assign(inner, { stop: inner.stop ?? { ...stop }, endedAt: timeOf(env.now) });
  end(saga, live, branch, env);
}

function end(saga: Ledger, live: Live, branch: Branch, { now }: Env): void {
  branch.endedAt = live.lastActiveAt = timeOf(now);
  for (const step of stepsIn(saga, branch.id))
    if (!isInUnfinished(saga, step)) startTimeToUndo(editStep(saga, step.id), live, now);
}
