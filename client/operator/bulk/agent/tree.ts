// What a conversation's tree adds to the undo of an agent: plans to stop, and other agents' steps to leave alone.
import type { Branch } from '../../../../contract/ledger/tree.js';
import { isWithin } from '../../../../contract/ledger/tree.js';
import { mayHaveEffect, shareResources, wasTakenBackByOthers } from '../../../../workflows/machine/index.js';
import { isOpen } from '../../../saga-state.js';
import { type Effect, effectsOf, newestFirst, type Obstacle, waitingCalls } from './effects.js';
import { foreignPlanOf, type Part, stepsOfBranch, unfinishedBranches } from './part.js';
import { covers, isAfter, type Window } from './window.js';

/** As `mustStop`, for the plans and nested sagas inside a conversation. */
export function branchesToStop(saga: Part, window: Window): Branch[] {
  return (isOpen(saga) ? unfinishedBranches(saga) : []).filter((branch) => {
    const plan = { ...saga, steps: stepsOfBranch(saga, branch) };
    const times = [branch.startedAt, ...[...effectsOf(plan), ...waitingCalls(plan)].map(({ at }) => at)];
    return !branch.unwind && times.some((time) => covers(window, time)) && !times.some((time) => isAfter(window, time));
  });
}

/** The saga without the waiting steps of the plans that are to be stopped. The stop drops those. */
export function afterStops(saga: Part, window: Window): Part {
  const plans = branchesToStop(saga, window);
  const steps = saga.steps.filter(
    (step) => mayHaveEffect(step) || !plans.some(({ id }) => isWithin(step.live?.branch, id)),
  );
  return plans.length > 0 ? { ...saga, steps } : saga;
}

/** For each effect of a sub-agent, what in the rest of its conversation prevents its undo. */
export function othersCheck(saga: Part): (effect: Effect) => Obstacle | undefined {
  const { whole } = saga;
  if (!whole) return () => undefined;
  const own = new Set(saga.steps);
  const all = effectsOf(whole).sort(newestFirst);
  const held = (reason: string): Obstacle => ({ why: 'held', reason });
  return ({ step }) => {
    if (whole.stop) return held(`its conversation was stopped, and only an undo of all of ${whole.id} reaches it`);
    const plan = foreignPlanOf(saga, step);
    if (plan) return held(`it is a step of ${plan.id}, another agent's plan that has not ended`);
    for (const { step: later } of all) {
      if (later === step) break;
      if (!own.has(later) && mayHaveEffect(later) && !wasTakenBackByOthers(later) && shareResources(step, later))
        return held(`${later.id} of another agent changed the same thing later, and is not undone`);
    }
    return undefined;
  };
}
