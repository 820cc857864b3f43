// A conflict on an undo that a user asked for has written nothing. So it ends that undo, and holds up no other call.
// The step stays on the on-call list until the user keeps it or undoes it again, or an operator repairs it.
import type { Ledger, LiveStep, Step } from '../../../contract/ledger/ledger.js';
import type { Live, LiveRequest, UndoRequest } from '../../../contract/ledger/live.js';
import { grantRetry, lastSentAt } from '../step/attempts.js';
import { shareResources } from '../step/conflicts.js';
import { editStep } from '../step/draft.js';
import { isOutstanding, keep, mayHaveEffect, undoWasSent } from '../step/effects.js';
import { timeOf } from '../step/move.js';
import { clearStuck, updateStatus } from '../step/status.js';
import { undoOf } from '../step/undo.js';

/** True if the step's conflict, or a guard's objection, ends this request. */
export function setAside(request: UndoRequest, step: Step): boolean {
  const live = step.live as LiveStep;
  const wroteNothing = live.stuck?.cause === 'conflict' || live.stuck?.cause === 'undo-objected';
  if (request.asker !== 'user' || !wroteNothing || undoWasSent(step)) return false;
  Object.assign(live, { setAside: true, stuck: { ...live.stuck, owed: [] } });
  return true;
}

/** A new undo compares the state again: whoever changed it may have changed it back. */
export function takeUpAgain(saga: Ledger, step: Step): void {
  delete step.live?.setAside;
  clearStuck(saga, step.id);
  grantRetry(undoOf(step));
}

/** The request has ended, so a repair that asks for another try needs a new one. It is for that step alone. */
export function resumeRepaired(saga: Ledger, live: Live): void {
  for (const { id } of saga.steps.filter((step) => step.live?.setAside && !step.live.stuck)) {
    const step = editStep(saga, id);
    delete step.live?.setAside;
    if (!isOutstanding(step) || !step.undo) continue;
    // Calls went on meanwhile. With no snapshot, the tool would not see that one has changed the same thing.
    const isBlind = !step.undo.forced && !step.terms.hooks.includes('snapshot') && hasLaterEffect(saga, step);
    const choice = isBlind ? undefined : { steps: [id], withdrawn: [], kept: [], candidates: [] };
    const request = { digest: `repair-${saga.revision}-${id}`, select: { step: id }, branch: step.live?.branch };
    live.undos.push({ ...request, asker: 'user', afterCalls: live.calls, choice });
  }
}

function hasLaterEffect({ steps }: Ledger, step: Step): boolean {
  return steps.some(
    (other) => mayHaveEffect(other) && lastSentAt(other) > lastSentAt(step) && shareResources(step, other),
  );
}

export function keepForUser(saga: Ledger, request: LiveRequest & { ask: 'keep' }, now: number): void {
  const { step: id, digest, by, reason } = request;
  const step = editStep(saga, id);
  keep(step, { code: 'kept', by, reason }, { onPurpose: true });
  Object.assign(step.live as LiveStep, { keptBy: digest, setAside: undefined });
  clearStuck(saga, id);
  saga.decisions.push({ at: timeOf(now), action: 'resolve', as: 'kept', via: 'update', by, reason, step: id });
  updateStatus(saga);
}
