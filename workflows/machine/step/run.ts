// A step on its way forward: prepare, gate, register and run, settle.
import { deferredAttempt } from '../../../contract/ledger/deferral.js';
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import { LIMITS } from '../../../contract/limits.js';
import { type Reason, reasonText } from '../../../contract/wording/reasons.js';
import { sent, thisRound, unanswered } from './attempts.js';
import { lateWritesEndAt } from './conflicts.js';
import { nextDeferredReadAt } from './deferred.js';
import { endStep, isRead, isUndoable } from './effects.js';
import { openGate, waitAtGate, withdrawGate } from './gate.js';
import { BUSY, DONE, type Env, type Move, setupOf } from './move.js';
import { isHeldByPause } from './pause.js';
import { advanceRest } from './rest.js';
import { isFinalRefusal, mayTryAgain, nextAttemptAt } from './retry.js';
import { settleStep, type SettleOptions } from './settle.js';
import * as stuck from './stuck.js';
import { registerWork, registerWorkAt } from './work.js';
import { stopAround } from '../tree/branches.js';

/** How often a gate opens for one call whose preview keeps changing. */
const MAX_GATES = 4;

/**
 * A scheduler's answer to whether a step may go. After a `soon` wait the step is sent as it was prepared; after a
 * `later` one it is prepared again.
 */
export type WhenToRun = 'now' | 'soon' | 'later' | { overtakenBy: string };

export function advanceCall(
  saga: Ledger,
  step: Step,
  env: Env,
  turnOf?: (saga: Ledger, step: Step) => WhenToRun,
): Move {
  if (step.engine.busy) return BUSY;
  const { terms, call } = step;
  if (call && !isRead(step) && unanswered(step).length > 0) return settleCall(saga, step, env);
  // A read changes nothing, so a saga that has stopped does not wait for its answer.
  if (deferredAttempt(step) && !(saga.stop ?? stopAround(saga, step.live?.branch))) return awaitRead(saga, step, env);
  if (step.part) return advanceRest(saga, step, env);

  // From here on, no attempt has taken effect.
  if (saga.stop) {
    withdrawGate(saga, step, env);
    if (sent(step).length > 0) return fail(step, { code: 'stopped-before-success', step });
    step.state = 'pending';
    return DONE;
  }
  if (step.state === 'awaiting-approval') return waitAtGate(saga, step);
  if (!mayTryAgain(step, terms, setupOf(saga).queueTimeout)) {
    const attempts = thisRound(step);
    return fail(step, { code: isFinalRefusal(attempts.at(-1)) ? 'refused' : 'out-of-attempts', step, attempts });
  }
  const turn = isHeldByPause(saga, step) ? 'later' : (turnOf?.(saga, step) ?? 'now');
  if (typeof turn === 'object') return fail(step, { code: 'overtaken', by: turn.overtakenBy });
  if (turn === 'later') delete step.engine.fresh;
  if (turn !== 'now') return BUSY;

  // Prepare. A snapshot or a guard's answer from before a wait is out of date after it.
  const at = Math.max(nextAttemptAt(step, terms), call ? lateWritesEndAt(saga, step) : 0);
  if (!call || !step.engine.fresh || at > env.now) {
    delete step.engine.fresh;
    return registerWorkAt(at, 'prepare', saga, step, env);
  }
  const bytes = saga.steps.reduce((sum, { engine }) => sum + (engine.bytes ?? 0), 0);
  if (bytes > LIMITS.ledgerBytes) return fail(step, { code: 'ledger-full' });

  // Gate. An answer counts only for the call that its gate showed.
  const unconfirmed = call.confirm && step.confirmation?.fingerprint !== call.fingerprint;
  if (unconfirmed || (call.needs && (!step.approval || step.approval.fingerprint !== call.fingerprint))) {
    const count = call.confirm && call.needs ? 2 * MAX_GATES : MAX_GATES;
    if ((step.engine.gatesOpened ?? 0) >= count) return fail(step, { code: 'keeps-changing', count });
    return openGate(unconfirmed ? 'confirm' : 'call', saga, step, env);
  }
  return registerWork('run', saga, step, env);
}

/** An attempt got no clear answer, so the call may have happened. */
function settleCall(saga: Ledger, step: Step, env: Env): Move {
  if (step.engine.lateAnswer) return registerWork('lookup', saga, step, env);
  let resend: SettleOptions['resend'] = saga.paused ? 'last' : 'first';
  if (saga.stop ?? stopAround(saga, step.live?.branch))
    resend = !isUndoable(step) || saga.stop?.recovering ? 'never' : 'last';
  const { queueTimeout } = setupOf(saga);
  const action = settleStep(step, step, { now: env.now, queueTimeout, format: saga.format, resend });
  if (action.next !== 'ask')
    return registerWorkAt(action.at, action.next === 'resend' ? 'run' : 'lookup', saga, step, env);
  if (!isUndoable(step) || step.terms.onUnknown === 'ask') return stuck.callUnknown(saga, step);
  step.inDoubt = true;
  step.reason = reasonText({ code: 'outcome-unknown', step });
  return DONE;
}

function awaitRead(saga: Ledger, step: Step, env: Env): Move {
  const at = step.engine.lateAnswer ? 0 : nextDeferredReadAt(step, step);
  if (at !== undefined) return registerWorkAt(at, 'lookup', saga, step, env);
  return fail(step, { code: 'out-of-attempts', step, attempts: thisRound(step) });
}

function fail(step: Step, reason: Reason): Move {
  endStep(step, 'failed', reason);
  return DONE;
}
