// A step on its way forward: prepare, gate, register and run, settle.
import type { Ledger, Step } from '../../../contract/ledger.js';
import { formatBytes, LIMITS } from '../../../contract/limits.js';
import { plural } from '../../../contract/text.js';
import { openGate, waitAtGate, withdrawGate } from './gate.js';
import { turnInGroup } from '../plan/group.js';
import { BUSY, DONE, type Env, type Move, setupOf, stepsOf } from './move.js';
import { isHeld } from '../pause.js';
import { nextRung, type Situation } from './settle.js';
import { lastAnswer, unknownCall } from './trouble.js';
import { mayTryAgain, nextAttemptAt, sent, thisRound, unanswered } from './track.js';
import { start, startAt, strayRequestsEndAt } from './work.js';

/** How often a gate opens for one call whose preview keeps changing. */
const MAX_GATES = 4;

export function driveCall(saga: Ledger, step: Step, env: Env): Move {
  if (step.engine.busy) return BUSY;
  const { terms, call } = step;
  if (call && call.reversibility !== 'read' && unanswered(step).length > 0) return settle(saga, step, env);

  // From here on, nothing has happened so far.
  if (saga.stop) {
    withdrawGate(saga, step, env);
    if (sent(step).length > 0) return fail(step, `the saga stopped before it succeeded: ${lastAnswer(step)}`);
    step.state = 'pending';
    return DONE;
  }
  if (step.state === 'awaiting-approval') return waitAtGate(saga, step);
  if (!mayTryAgain(step, terms, setupOf(saga).queueTimeout)) return fail(step, whyItFailed(step));
  const turn = isHeld(saga, step) ? 'later' : turnInGroup(saga, step);
  if (typeof turn === 'object') return fail(step, `it is no longer independent of ${turn.overtakenBy}, which has run`);
  if (turn === 'later') delete step.engine.fresh;
  if (turn !== 'now') return BUSY;

  const at = Math.max(nextAttemptAt(step, terms), call ? strayRequestsEndAt(saga, step) : 0);
  if (!call || !step.engine.fresh || at > env.now) {
    delete step.engine.fresh;
    return startAt(at, 'prepare', saga, step, env);
  }
  if (stepsOf(saga).reduce((sum, { engine }) => sum + (engine.bytes ?? 0), 0) > LIMITS.ledgerBytes) {
    return fail(step, `the saga holds more than ${formatBytes(LIMITS.ledgerBytes)} of values; split the plan`);
  }
  const unconfirmed = call.confirm && step.confirmation?.fingerprint !== call.fingerprint;
  if (unconfirmed || (call.needs && (!step.approval || step.approval.fingerprint !== call.fingerprint))) {
    const allowed = call.confirm && call.needs ? 2 * MAX_GATES : MAX_GATES;
    if ((step.engine.gatesOpened ?? 0) < allowed) return openGate(unconfirmed ? 'confirm' : 'call', saga, step, env);
    return fail(step, `what it would do changed after each of ${allowed} approvals`);
  }
  return start('run', saga, step, env);
}

function settle(saga: Ledger, step: Step, env: Env): Move {
  if (step.engine.lateAnswer) return start('lookup', saga, step, env);
  const gated = (step.call?.tier ?? 0) >= 2;
  let resend: Situation['resend'] = saga.paused ? 'last' : 'first';
  if (saga.stop) resend = gated || saga.stop.recovering ? 'never' : 'last';
  const rung = nextRung(step, step.terms, { now: env.now, queueTimeout: setupOf(saga).queueTimeout, resend });
  if (rung.next !== 'ask') return startAt(rung.at, rung.next === 'resend' ? 'run' : 'lookup', saga, step, env);
  if (gated || step.terms.onUnknown === 'ask') return { kind: 'stuck', stuck: unknownCall(saga, step) };
  step.inDoubt = true;
  step.reason = `its outcome is unknown: ${lastAnswer(step)}`;
  return DONE;
}

function fail(step: Step, reason: string): Move {
  step.state = 'failed';
  step.reason = reason;
  return DONE;
}

function whyItFailed(step: Step): string {
  const round = thisRound(step);
  const last = round.at(-1);
  if (last?.outcome === 'refused' || last?.outcome === 'conflict' || last?.cause === 'barred') return lastAnswer(step);
  const shown = last?.ruledOut ? ', and a check showed that it did not happen' : '';
  return `${lastAnswer(step)}${shown} (${plural(round.length, 'attempt')})`;
}
