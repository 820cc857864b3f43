import { produce } from 'immer';
import { hasEnded, type Ledger } from '../../../contract/ledger.js';
import { showLive } from '../live/lifecycle.js';
import { stepOf } from './move.js';
import { showProgress } from '../plan/plan.js';
import { unpark } from '../repair.js';
import { unanswered } from './track.js';

/** A worker holds a late answer for the step with this id. The step checks once more, even if it is stuck. */
export function noteLateAnswer(ledger: Ledger, id: unknown): Ledger {
  const step = ledger.steps.find((each) => each.id === id);
  const isOpen = step && (step.state === 'submitted' || step.state === 'undoing') && !step.inDoubt;
  if (!isOpen || hasEnded(ledger.status) || unanswered(step.undo ?? step).length === 0) return ledger;
  return produce(ledger, (saga) => {
    stepOf(saga, step.id).engine.lateAnswer = true;
    if (!step.live?.stuck && saga.stuck?.step !== step.id) return;
    unpark(saga, step.id);
    if (saga.live && !saga.stop) showLive(saga);
    else showProgress(saga);
  });
}
