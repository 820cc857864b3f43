// Gives a call's work the earlier calls that its tool's `approval` rule may read.
import { stepNumber } from '../../../contract/ledger/archive.js';
import type { CallRecord, Earlier } from '../../../contract/ledger/earlier.js';
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import type { Work } from '../../../contract/protocol/work.js';
import { doubtAfterUndo } from './remaining.js';
import { findRestorers } from './restorers.js';
import { workFor } from './work.js';

/** `step` need not be in the ledger: a call that is only checked comes after all the others. */
export function withEarlier(saga: Ledger, step: Step, work: Work): Work {
  if (!step.terms.approval) return work;
  if (work.kind === 'prepare') return { ...work, earlier: earlierThan(saga, step) };
  return work.kind === 'run' ? { ...work, earlierSeen: step.call?.earlierSeen } : work;
}

/** Returns a function that gives the record of one of the saga's steps. */
export function recordOf(saga: Ledger): (step: Step) => CallRecord {
  const restorerOf = findRestorers(saga);
  return (step) => {
    const { id, args } = step;
    // A rule leaves undone calls out of its total, so one whose effect may still be there, or be back, must not look undone.
    const state = step.state === 'undone' && (doubtAfterUndo(step) ?? restorerOf(step)) ? 'kept' : step.state;
    if (step.call) return { step: id, state, args };
    const { first, argsFrom, results } = workFor('prepare', saga, step, 0);
    return { step: id, state, args, unprepared: { first, argsFrom, results } };
  };
}

/** Whether each call that has left the ledger was noted in `live.past`. Older releases noted none. */
export function isPastNoted({ live, steps }: Ledger): boolean {
  return !live || live.calls - steps.length === (live.past?.count ?? 0);
}

/** Nothing if some are not known. A list with gaps would give a total that is too low. */
function earlierThan(saga: Ledger, { id, tool }: Step): Earlier | undefined {
  const { steps, live } = saga;
  const latest = live?.past?.tools.find(([name]) => name === tool)?.[1];
  if (latest === null || !isPastNoted(saga)) return undefined;
  const index = steps.findIndex((step) => step.id === id);
  const calls = (index < 0 ? steps : steps.slice(0, index)).filter((step) => step.tool === tool).map(recordOf(saga));
  return live && latest ? { calls, past: { latest, before: index < 0 ? live.calls + 1 : stepNumber(id) } } : { calls };
}
