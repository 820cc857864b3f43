// The wait for a deferred attempt: when to read, and what a read can say of it.
import { deferredAttempt } from '../../../contract/ledger/deferral.js';
import type { Attempt, Check, Step, ToolSettings, Track } from '../../../contract/ledger/ledger.js';
import type { CheckReport } from '../../../contract/protocol/messages.js';
import { latestReads, unanswered } from './attempts.js';
import { timeOf } from './move.js';
import { backOff, READS_BEFORE_ASKING } from './retry.js';

const FIRST_PAUSE = 1000;
const LONGEST_PAUSE = 30_000;
/** Each read stays in the ledger, so a long wait is cut into this many pauses. */
const POLLS = 50;
/** A read renews the lock. That must be more often than the shortest retention, which is a day. */
const LOCK_RENEWAL = 20 * 3_600_000;

const endOf = ({ startedAt, endedAt = startedAt }: Attempt | Check): number => Date.parse(endedAt);

/** When to read next. Nothing once the reads from the deadline on have brought no answer. */
export function nextDeferredReadAt(step: Step, track: Track, isCall = track === step): number | undefined {
  const attempt = deferredAttempt(track);
  if (!attempt) return undefined;
  const { terms, engine } = step;
  const until = Date.parse(attempt.deferred.until);
  const reads = latestReads(track);
  const last = reads.at(-1);
  const overdue = reads.filter(({ startedAt }) => Date.parse(startedAt) >= until).length;
  if (last && overdue > 0) return nextOverdueReadAt(attempt.deferred, last, overdue, terms);

  // A read that failed may have missed an answer that is waiting for it.
  const failures = reads.length - 1 - reads.findLastIndex(({ answer }) => answer !== 'error');
  const canAsk = terms.hooks.includes(isCall ? 'lookup' : 'verifyUndo') || attempt.deferred.handle !== undefined;
  const latest = step.call?.resources.length ? Math.min(endOf(last ?? attempt) + LOCK_RENEWAL, until) : until;
  if (failures === 0 && (!canAsk || last?.answer === 'blind')) return latest;
  const doublings = failures > 0 && (engine.completion || !canAsk) ? failures - 1 : reads.length;
  const pause = Math.min(FIRST_PAUSE * 2 ** doublings, Math.max(LONGEST_PAUSE, (until - endOf(attempt)) / POLLS));
  return Math.min(endOf(last ?? attempt) + Math.max(pause, (last ?? attempt).retryAfter ?? 0), latest);
}

/** When to read again after `count` reads from the deadline on. */
function nextOverdueReadAt(
  { until, failed }: NonNullable<Attempt['deferred']>,
  last: Check,
  count: number,
  terms: ToolSettings,
): number | undefined {
  // A provider that is unavailable at the deadline has not said that it has no answer.
  if (last.answer === 'error' || last.answer === 'pending')
    return count < terms.retry.attempts ? backOff(last, count, terms) : undefined;
  if (last.answer !== 'absent' || failed) return undefined;
  // As after any lost answer, the write may show late.
  if (terms.settleWithin === undefined) return count < READS_BEFORE_ASKING ? backOff(last, count, terms) : undefined;
  const showsBy = Date.parse(until) + terms.settleWithin;
  if (Date.parse(last.startedAt) >= showsBy) return undefined;
  return Math.min(showsBy, endOf(last) + FIRST_PAUSE * 2 ** (count - 1));
}

/** Gives the open attempts what a completion, or a read of the provider's job, has said of them. */
export function applyLaterAnswer(terms: ToolSettings, track: Track, report: CheckReport, now: number): void {
  const open = unanswered(track).filter(({ key }) => key === track.key);
  const waiting = deferredAttempt(track);
  const attempt = waiting ?? open.findLast(({ accepted }) => accepted) ?? open.at(-1);
  if (!attempt) return;
  const { message } = report;
  if (report.refused) {
    // A provider that knows the key takes every request under it for the same one.
    for (const each of terms.idempotency === 'key' ? open : [attempt]) {
      Object.assign(each, { outcome: 'refused', message });
      delete each.accepted;
      // The status was that of the first answer.
      delete each.status;
    }
  } else if (report.completed || (waiting && report.answer === 'found')) {
    Object.assign(attempt, { outcome: 'ok', accepted: true, message: undefined });
  } else if (waiting && report.gaveUp !== undefined) {
    const until = Math.min(
      Date.parse(waiting.deferred.until),
      Date.parse(track.checks.at(-1)?.startedAt ?? timeOf(now)),
    );
    const deferred = { ...waiting.deferred, until: timeOf(until), ...(report.jobFailed && { failed: true }) };
    Object.assign(waiting, { message: report.gaveUp, deferred });
  } else if (!waiting && report.deferred) {
    Object.assign(attempt, { accepted: true, deferred: report.deferred, message });
  }
}

/** A late answer replaces a deferral. One that says nothing of the effect only ends the wait. */
export function endDeferral(track: Track, attempt: Attempt, now: number): void {
  if (!attempt.deferred) return;
  if (attempt.outcome !== 'unknown') {
    delete attempt.accepted;
    if (attempt.outcome !== 'ok' && unanswered(track).length > 0) forgetPolls(track);
  } else if (Date.parse(attempt.deferred.until) > now) attempt.deferred = { ...attempt.deferred, until: timeOf(now) };
}

/** Nothing is on its way any more, so the attempt settles like any other that failed with an unknown outcome. */
export function dropDeferral(track: Track, attempt: Attempt): void {
  // An undo may have chosen the step while it waited, and must go on waiting until it is settled.
  attempt.jobEnded = true;
  delete attempt.deferred;
  delete attempt.accepted;
  forgetPolls(track);
}

/** They only said that a job was still running, and must not use up the reads that settle an open request. */
function forgetPolls(track: Track): void {
  while (latestReads(track).at(-1)?.answer === 'pending') track.checks.pop();
}
