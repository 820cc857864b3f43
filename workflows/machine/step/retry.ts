// Whether a failed attempt is made again, and when. Temporal's own retries are off, so that each attempt is in the ledger.
import type { Attempt, Check, ToolSettings, Track } from '../../../contract/ledger/ledger.js';
import { thisRound } from './attempts.js';

/** How often a call is prepared again because its state changed just before it was sent. */
const MAX_CHANGES = 100;
const FIRST_QUEUE_WAIT = 10_000;
export const MAX_QUEUE_WAIT = 60_000;
/** Under the default back-off these reads span a minute, in which most replicas and search indexes catch up. */
export const READS_BEFORE_ASKING = 8;

function queued({ cause }: Attempt): boolean {
  return cause === 'no-worker' || cause === 'locked';
}

const onlyLooked = ({ cause }: Attempt): boolean => cause === 'changed' || cause === 'not-shown';

/** Time spent waiting for a worker or a lock. Time in which no workflow ran at all does not count. */
function timeQueued(track: Track): number {
  const round = thisRound(track);
  const since = round.findLastIndex((attempt) => !queued(attempt)) + 1;
  return round.slice(since).reduce((sum, _attempt, misses) => sum + queueWaitAfter(misses), 0);
}

function queueWaitAfter(misses: number): number {
  return Math.min(FIRST_QUEUE_WAIT * 2 ** misses, MAX_QUEUE_WAIT);
}

/** How long the next attempt may wait. It starts short, because a dead worker's attempt is open for that long. */
export function queueWait(track: Track, queueTimeout: number): number {
  const waited = timeQueued(track);
  return Math.max(Math.min(waited + FIRST_QUEUE_WAIT, MAX_QUEUE_WAIT, queueTimeout - waited), 1);
}

/** The attempts that count against the retry budget. */
function tries(track: Track): Attempt[] {
  return thisRound(track).filter((attempt) => !queued(attempt) && !onlyLooked(attempt));
}

/** A provider may ask for a wait of up to an hour, or the tool's own `retry.max`. Past that, a person should know. */
export function retryAfterIsTooLong({ retryAfter = 0 }: Attempt | Check, { retry }: ToolSettings): boolean {
  return retryAfter > Math.max(retry.max, 3_600_000);
}

export function isFinalRefusal(attempt: Attempt | undefined): boolean {
  const { outcome, cause } = attempt ?? {};
  return outcome === 'refused' || outcome === 'conflict' || cause === 'barred' || cause === 'objected';
}

/** Whether another attempt could help, and the retry budget allows one. */
export function mayTryAgain(track: Track, terms: ToolSettings, queueTimeout: number): boolean {
  const round = thisRound(track);
  const last = round.at(-1);
  if (!last) return true;
  if (isFinalRefusal(last) || retryAfterIsTooLong(last, terms)) return false;
  if (queued(last)) return timeQueued(track) < queueTimeout;
  return (
    tries(track).length < terms.retry.attempts && round.filter(({ cause }) => cause === 'changed').length < MAX_CHANGES
  );
}

/** When to go again after the `count`th failure. A provider's own `retryAfter` is never cut short. */
export function backOff(last: Attempt | Check, count: number, { retry }: ToolSettings): number {
  const delay = Math.min(retry.initial * 2 ** Math.min(count - 1, 40), retry.max);
  return Date.parse(last.endedAt ?? last.startedAt) + Math.max(delay, last.retryAfter ?? 0);
}

export function nextAttemptAt(track: Track, terms: ToolSettings): number {
  const last = thisRound(track).at(-1);
  return !last || queued(last) || onlyLooked(last) ? 0 : backOff(last, tries(track).length, terms);
}
