import type { Ledger } from '../../../../contract/ledger/ledger.js';
import { isWaitingToRun, mayHaveEffect } from '../../../../workflows/machine/index.js';
import { isOpen } from '../../../saga-state.js';
import { callsToDrop, type Effect, effectsOf, keyOf, mustStop, newestFirst, surelyUndone } from './effects.js';
import { describe } from './report.js';
import { branchesToStop } from './tree.js';
import type { AgentUndoReport, UndoneEffect } from './types.js';
import { covers, type Window } from './window.js';

/** The effects that were in place in `first`, and have since been undone and left the ledger. */
function undoneAndGone(first: Ledger | undefined, { live, steps }: Ledger): Effect[] {
  const gone = new Set(live?.retired?.digests.flatMap(([, id, state]) => (state === 'undone' ? [id] : [])));
  for (const { id } of steps) gone.delete(id);
  // The undo of a call that was only accepted leaves it in doubt.
  return (first ? effectsOf(first) : []).filter(
    ({ step }) => mayHaveEffect(step) && !step.accepted && gone.has(step.id),
  );
}

/** What was undone and stopped between two readings of the agent's ledgers. */
export function changesBetween(
  first: Ledger[],
  last: Ledger[],
  window: Window,
): Pick<AgentUndoReport, 'undone' | 'stopped' | 'gaps'> {
  const before = new Map(first.map((saga) => [saga.id, saga]));
  const undoneBefore = new Set(
    first
      .flatMap(effectsOf)
      .filter(({ step }) => step.state === 'undone')
      .map(keyOf),
  );
  const waiting = new Map(first.map((saga) => [saga.id, callsToDrop(saga, window)]));
  const waited = ({ saga, step }: Effect): boolean => waiting.get(saga.id)?.includes(step.id) === true;
  const concerns = (effect: Effect): boolean => covers(window, effect.at) || waited(effect);
  const touched = last.filter((saga) => before.has(saga.id) && effectsOf(saga).some(concerns));
  const undone = touched
    .flatMap(surelyUndone)
    .filter((effect) => !undoneBefore.has(keyOf(effect)))
    .concat(last.flatMap((saga) => undoneAndGone(before.get(saga.id), saga)))
    .sort(newestFirst)
    .map((effect): UndoneEffect => {
      const outside = covers(window, effect.at) ? undefined : true;
      return { ...describe(effect), verified: effect.step.undo?.verified === true, outside };
    });
  const stopped = last.flatMap(({ id, stop, steps, live }) => {
    const earlier = before.get(id);
    if (!earlier) return [];
    if (mustStop(earlier, window)) return stop ? [{ id }] : [];
    const unmade = new Set(isOpen(earlier) ? earlier.steps.filter(isWaitingToRun).map((step) => step.id) : []);
    const withdrawn = new Set(live?.undos.flatMap(({ choice }) => choice?.withdrawn ?? []));
    const dropped = steps.filter((step) => withdrawn.has(step.id) && unmade.has(step.id));
    const plans = branchesToStop(earlier, window).filter((plan) =>
      live?.branches?.some((now) => now.id === plan.id && now.stop),
    );
    return [...plans.map((plan) => ({ id: plan.id })), ...dropped.map((step) => ({ id, step: step.id }))];
  });
  const gaps = touched
    .flatMap(effectsOf)
    .filter((effect) => waited(effect) && mayHaveEffect(effect.step) && !covers(window, effect.at))
    .map(
      ({ saga, step }) =>
        `Call ${step.id} of ${saga.id} was asked for in the window, and made after it. It has not been undone.`,
    );
  return { undone, stopped, gaps };
}
