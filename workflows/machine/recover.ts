// The ledger of a run that was cut off from outside, by a terminate or a reset.
import { hasEnded, type Ledger } from '../../contract/ledger.js';
import { remaining, stands } from './step/effects.js';
import { timeOf } from './step/move.js';
import { park } from './plan/plan.js';
import { sent } from './step/track.js';
import { wasReset } from './step/trouble.js';

/** Whatever was in flight may still land, and nobody will hear its answer. */
function cutOff(saga: Ledger, how: string): void {
  saga.gates = [];
  delete saga.stuck;
  for (const step of saga.steps) {
    step.engine = { bytes: step.engine.bytes };
    delete step.live?.stuck;
    for (const track of step.undo ? [step, step.undo] : [step]) {
      const attempt = track.attempts.at(-1);
      if (attempt?.outcome === 'in-flight')
        Object.assign(attempt, { outcome: 'unknown', message: `the workflow was ${how}` });
      const check = track.checks.at(-1);
      if (check && !check.answer) Object.assign(check, { answer: 'error', message: `the workflow was ${how}` });
    }
    if (step.state === 'awaiting-approval') step.state = 'pending';
    if ((step.state === 'pending' || step.state === 'submitted') && !stands(step) && sent(step).length > 0) {
      Object.assign(step, { state: 'failed', reason: `the workflow was ${how} before it succeeded` });
    }
  }
}

export function markTerminated(saga: Ledger, how: string, now: number): void {
  if (hasEnded(saga.status)) return;
  cutOff(saga, 'terminated');
  saga.stop = { cause: 'terminated', reason: how, recovering: true };
  saga.reason = how;
  saga.remaining = remaining(saga, () => 'the workflow was terminated before it was undone');
  const outstanding =
    saga.steps.some((step) => stands(step) && step.state !== 'kept') || Boolean(saga.live?.archive?.undoable);
  saga.status = outstanding ? 'abandoned' : saga.remaining.length > 0 ? 'partly-undone' : 'undone';
  saga.endedAt = timeOf(now);
}

export function markReset(saga: Ledger, now: number): void {
  // Nothing ran, so there is nothing to decide.
  if (saga.status === 'invalid') return;
  cutOff(saga, 'reset');
  saga.stop = { cause: 'reset', reason: 'the workflow was reset', recovering: true };
  park(saga, wasReset(), now);
}
