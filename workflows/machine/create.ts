// A saga's first ledger.
import { FORMAT, type Ledger, type Step } from '../../contract/ledger/ledger.js';
import type { CheckedPlan } from '../../contract/protocol/messages.js';
import { reasonText } from '../../contract/wording/reasons.js';
import { timeOf } from './step/move.js';
import { keyOf } from './step/work.js';

/** The ledger of a saga whose plan has not been checked yet. */
export function emptyLedger(id: string, startedAt: number): Ledger {
  const lists = { steps: [], gates: [], remaining: [], faults: [], decisions: [], ignored: [] };
  return { format: FORMAT, id, revision: 0, status: 'running', startedAt: timeOf(startedAt), ...lists };
}

export function createLedger(id: string, checked: CheckedPlan, now: number): Ledger {
  const { format = 1, identity, goal, faults, setup, limits } = checked;
  const ledger: Ledger = { ...emptyLedger(id, now), format, ...identity, goal, setup };
  if (faults.length > 0) {
    const reason = reasonText({ code: 'invalid', count: faults.length });
    return { ...ledger, status: 'invalid', reason, faults, endedAt: ledger.startedAt };
  }
  if (limits) return { ...ledger, live: { ...limits, calls: 0, lastActiveAt: ledger.startedAt, undos: [] } };
  const byTool = new Map(checked.terms);
  const steps = checked.steps.map(({ id, tool, args, group, readGroup }, index): Step => {
    const [key, terms] = [keyOf(setup.keySeed, index), byTool.get(tool)];
    if (!terms) throw new Error(`The checked plan has no settings for ${tool}.`);
    const step: Step = { id, tool, args, group, state: 'pending', key, attempts: [], checks: [], terms, engine: {} };
    return readGroup ? { ...step, readGroup } : step;
  });
  return { ...ledger, steps };
}
