// A step on its way back: gate, undo, verify, settle.
import type { Ledger, Step, Undo } from '../../../contract/ledger/ledger.js';
import { waitText } from '../../../contract/wording/waits.js';
import {
  acceptedAttempt,
  acknowledged,
  lastNotAfter,
  latestConflict,
  latestReads,
  thisRound,
  unanswered,
} from './attempts.js';
import { lateWritesEndAt } from './conflicts.js';
import { queuedUntil } from './effects.js';
import { gateOf, openGate, waitAtGate } from './gate.js';
import { BUSY, type Env, type Move, setupOf } from './move.js';
import { firstPartialAttempt, hasSeenPart } from './part.js';
import { mayTryAgain, nextAttemptAt } from './retry.js';
import { callShowsBy, nextReadAt, nextResendAt, nextVerifyAt, settleStep, type SettleOptions } from './settle.js';
import * as stuck from './stuck.js';
import { registerWorkAt, undoKeyOf } from './work.js';

const LEFT_OF_WINDOW = 10_000;

export function undoOf(step: Step): Undo {
  step.undo ??= { key: undoKeyOf(step), attempts: [], checks: [] };
  return step.undo;
}

export function advanceUndo(saga: Ledger, step: Step, env: Env): Move {
  if (step.engine.busy) return BUSY;
  const { terms } = step;
  const undo = undoOf(step);
  if (saga.stop?.force) undo.forced = true;
  const { queueTimeout } = setupOf(saga);
  const options: SettleOptions = { now: env.now, queueTimeout, format: saga.format, resend: 'first' };

  if (acknowledged(undo).length > 0) return verify(saga, step, options, env);
  const last = thisRound(undo).at(-1);
  if (last?.cause === 'no-result') return stuck.resultMissing(step, undo, last.message);
  if (unanswered(undo).length > 0) {
    if (step.engine.lateAnswer) return registerWorkAt(0, 'verify', saga, step, env);
    const action = settleStep(step, undo, options);
    if (action.next !== 'ask')
      return registerWorkAt(action.at, action.next === 'resend' ? 'undo' : 'verify', saga, step, env);
    const read = latestReads(undo).at(-1);
    return read?.answer === 'changed' ? stuck.conflict(step, undo, read) : stuck.undoUnknown(step, undo);
  }

  // From here on, no attempt to undo has taken effect.
  if (last?.outcome === 'conflict' || last?.cause === 'changed') {
    // A read can have found a newer state since, while an earlier attempt had no answer.
    return stuck.conflict(step, undo, (last.foundWhole && latestConflict(undo)) ?? last);
  }
  if (last?.cause === 'objected') return stuck.undoObjected(step, undo, last.message);
  if (!mayTryAgain(undo, terms, options.queueTimeout)) return stuck.undoFailed(step, undo);
  if (gateOf(saga, step)) return waitAtGate(saga, step);
  const lateUntil = Math.max(ownRequestsEndAt(step), lateWritesEndAt(saga, step));
  const obstacle = undo.forced ? undefined : obstacleTo(step, undo, env.now);
  // A person may undo it by hand, and a late request would overwrite that. Format 1 asked at once, and its histories must replay.
  if (obstacle && saga.format > 1 && lateUntil > env.now)
    return { kind: 'wait', until: lateUntil, why: waitText({ code: 'work', kind: 'undo', tool: step.tool }) };
  if (obstacle) return obstacle;
  if (terms.undoNeedsApproval && !undo.approval) return openGate('undo', saga, step, env);
  const showsBy = step.notShown ? withinWindow(step, callShowsBy(step)) : 0;
  if (showsBy > env.now) return { kind: 'wait', until: showsBy, why: waitText({ code: 'not-shown', tool: step.tool }) };
  const queuedAt = undo.forced ? queuedUntil(step) : withinWindow(step, queuedUntil(step));
  const at = Math.max(nextAttemptAt(undo, terms), lateUntil, queuedAt);
  return registerWorkAt(at, 'undo', saga, step, env);
}

/** Why the undo is not sent unless a person forces it, if so. */
function obstacleTo(step: Step, undo: Undo, now: number): Move | undefined {
  if (step.resultLost) return stuck.resultMissing(step, undo);
  if (isPartNewToTool(step)) return stuck.partNotUnderstood(step, undo);
  return undoWindowHasClosed(step, now) ? stuck.undoExpired(step, undo, undoDeadline(step)) : undefined;
}

/** A wait for the call leaves its undo the last quarter of the undo window, or its last seconds. */
function withinWindow(step: Step, until: number): number {
  const spare = Math.min((step.terms.undoWindow ?? Infinity) / 4, LEFT_OF_WINDOW);
  return Math.min(until, (undoWindowEnd(step) ?? Infinity) - spare);
}

/** Only a person has spoken of a part, so the undo may ignore it and take back the whole call. */
function isPartNewToTool(step: Step): boolean {
  return step.part !== undefined && !step.terms.resumable && !hasSeenPart(step);
}

/** When no request of the call can land after its undo any more. A key that has been used stops such a request. */
function ownRequestsEndAt(step: Step): number {
  const mayLand = unanswered(step).length > 0 && (step.inDoubt === true || step.terms.idempotency === 'natural');
  return mayLand ? lastNotAfter(step) + (step.terms.settleWithin ?? 0) : 0;
}

/** The provider's clock started with whichever attempt landed, so count from the first that could have. */
export function undoWindowEnd(step: Step): number | undefined {
  const first = firstPartialAttempt(step) ?? unanswered(step)[0] ?? acknowledged(step)[0];
  const { undoWindow } = step.terms;
  return first && undoWindow !== undefined ? Date.parse(first.startedAt) + undoWindow : undefined;
}

export function undoDeadline(step: Step): number {
  // A live saga's own limit, which `undoableUntil` may show instead, never stops an undo that was asked for in time.
  return (step.live ? undoWindowEnd(step) : Date.parse(step.undoableUntil ?? '')) ?? Infinity;
}

export function undoWindowHasClosed(step: Step, now: number): boolean {
  return now > undoDeadline(step);
}

/** The provider acknowledged the undo, and the state has not been seen restored yet. */
function verify(saga: Ledger, step: Step, options: SettleOptions, env: Env): Move {
  const undo = undoOf(step);
  const answer = latestReads(undo).at(-1)?.answer;
  const disproved = answer === 'absent' || answer === 'changed' || answer === 'partly';
  // An undo that was only accepted is not expected to show at once.
  const accepted = acceptedAttempt(undo) !== undefined;
  if (!disproved || accepted) {
    const at = nextReadAt(undo, step.terms, options);
    return at === undefined ? stuck.undoNotVerified(step, undo) : registerWorkAt(at, 'verify', saga, step, env);
  }
  const retried = !thisRound(undo).some(({ outcome }) => outcome === 'ok');
  // Reads can lag behind writes.
  const readAt = answer === 'absent' ? nextVerifyAt(undo, step.terms, options) : undefined;
  if (readAt !== undefined) return registerWorkAt(readAt, 'verify', saga, step, env);
  // It failed verification. It goes again only on a person's retry, and only where repeating it is safe.
  const at = retried && (answer === 'absent' || undo.forced) ? nextResendAt(undo, step.terms, options) : undefined;
  return at === undefined ? stuck.undoNotVerified(step, undo) : registerWorkAt(at, 'undo', saga, step, env);
}
