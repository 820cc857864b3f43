// What the tree adds to the choice of an undo's steps.
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import type { UndoRequest } from '../../../contract/ledger/live.js';
import { type Branch, isWithin } from '../../../contract/ledger/tree.js';
import { isWaitingToRun } from '../live/blocking.js';
import { isRead, isUndoable, mayHaveEffect, numberOf, wasTakenBackByOthers } from '../step/effects.js';
import { isBySubAgent } from '../../../contract/ledger/origin.js';
import { isIn, isQueued, isUnfinished, stopAround, turnOf } from './branches.js';

/** Which steps a request can see, and who asks. */
export type Reach = Pick<UndoRequest, 'afterCalls' | 'branch' | 'agent' | 'asker'>;

export function stepsInReach({ steps }: Ledger, { afterCalls, branch, agent }: Reach): Step[] {
  return steps.filter((step) => numberOf(step) <= afterCalls && isIn(step, branch) && isBySubAgent(step, agent));
}

/** Whether it has had its undo, or the user has let it stay. Such a step must not hide earlier ones from "undo that". */
export const isDealtWith = (step: Step): boolean =>
  wasTakenBackByOthers(step) || (step.state === 'kept' && step.live?.keptBy !== undefined);

/** The remaining steps of a plan that has stopped are kept for its operator, who may let it go on. */
export function mayBeDropped(saga: Ledger, step: Step): boolean {
  return isWaitingToRun(step) && !(isQueued(step) && stopAround(saga, step.live?.branch));
}

/** If the latest call still waits, "undo that" means that call, and not the effect before it. */
export function latestIfWaiting(saga: Ledger, steps: readonly Step[]): Step | undefined {
  const last = steps.findLast((step) => mayHaveEffect(step) || (mayBeDropped(saga, step) && !isRead(step)));
  return last && isWaitingToRun(last) ? last : undefined;
}

/** The latest turn with an effect, or with a call that waits to have one. */
export function latestTurn(steps: readonly Step[], branch: string | undefined): string | undefined {
  const counts = (step: Step): boolean =>
    mayHaveEffect(step) ? !isDealtWith(step) : isWaitingToRun(step) && !isRead(step);
  const turns = new Set(steps.filter(counts).flatMap((step) => turnOf(step, branch) ?? []));
  return [...turns].sort((a, b) => a.length - b.length || (a < b ? -1 : 1)).at(-1);
}

/**
 * For a step of a plan or a nested saga, the step of that branch which cannot be undone. Only an operator may undo the
 * others: to refund an order that has shipped is worse than to leave both.
 */
export function finalStepOf({ steps, live }: Ledger): (step: Step) => Step | undefined {
  const finals = live?.branches || live?.branch ? steps.filter((step) => !isUndoable(step) && mayHaveEffect(step)) : [];
  const past = [...(live?.branch ? [live.branch] : []), ...(live?.branches ?? [])].flatMap(({ id, kind }) => {
    const final = kind === 'child' ? undefined : finals.find((step) => isIn(step, id));
    return final ? [{ id, final }] : [];
  });
  return (step) => past.find(({ id }) => isIn(step, id))?.final;
}

/** The unfinished plans and nested sagas, within `reach`, that hold any of these steps. None can go on without them. */
export function unfinishedWith({ live }: Ledger, steps: readonly Step[], reach: string | undefined): Branch[] {
  return (live?.branches ?? []).filter(
    (branch) => isUnfinished(branch) && isWithin(branch.id, reach) && steps.some((step) => isIn(step, branch.id)),
  );
}
