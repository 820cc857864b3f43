// What the attempts and checks of one call, or one undo, add up to.
import type { BlobRef } from '../../../contract/blobs.js';
import type { Attempt, Check, Step, Terms, Track } from '../../../contract/ledger.js';
import type { CheckReport } from '../../../contract/messages.js';
import { timeOf } from './move.js';

/** How often a call is prepared again because its state changed just before it was sent. */
const MAX_CHANGES = 100;
const FIRST_PATIENCE = 10_000;
export const MAX_PATIENCE = 60_000;

/** Leaves out the attempts of an earlier undo of the same step, which has ended. */
export function attemptsOf({ attempts, again }: Track): Attempt[] {
  return again ? attempts.slice(again.attempts) : attempts;
}

export function checksOf({ checks, again }: Track): Check[] {
  return again ? checks.slice(again.checks) : checks;
}

/** The attempts that may have taken effect, or may yet. */
export function unanswered(track: Track): Attempt[] {
  return attemptsOf(track).filter(
    ({ outcome, ruledOut }) => (outcome === 'unknown' || outcome === 'in-flight') && !ruledOut,
  );
}

export function acknowledged(track: Track): Attempt[] {
  return attemptsOf(track).filter(({ outcome, ruledOut }) => outcome === 'ok' && !ruledOut);
}

/** The attempt that the provider has promised to carry out later, if any. */
export function acceptedAttempt(track: Track): Attempt | undefined {
  return attemptsOf(track).findLast(({ accepted, ruledOut }) => accepted && !ruledOut);
}

export function sent(track: Track): Attempt[] {
  return track.attempts.filter(({ outcome }) => outcome !== 'not-sent');
}

/** The attempts since a person last granted a retry. */
export function thisRound(track: Track): Attempt[] {
  return track.attempts.slice(track.round?.attempts ?? 0);
}

/** The checks of this round that came after the latest attempt. */
export function latestChecks(track: Track): Check[] {
  return track.checks.slice(track.round?.checks ?? 0).filter((check) => check.afterAttempts === track.attempts.length);
}

/** Whether an attempt or a check has found someone else's change. */
export function metChange(track: Track): boolean {
  return (
    attemptsOf(track).some(({ outcome, cause }) => outcome === 'conflict' || cause === 'changed') ||
    checksOf(track).some(({ answer }) => answer === 'changed')
  );
}

/** The latest conflicting state that an attempt or a check has found. */
export function latestConflict(track: Track): BlobRef | undefined {
  const attempt = attemptsOf(track).findLast(({ foundWhole }) => foundWhole);
  const check = checksOf(track).findLast(({ foundWhole }) => foundWhole);
  const checkIsLater = check && (!attempt || check.afterAttempts > track.attempts.indexOf(attempt));
  return (checkIsLater ? check : attempt)?.foundWhole;
}

export function newRound(track: Track): void {
  track.round = { attempts: track.attempts.length, checks: track.checks.length };
}

/**
 * Providers replay a refusal to the key that earned it, so a retry needs a new one. The old key stays while
 * anything sent under it could have landed: a person's word that it did not is no reason to give up deduplication.
 */
export function renewKey(track: Track): void {
  const underKey = sent(track).filter(({ key }) => key === track.key);
  const didNothing = ({ outcome, ruledOut }: Attempt): boolean =>
    outcome === 'unknown' || outcome === 'in-flight'
      ? ruledOut === 'check'
      : outcome !== 'ok' || ruledOut !== undefined;
  if (underKey.length > 0 && underKey.every(didNothing)) {
    track.key = `${track.key.replace(/_r\d+$/, '')}_r${track.attempts.length}`;
  }
}

/** When the last unanswered request can no longer be sent; 0 if there is none. */
export function lastNotAfter(track: Track): number {
  return Math.max(0, ...unanswered(track).map(({ notAfter }) => Date.parse(notAfter)));
}

/** When no unanswered request can land any more. Without `settleWithin` there is no such time. */
export function quietAt(track: Track, terms: Terms): number | undefined {
  return terms.settleWithin === undefined ? undefined : lastNotAfter(track) + terms.settleWithin;
}

export function noteCheck({ terms }: Step, track: Track, report: CheckReport, now: number): void {
  const check = track.checks.at(-1);
  if (!check) return;
  Object.assign(check, report, { endedAt: timeOf(now) });
  // Only a check that began after the last request could land shows that none did. An accepted one has landed.
  if (report.answer === 'absent' && Date.parse(check.startedAt) >= (quietAt(track, terms) ?? Infinity)) {
    for (const attempt of unanswered(track)) if (!attempt.accepted) attempt.ruledOut = 'check';
  }
}

function queued({ cause }: Attempt): boolean {
  return cause === 'no-worker' || cause === 'locked';
}

/** Time spent waiting for a worker or a lock. Time in which no workflow ran at all does not count. */
function timeQueued(track: Track): number {
  const round = thisRound(track);
  const since = round.findLastIndex((attempt) => !queued(attempt)) + 1;
  return round.slice(since).reduce((sum, _attempt, misses) => sum + patienceAfter(misses), 0);
}

function patienceAfter(misses: number): number {
  return Math.min(FIRST_PATIENCE * 2 ** misses, MAX_PATIENCE);
}

/** How long the next attempt may wait. It starts short, because a dead worker's attempt is open for that long. */
export function patience(track: Track, queueTimeout: number): number {
  const waited = timeQueued(track);
  return Math.max(Math.min(waited + FIRST_PATIENCE, MAX_PATIENCE, queueTimeout - waited), 1);
}

function tries(track: Track): Attempt[] {
  return thisRound(track).filter((attempt) => !queued(attempt) && attempt.cause !== 'changed');
}

/** A provider may ask for a wait of up to an hour, or the tool's own `retry.max`. Past that, a person should know. */
export function asksTooLongAWait({ retryAfter = 0 }: Attempt | Check, { retry }: Terms): boolean {
  return retryAfter > Math.max(retry.max, 3_600_000);
}

/** Whether another attempt could help, and the retry budget allows one. */
export function mayTryAgain(track: Track, terms: Terms, queueTimeout: number): boolean {
  const round = thisRound(track);
  const last = round.at(-1);
  if (!last) return true;
  if (last.outcome === 'refused' || last.outcome === 'conflict') return false;
  if (last.cause === 'barred' || asksTooLongAWait(last, terms)) return false;
  if (queued(last)) return timeQueued(track) < queueTimeout;
  return (
    tries(track).length < terms.retry.attempts && round.filter(({ cause }) => cause === 'changed').length < MAX_CHANGES
  );
}

/** When to go again after the `count`th failure. A provider's own `retryAfter` is never cut short. */
export function backOff(last: Attempt | Check, count: number, { retry }: Terms): number {
  const delay = Math.min(retry.initial * 2 ** Math.min(count - 1, 40), retry.max);
  return Date.parse(last.endedAt ?? last.startedAt) + Math.max(delay, last.retryAfter ?? 0);
}

export function nextAttemptAt(track: Track, terms: Terms): number {
  const last = thisRound(track).at(-1);
  return !last || queued(last) || last.cause === 'changed' ? 0 : backOff(last, tries(track).length, terms);
}
