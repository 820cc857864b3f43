// The ledger of a run that was terminated or reset in Temporal.
import { deferredAttempt } from '../../contract/ledger/deferral.js';
import { hasEnded, type Ledger } from '../../contract/ledger/ledger.js';
import { reasonText } from '../../contract/wording/reasons.js';
import { sent } from './step/attempts.js';
import { edit, editStep } from './step/draft.js';
import { endStep, isOutstanding, mayHaveEffect } from './step/effects.js';
import { timeOf } from './step/move.js';
import { remainingEffects } from './step/remaining.js';
import { clearStuck, markStuck } from './step/status.js';
import * as stuck from './step/stuck.js';

export function markTerminated(ledger: Ledger, reason: string, now: number): Ledger {
  if (hasEnded(ledger.status)) return ledger;
  return edit(ledger, (saga) => {
    interrupt(saga, 'terminated');
    saga.stop = { cause: 'terminated', reason, recovering: true };
    saga.reason = reason;
    saga.remaining = remainingEffects(saga, () => reasonText({ code: 'terminated' }));
    const outstanding = saga.steps.some(isOutstanding) || Boolean(saga.live?.archive?.undoable);
    saga.status = outstanding ? 'abandoned' : saga.remaining.length > 0 ? 'partly-undone' : 'undone';
    saga.endedAt = timeOf(now);
  });
}

export function markReset(ledger: Ledger, now: number): Ledger {
  // Nothing ran, so there is nothing to decide.
  if (ledger.status === 'invalid') return ledger;
  return edit(ledger, (saga) => {
    interrupt(saga, 'reset');
    saga.stop = { cause: 'reset', reason: reasonText({ code: 'interrupted', how: 'reset' }), recovering: true };
    markStuck(saga, stuck.workflowReset(), now);
  });
}

/** Whatever was in flight may still land, and no workflow will get its answer. */
function interrupt(saga: Ledger, how: 'terminated' | 'reset'): void {
  const message = reasonText({ code: 'interrupted', how });
  saga.gates = [];
  clearStuck(saga);
  for (const step of saga.steps.map(({ id }) => editStep(saga, id))) {
    const { bytes, completion } = step.engine;
    step.engine = { bytes, ...(completion && { completion }) };
    // A completion may come while no workflow runs, so the next one reads first.
    if (completion ?? deferredAttempt(step.undo ?? step)) step.engine.lateAnswer = true;
    for (const track of step.undo ? [step, step.undo] : [step]) {
      const [attempt, read] = [track.attempts.at(-1), track.checks.at(-1)];
      if (attempt?.outcome === 'in-flight') Object.assign(attempt, { outcome: 'unknown', message });
      if (read && !read.answer) Object.assign(read, { answer: 'error', message });
    }
    const isOpen = step.state === 'pending' || step.state === 'awaiting-approval' || step.state === 'submitted';
    if (isOpen && !mayHaveEffect(step) && sent(step).length > 0)
      endStep(step, 'failed', { code: 'interrupted-before-success', how });
    else if (step.state === 'awaiting-approval') Object.assign(step, { state: 'pending' });
  }
}
