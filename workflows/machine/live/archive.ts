// When a live saga needs its archived steps. The workflow never reads them: `carry-over.ts` does, between two runs.
import type { Archive } from '../../../contract/ledger/archive.js';
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import type { UndoSelector } from '../../../contract/ledger/live.js';
import { lastSentAt } from '../step/attempts.js';
import { inOrderOfEffect, mayHaveEffect, numberOf } from '../step/effects.js';
import { branchWithId, entryOf, isIn, stepsIn, turnOf } from '../tree/branches.js';
import { isDealtWith, latestIfWaiting, latestTurn, type Reach, stepsInReach } from '../tree/select.js';

/** Whether an archived step could change which steps an undo selects. */
export function reachesArchive(saga: Ledger, select: UndoSelector, reach: Reach): boolean {
  const { archive, turns } = saga.live ?? {};
  // The steps of an unfinished branch are never archived.
  if (!archive || reach.asker === 'unwind') return false;
  if (select.all || select.matching !== undefined) return true;
  const steps = stepsInReach(saga, reach);
  const isOld = (step: Step): boolean =>
    numberOf(step) <= archive.range[1] || (mayHaveEffect(step) && lastSentAt(step) < archive.lastSentAt);
  const mayReach = (group: { afterCalls: number } | undefined, members: Step[]): boolean =>
    !group || group.afterCalls < archive.range[1] || members.some(isOld);
  if (select.turn !== undefined) {
    const turn = select.turn === true ? latestTurn(steps, reach.branch) : select.turn;
    return mayReach(
      turns?.find(({ id }) => id === turn),
      steps.filter((step) => turnOf(step, reach.branch) === turn),
    );
  }

  const id = select.step ?? select.to;
  const joined = steps.find((step) => step.id === id)?.live?.joined;
  const oldest =
    id === undefined
      ? inOrderOfEffect(steps.filter(mayHaveEffect)).findLast((step) => !isDealtWith(step))
      : steps.find((step) => step.id === (joined ?? id) || isIn(step, id));
  if (!oldest || isOld(oldest)) return true;
  const meant = (id === undefined ? latestIfWaiting(saga, steps) : undefined) ?? oldest;
  // A child can name itself, and then means all its entries.
  const entry = id !== undefined && id === reach.branch ? id : entryOf(meant, reach.branch ?? saga.id);
  const branch = branchWithId(saga, entry);
  // A child that was opened again can have steps from before it began.
  return entry !== undefined && (branch?.kind === 'child' || mayReach(branch, stepsIn(saga, entry)));
}

/** Whether the unwind must look in the archive before it undoes `next`, or ends for lack of one. */
export function unwindNeedsArchive({ unwind }: Archive, next: Step | undefined): boolean {
  return !unwind || (next ? !unwind.steps.includes(next.id) : unwind.more);
}
