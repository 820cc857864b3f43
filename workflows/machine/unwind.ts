// A saga that has stopped: settle the calls under way, then undo each effect, the latest first.
import type { Ledger, Step, Stop } from '../../contract/ledger/ledger.js';
import { unwindNeedsArchive } from './live/archive.js';
import { dropUndos } from './live/lifecycle.js';
import { advanceGroup, groupOf, isOpen } from './plan/group.js';
import { currentStep } from './plan/schedule.js';
import { editStep } from './step/draft.js';
import { isOutstanding, isUndoable, keep, pointOfNoReturn, stepsToUndo, wentWrong } from './step/effects.js';
import { BUSY, DONE, type Env, type Move } from './step/move.js';
import { endSaga } from './step/status.js';
import * as stuck from './step/stuck.js';
import { advanceUndo } from './step/undo.js';

export function unwind(saga: Ledger, stop: Stop, env: Env): Move {
  if (stop.choice === 'keep') return keepEverything(saga, env);
  if (stop.cause === 'reset' && !stop.choice) return stuck.workflowReset();

  const underWay = saga.steps.find(isUnderWay);
  if (underWay) return advanceGroup(saga, groupOf(saga, underWay).filter(isUnderWay), env);
  if (saga.steps.some(({ engine }) => engine.busy)) return BUSY;

  const past = stop.choice ? undefined : pointOfNoReturn(saga);
  const next = past ? failedStepOfLastGroup(stepsToUndo(saga)) : stepsToUndo(saga)[0];
  if (past && !next) return stuck.pastPointOfNoReturn(saga, stop, stoppedAt(saga), past);
  const archive = saga.live?.archive;
  if (archive && !past && unwindNeedsArchive(archive, next)) {
    archive.wanted = true;
    return BUSY;
  }
  if (next) return advanceUndo(saga, editStep(saga, next.id), env);

  for (const step of saga.steps)
    if (isOutstanding(step) && !isUndoable(step)) keep(editStep(saga, step.id), { code: 'no-undo', step });
  return endSaga(saga, 'undone', env.now);
}

function isUnderWay(step: Step): boolean {
  return (isOpen(step) && step.state !== 'pending') || step.engine.busy === 'prepare';
}

/** The first step that the saga has not finished. */
function stoppedAt(saga: Ledger): Step | undefined {
  return saga.live ? saga.steps.find(({ live, state }) => !live?.settledAt || state === 'undoing') : currentStep(saga);
}

/** Past the point of no return, the only step undone without a person is one of the last group that went wrong itself. */
function failedStepOfLastGroup(steps: Step[]): Step | undefined {
  const group = steps[0]?.group;
  const last = group === undefined ? steps.slice(0, 1) : steps.filter((step) => step.group === group);
  return last.find((step) => !step.passedOver && wentWrong(step));
}

/** If every step had finished, the saga completes as if it had not stopped. */
function keepEverything(saga: Ledger, env: Env): Move {
  if (saga.setup && !stoppedAt(saga)) {
    if (saga.live) {
      dropUndos(saga, saga.live, env.now);
      saga.live.closing = 'asked';
    }
    delete saga.stop;
    return DONE;
  }
  for (const { id } of saga.steps.filter(isOutstanding)) keep(editStep(saga, id), { code: 'all-kept' });
  return endSaga(saga, 'undone', env.now);
}
