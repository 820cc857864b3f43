import type { Ledger } from '../../../contract/ledger.js';
import { isOpen } from '../../standing.js';
import { effectsOf, keyOf, mustStop, newestFirst } from './effects.js';
import { describe } from './report.js';
import type { AgentUndoReport, UndoneEffect } from './types.js';
import { covers, type Window } from './window.js';

/** What was undone and stopped between two readings of the agent's ledgers. */
export function changesBetween(
  first: Ledger[],
  last: Ledger[],
  window: Window,
): Pick<AgentUndoReport, 'undone' | 'stopped'> {
  const before = new Map(first.map((saga) => [saga.id, saga]));
  const undoneBefore = new Set(
    first
      .flatMap(effectsOf)
      .filter(({ step }) => step.state === 'undone')
      .map(keyOf),
  );
  const touched = last.filter((saga) => before.has(saga.id) && effectsOf(saga).some(({ at }) => covers(window, at)));
  const undone = touched
    .flatMap(effectsOf)
    .filter((effect) => effect.step.state === 'undone' && !undoneBefore.has(keyOf(effect)))
    .sort(newestFirst)
    .map((effect): UndoneEffect => {
      const outside = covers(window, effect.at) ? undefined : true;
      return { ...describe(effect), verified: effect.step.undo?.verified === true, outside };
    });
  const stopped = last.flatMap(({ id, stop, steps }) => {
    const earlier = before.get(id);
    if (!earlier) return [];
    if (mustStop(earlier, window)) return stop ? [{ id }] : [];
    const waited = new Set(
      earlier.steps.filter(({ state }) => state === 'awaiting-approval' || state === 'pending').map((step) => step.id),
    );
    const dropped = isOpen(earlier) ? steps.filter((step) => step.state === 'skipped' && waited.has(step.id)) : [];
    return dropped.map((step) => ({ id, step: step.id }));
  });
  return { undone, stopped };
}
