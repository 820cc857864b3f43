// A step on its way back: gate, undo, verify, settle.
import type { Ledger, Step, Undo } from '../../../contract/ledger.js';
import { gateOf, openGate, waitAtGate } from './gate.js';
import { BUSY, type Env, type Move, setupOf, timeOf, type Trouble } from './move.js';
import { nextCheckAt, nextResendAt, nextRung, type Situation } from './settle.js';
import * as trouble from './trouble.js';
import {
  acceptedAttempt,
  acknowledged,
  lastNotAfter,
  latestChecks,
  latestConflict,
  mayTryAgain,
  newRound,
  nextAttemptAt,
  thisRound,
  unanswered,
} from './track.js';
import { startAt, strayRequestsEndAt, undoKeyOf } from './work.js';

const stuck = (why: Trouble): Move => ({ kind: 'stuck', stuck: why });

export function undoOf(step: Step): Undo {
  step.undo ??= { key: undoKeyOf(step), attempts: [], checks: [] };
  return step.undo;
}

/** Force writes over the conflict that the person was shown, if there has been one, and over no later change. */
export function force(undo: Undo): void {
  undo.forced = true;
  const shown = latestConflict(undo);
  if (shown) undo.forcedOver = shown;
}

/** Makes a step that someone else had taken back ready for a new undo, under a new key. */
export function undoAgain(step: Step): void {
  const undo = undoOf(step);
  newRound(undo);
  undo.again = { attempts: undo.attempts.length, checks: undo.checks.length };
  undo.key = `${undoKeyOf(step)}_r${undo.attempts.length}`;
  for (const field of ['approval', 'forced', 'forcedOver', 'endedAt'] as const) delete undo[field];
  step.state = 'confirmed';
  delete step.reason;
}

export function driveUndo(saga: Ledger, step: Step, env: Env): Move {
  if (step.engine.busy) return BUSY;
  const { terms } = step;
  const undo = undoOf(step);
  if (saga.stop?.force) undo.forced = true;
  const situation: Situation = { now: env.now, queueTimeout: setupOf(saga).queueTimeout, resend: 'first' };

  if (acknowledged(undo).length > 0) return verify(saga, step, situation, env);
  if (unanswered(undo).length > 0) {
    if (step.engine.lateAnswer) return startAt(0, 'verify', saga, step, env);
    const rung = nextRung(undo, terms, situation);
    if (rung.next !== 'ask') return startAt(rung.at, rung.next === 'resend' ? 'undo' : 'verify', saga, step, env);
    const check = latestChecks(undo).at(-1);
    return stuck(check?.answer === 'changed' ? trouble.conflict(step, check) : trouble.unknownUndo(step));
  }

  // From here on, the undo has done nothing so far.
  const last = thisRound(undo).at(-1);
  if (last?.outcome === 'conflict' || last?.cause === 'changed') return stuck(trouble.conflict(step, last));
  if (last?.cause === 'no-result') return stuck(trouble.resultLost(step, last.message));
  if (!mayTryAgain(undo, terms, situation.queueTimeout)) return stuck(trouble.undoFailed(step));
  if (gateOf(saga, step)) return waitAtGate(saga, step);
  if (!undo.forced && step.resultLost) return stuck(trouble.resultLost(step));
  if (!undo.forced && windowHasClosed(step, env.now)) return stuck(trouble.undoExpired(step, timeOf(windowEnd(step))));
  if (terms.undoNeedsApproval && !undo.approval) return openGate('undo', saga, step, env);
  const at = Math.max(nextAttemptAt(undo, terms), ownRequestsEndAt(step), strayRequestsEndAt(saga, step));
  return startAt(at, 'undo', saga, step, env);
}

/** The provider's clock started with whichever attempt landed, so count from the first that could have. */
export function undoWindowEnd(step: Step): number | undefined {
  const first = unanswered(step)[0] ?? acknowledged(step)[0];
  const { undoWindow } = step.terms;
  return first && undoWindow !== undefined ? Date.parse(first.startedAt) + undoWindow : undefined;
}

export function windowEnd(step: Step): number {
  // A live saga's own limit, which `undoableUntil` may show instead, never stops an undo that was asked for in time.
  return (step.live ? undoWindowEnd(step) : Date.parse(step.undoableUntil ?? '')) ?? Infinity;
}

export function windowHasClosed(step: Step, now: number): boolean {
  return now > windowEnd(step);
}

/** Whether a request of the call could land after its undo. A key that has been used stops that. */
function callMayStillLand(step: Step): boolean {
  return unanswered(step).length > 0 && (step.inDoubt === true || step.terms.idempotency === 'natural');
}

function ownRequestsEndAt(step: Step): number {
  return callMayStillLand(step) ? lastNotAfter(step) + (step.terms.settleWithin ?? 0) : 0;
}

/** The provider acknowledged the undo, and the state has not been seen restored yet. */
function verify(saga: Ledger, step: Step, situation: Situation, env: Env): Move {
  const undo = undoOf(step);
  const answer = latestChecks(undo).at(-1)?.answer;
  const disproved = answer === 'absent' || answer === 'changed';
  // An undo that was only accepted is not expected to show at once.
  const accepted = acceptedAttempt(undo) !== undefined;
  if (!disproved || accepted) {
    const at = nextCheckAt(undo, step.terms, situation);
    return at === undefined ? stuck(trouble.notVerified(step)) : startAt(at, 'verify', saga, step, env);
  }
  // It failed verification. It goes again only on a person's retry, and only where repeating it is safe.
  const retried = !thisRound(undo).some(({ outcome }) => outcome === 'ok');
  const at = retried && (answer === 'absent' || undo.forced) ? nextResendAt(undo, step.terms, situation) : undefined;
  return at === undefined ? stuck(trouble.notVerified(step)) : startAt(at, 'undo', saga, step, env);
}
