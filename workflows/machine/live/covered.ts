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

/** The later write, and the undo's next batches, can be in the archive. The undo then waits for the next run, which loads it. */
export function noteCorrection(saga: Ledger, request: UndoRequest, { id }: Step, env: Env): void {
  const { choice, done, asker, corrected = [] } = request;
  // An unwind undoes all its steps, and leaves any conflict to their tools.
  if (saga.stop || done === true || asker === 'unwind' || !choice) return;
  request.corrected = [...corrected, id];
  if (saga.live?.archive) delete request.reply;
  else applyCorrections(saga, request, env);
}

/** `saga` holds all its steps. */
export function applyCorrections(saga: Ledger, request: UndoRequest, env: Env): void {
  for (const id of request.corrected ?? []) leaveIfCovered(saga, request, id, env);
  delete request.corrected;
}

/** Ends the undo at the corrected step, if a later call has written over it, or else at a step that it has written over. */
function leaveIfCovered(saga: Ledger, request: UndoRequest, corrected: string, env: Env): void {
  const { choice, done } = request;
  if (done === true || !choice) return;
  const chosen = new Set(choice.steps);
  const latestFirst = inOrderOfEffect(saga.steps.filter(mayHaveEffect)).reverse();
  const others: Step[] = [];
  // The effects that stay, and that the undo did not know to stay when it chose its steps.
  const newlyStaying: Step[] = [];
  const kept: Remaining[] = [];
  for (const step of latestFirst) {
    const isCorrected = step.id === corrected;
    if (!chosen.has(step.id) || !isOutstanding(step)) {
      (isCorrected ? newlyStaying : others).push(step);
      continue;
    }
    if (step.engine.busy || undoWasSent(step)) continue;
    // A step that waits for a repair, and that nothing covers, stays on the on-call list.
    const ended: Reason | undefined = kept.length > 0 && !step.live?.stuck ? { code: 'undo-ended' } : undefined;
    const reason = ended ?? changedLater({ reach: request }, step, isCorrected ? others : newlyStaying);
    if (!reason) continue;
    kept.push(keptEntry(step, reason));
    newlyStaying.push(step);
    chosen.delete(step.id);
    withdrawGate(saga, editStep(saga, step.id), env);
    clearStuck(saga, step.id);
  }
  if (kept.length > 0) request.choice = { ...choice, steps: [...chosen], kept: [...kept, ...choice.kept] };
}
