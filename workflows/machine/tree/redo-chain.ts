// A call and its redos form a chain: `live.redoes` points back, and `live.redoneAs` forward.
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';

export const stepWithId = ({ steps }: Ledger, id: string | undefined): Step | undefined =>
  id === undefined ? undefined : steps.find((step) => step.id === id);

/** The step that now stands for this one, through any number of redos. */
export function latestOf(saga: Ledger, step: Step): Step {
  const next = stepWithId(saga, step.live?.redoneAs);
  return next ? latestOf(saga, next) : step;
}

/** The step, the one that it redoes, and so on, as far back as the ledger holds them. */
export function chainOf(saga: Ledger, step: Step): Step[] {
  const before = stepWithId(saga, step.live?.redoes);
  return before ? [step, ...chainOf(saga, before)] : [step];
}

export const firstOf = (saga: Ledger, step: Step): Step => chainOf(saga, step).at(-1) ?? step;
