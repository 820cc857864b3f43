// When a live saga needs its archived steps. The workflow never reads them: `carry-over.ts` does, between two runs.
import type { Archive } from '../../../contract/ledger/archive.js';
import type { Step } from '../../../contract/ledger/ledger.js';
import type { UndoSelector } from '../../../contract/ledger/live.js';
import { lastSentAt } from '../step/attempts.js';
import { inOrderOfEffect, mayHaveEffect, numberOf, wasTakenBackByOthers } from '../step/effects.js';

/** Whether an archived step could change which of `steps` an undo selects. */
export function reachesArchive(archive: Archive | undefined, steps: readonly Step[], select: UndoSelector): boolean {
  if (!archive) return false;
  if (select.all || select.matching !== undefined) return true;
  const id = select.step ?? select.to;
  const joined = steps.find((step) => step.id === id)?.live?.joined;
  const oldest =
    id === undefined
      ? inOrderOfEffect(steps.filter(mayHaveEffect)).findLast((step) => !wasTakenBackByOthers(step))
      : steps.find((step) => step.id === (joined ?? id));
  if (!oldest || numberOf(oldest) <= archive.range[1]) return true;
  return mayHaveEffect(oldest) && lastSentAt(oldest) < archive.lastSentAt;
}

/** Whether the unwind must look in the archive before it undoes `next`, or ends for lack of one. */
export function unwindNeedsArchive({ unwind }: Archive, next: Step | undefined): boolean {
  return !unwind || (next ? !unwind.steps.includes(next.id) : unwind.more);
}
