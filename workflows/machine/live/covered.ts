// A correction can put a step back into an undo that is under way. Calls have gone on meanwhile, and may cover its effect.
import type { Ledger, Remaining, Step } from '../../../contract/ledger/ledger.js';
import type { UndoRequest } from '../../../contract/ledger/live.js';
import { inOrderOfEffect, isOutstanding, mayHaveEffect } from '../step/effects.js';
import { changedLater } from './choose.js';
import { keptEntry } from './obstacles.js';

/** Takes the step out of the undo if a later call on its resources stays, and with it what is under that step. */
export function leaveIfCovered(saga: Ledger, request: UndoRequest, corrected: Step): void {
  const { choice, done, asker } = request;
  // An unwind undoes all its steps, and leaves any conflict to their tools.
  if (saga.stop || done === true || asker === 'unwind' || !choice?.steps.includes(corrected.id)) return;
  const latestFirst = inOrderOfEffect(saga.steps.filter(mayHaveEffect)).reverse();
  const staying: Step[] = [];
  const kept: Remaining[] = [];
  for (const step of latestFirst) {
    const isChosen = choice.steps.includes(step.id);
    const mayLeave = isChosen && isOutstanding(step) && (step.id === corrected.id || (kept.length > 0 && !step.undo));
    const reason = mayLeave && changedLater({ reach: request }, step, staying);
    if (reason) kept.push(keptEntry(step, reason));
    if (reason || !isChosen) staying.push(step);
  }
  if (kept.length === 0) return;
  const steps = choice.steps.filter((id) => !kept.some(({ step }) => step === id));
  request.choice = { ...choice, steps, kept: [...kept, ...choice.kept] };
}
