// Where in a conversation a gate or a stuck step comes from, as a person reads it.
import type { Ledger } from '../ledger/ledger.js';
import { isSetAside, originOf } from '../ledger/origin.js';

export const SET_ASIDE = "A user's undo met this conflict, and wrote nothing. The conversation goes on.";

/** By label. A step of a plain plan, or of a conversation's root, has none. */
export function originFacts(ledger: Ledger, id: string | undefined): Record<string, string | undefined> {
  const { agent, parents = [], plan, branch } = originOf(ledger, id);
  const { turn, redoes } = ledger.steps.find((step) => step.id === id)?.live ?? {};
  const title = ledger.live?.turns?.find((each) => each.id === turn)?.title;
  return {
    'Sub-agent': agent && [agent, ...parents.toReversed()].join(', for '),
    Plan: plan,
    Branch: branch,
    Turn: title ? `${turn}: ${title}` : turn,
    'Redo of': redoes,
    'Set aside': isSetAside(ledger, id) ? SET_ASIDE : undefined,
  };
}
