// One step, as the answer to an undo shows it: what it is, and why it stays.
import type { Remaining, Step } from '../../../contract/ledger/ledger.js';
import type { Action } from '../../../contract/ledger/live.js';
import { type Reason, reasonText } from '../../../contract/wording/reasons.js';
import { awaitedAnswer } from '../../../contract/ledger/deferral.js';
import { awaitsUndo, isUndoable, surelyHasEffect, wasTakenBackByOthers } from '../step/effects.js';

export function actionOf({ id, tool, call, undoableUntil }: Step): Action {
  return { step: id, tool, summary: call?.summary ?? tool, undoableUntil };
}

/** Why a step with an effect cannot be undone, if so. */
export function undoObstacle(step: Step, now: number): Reason | undefined {
  if (!isUndoable(step)) return { code: 'irreversible', step };
  if (step.state === 'kept' && !wasTakenBackByOthers(step)) return { code: 'quoted', text: step.reason };
  // An undo can choose a deferred call. It then waits for the answer.
  if (step.state === 'submitted' && !awaitedAnswer(step)) return { code: 'unsettled' };
  const late = awaitsUndo(step) && (!step.undo || step.state === 'kept') && now > Date.parse(step.undoableUntil ?? '');
  return late ? { code: 'late' } : undefined;
}

export function whyKept(step: Step, now: number): string | undefined {
  const obstacle = undoObstacle(step, now);
  return obstacle && reasonText(obstacle);
}

export function keptEntry(step: Step, reason: Reason): Remaining {
  const certain = surelyHasEffect(step) && !step.accepted;
  return { step: step.id, tool: step.tool, certain, reason: reasonText(reason), correction: step.terms.correction };
}
