// A correction can show an effect that an undo under way did not know of. That undo must not go under a later write.
import type { Ledger, Remaining, Step } from '../../../contract/ledger/ledger.js';
import type { UndoRequest } from '../../../contract/ledger/live.js';
import type { Reason } from '../../../contract/wording/reasons.js';
import { editStep } from '../step/draft.js';
import { inOrderOfEffect, isOutstanding, mayHaveEffect, undoWasSent } from '../step/effects.js';
import { withdrawGate } from '../step/gate.js';
import type { Env } from '../step/move.js';
import { clearStuck } from '../step/status.js';
import { changedLater } from './choose.js';
import { keptEntry } from './obstacles.js';

/** Ends the undo at the corrected step, if a later call covers it, or else at a step that the corrected one covers. */
export function leaveIfCovered(saga: Ledger, request: UndoRequest, corrected: Step, env: Env): void {
  const { choice, done, asker } = request;
  // An unwind undoes all its steps, and leaves any conflict to their tools.
  if (saga.stop || done === true || asker === 'unwind' || !choice) return;
  const latestFirst = inOrderOfEffect(saga.steps.filter(mayHaveEffect)).reverse();
  const others: Step[] = [];
  // The effects that stay, and that the undo did not know to stay when it chose its steps.
  const news: Step[] = [];
  const kept: Remaining[] = [];
  for (const step of latestFirst) {
    const isCorrected = step.id === corrected.id;
    if (!choice.steps.includes(step.id) || !isOutstanding(step)) {
      (isCorrected ? news : others).push(step);
      continue;
    }
    if (step.engine.busy || undoWasSent(step)) continue;
    // A step that waits for a repair, and that nothing covers, stays on the on-call list.
    const ended: Reason | undefined = kept.length > 0 && !step.live?.stuck ? { code: 'undo-ended' } : undefined;
    const reason = changedLater({ reach: request }, step, isCorrected ? others : news) ?? ended;
    if (!reason) continue;
    kept.push(keptEntry(step, reason));
    news.push(step);
    withdrawGate(saga, editStep(saga, step.id), env);
    clearStuck(saga, step.id);
  }
  if (kept.length === 0) return;
  const steps = choice.steps.filter((id) => !kept.some(({ step }) => step === id));
  request.choice = { ...choice, steps, kept: [...kept, ...choice.kept] };
}
