// A ledger as a tree. To its parent, a branch is one entry.
import { groupBy } from '../../../contract/common/group-by.js';
import type { Ledger, Status, Step } from '../../../contract/ledger/ledger.js';
import type { Action } from '../../../contract/ledger/live.js';
import type { Branch } from '../../../contract/ledger/tree.js';
import { actionOf, undoObstacle } from '../live/obstacles.js';
import { awaitsUndo, inOrderOfEffect, numberOf } from '../step/effects.js';
import { branchWithId, entryOf } from './branches.js';
import { narrow } from './narrow.js';
import { finalStepOf } from './select.js';

export type Entry = { step: Step; branch?: never } | { step?: never; branch: Branch; status: Status; entries: Entry[] };

/** The steps and branches of a ledger, in the order that they were asked for. */
export function entriesOf(ledger: Ledger): Entry[] {
  const steps = groupBy(ledger.steps, ({ live }) => live?.branch ?? ledger.id);
  const branches = groupBy(ledger.live?.branches ?? [], ({ parent }) => parent ?? ledger.id);
  const position = ({ step, branch }: Entry): number => (step ? numberOf(step) : branch.afterCalls + 0.5);
  function within(id: string): Entry[] {
    const own = (steps.get(id) ?? []).map((step): Entry => ({ step }));
    const inner = (branches.get(id) ?? []).map((branch): Entry => ({
      branch,
      status: (narrow(ledger, branch.id) as Ledger).status,
      entries: within(branch.id),
    }));
    return inner.length > 0 ? [...own, ...inner].sort((a, b) => position(a) - position(b)) : own;
  }
  return within(ledger.id);
}

/** What can be undone, the latest first. A branch is listed once, at the place of its latest effect. */
export function undoable(saga: Ledger, now: number): Action[] {
  const finalStep = finalStepOf(saga);
  const steps = saga.steps.filter((step) => awaitsUndo(step) && !undoObstacle(step, now) && !finalStep(step));
  return actionsOf(saga, inOrderOfEffect(steps).reverse(), saga.id);
}

function actionsOf(saga: Ledger, steps: Step[], parent: string): Action[] {
  return [...groupBy(steps, (step) => entryOf(step, parent) ?? step.id)].flatMap(([id, inside]) => {
    const branch = branchWithId(saga, id);
    if (!branch) return inside.map(actionOf);
    const [undoableUntil] = inside.flatMap((step) => step.undoableUntil ?? []).sort();
    return { step: id, tool: branch.kind, summary: branch.title, undoableUntil, steps: actionsOf(saga, inside, id) };
  });
}
