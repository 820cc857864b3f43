// Lets a step's undo be tried again, at a person's request.
import type { Step } from '../../../contract/ledger/ledger.js';
import { grantRetry, latestConflict, newRound, sent } from './attempts.js';
import { isUndoable, wasTakenBackByOthers } from './effects.js';
import { undoOf } from './undo.js';
import { undoKeyOf } from './work.js';

/** Force overwrites the conflict that the person was shown, if there has been one, and no later change. */
export function forceUndo(step: Step): void {
  const undo = undoOf(step);
  undo.forced = true;
  const shown = latestConflict(undo)?.foundWhole;
  if (shown) undo.forcedOver = shown;
  grantRetry(undo);
}

/** Lets a new unwind try again a step of a saga that had ended. */
export function reopen(step: Step, force: boolean): void {
  if (step.state === 'kept') {
    if (!isUndoable(step) || step.expired || (step.keptOnPurpose && !force)) return;
    if (wasTakenBackByOthers(step)) return undoAgain(step);
    leaveKept(step);
  }
  if (step.state === 'submitted') newRound(step);
  if (!step.undo || step.state === 'undone') return;
  if (force) return forceUndo(step);
  delete step.undo.forced;
  grantRetry(step.undo);
}

/** Returns a kept step to the state that it was in before. */
function leaveKept(step: Step): void {
  const undoBegun = step.undo !== undefined && sent(step.undo).length > 0;
  step.state = undoBegun ? 'undoing' : step.inDoubt ? 'submitted' : 'confirmed';
  if (!undoBegun) delete step.inDoubt;
  delete step.reason;
  delete step.keptOnPurpose;
}

/** Makes a step that someone else had taken back ready for a new undo, under a new key. */
export function undoAgain(step: Step): void {
  const undo = undoOf(step);
  newRound(undo);
  undo.again = { attempts: undo.attempts.length, checks: undo.checks.length };
  undo.key = `${undoKeyOf(step)}_r${undo.attempts.length}`;
  for (const field of ['approval', 'forced', 'forcedOver', 'endedAt', 'part'] as const) delete undo[field];
  step.state = 'confirmed';
  delete step.reason;
}
