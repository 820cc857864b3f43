// The ladder that settles an unknown outcome, of a call or of an undo: send it again, look for it, or ask a person.
import type { Check, Terms, Track } from '../../../contract/ledger.js';
import {
  acceptedAttempt,
  asksTooLongAWait,
  backOff,
  lastNotAfter,
  latestChecks,
  mayTryAgain,
  nextAttemptAt,
  quietAt,
  sent,
  thisRound,
} from './track.js';

const LONGEST_POLL_PAUSE = 30_000;

type Rung = { next: 'resend' | 'check'; at: number } | { next: 'ask' };

export interface Situation {
  now: number;
  queueTimeout: number;
  /** `last`: only when checking cannot settle it. */
  resend: 'first' | 'last' | 'never';
}

export function nextRung(track: Track, terms: Terms, situation: Situation): Rung {
  // What the provider has accepted is on its way, so it is never sent again.
  const resendAt = acceptedAttempt(track) ? undefined : nextResendAt(track, terms, situation);
  const checkAt = nextCheckAt(track, terms, situation);
  const checkCanSettle = latestChecks(track).length === 0 || terms.settleWithin !== undefined;
  const checkFirst = resendAt === undefined || (situation.resend === 'last' && checkCanSettle);
  if (checkAt !== undefined && checkFirst) return { next: 'check', at: checkAt };
  return resendAt === undefined ? { next: 'ask' } : { next: 'resend', at: resendAt };
}

/** The last moment at which a resend is sure to land while the provider still remembers the key. */
export function keyGoodUntil(track: Track, terms: Terms): number {
  const first = sent(track).find(({ key }) => key === track.key);
  if (terms.keyLifetime === undefined || !first) return Infinity;
  return Date.parse(first.startedAt) + terms.keyLifetime - (terms.settleWithin ?? 0);
}

/** When it can be sent again without taking effect twice, if ever. */
export function nextResendAt(track: Track, terms: Terms, { now, queueTimeout, resend }: Situation): number | undefined {
  if (resend === 'never' || terms.idempotency === 'none' || !mayTryAgain(track, terms, queueTimeout)) return undefined;
  // The state has moved on, by this call or by someone else's hand: writing again could overwrite their edit.
  if (thisRound(track).at(-1)?.cause === 'changed') return undefined;
  // A resend that lands first starts the key's lifetime, which must outlast every request still on its way.
  const outlasts = lastNotAfter(track) + (terms.settleWithin ?? 0) - (terms.keyLifetime ?? Infinity);
  const at = Math.max(nextAttemptAt(track, terms), outlasts);
  return Math.max(at, now) + Math.min(terms.timeout, 1000) <= keyGoodUntil(track, terms) ? at : undefined;
}

/** When to read the provider next, unless reading can tell no more. */
export function nextCheckAt(track: Track, terms: Terms, { queueTimeout }: Situation): number | undefined {
  const checks = latestChecks(track);
  const last = checks.at(-1);
  if (!last) return 0;
  if (acceptedAttempt(track)) return nextPollAt(checks, Math.max(terms.settleWithin ?? 0, queueTimeout), terms);
  if (last.answer === 'pending' || last.answer === 'error') {
    const failures = checks.filter(({ answer }) => answer !== 'absent').length;
    return failures < terms.retry.attempts && !asksTooLongAWait(last, terms)
      ? backOff(last, failures, terms)
      : undefined;
  }
  if (last.answer !== 'absent') return undefined;
  // The call may still land, so an empty answer proves nothing yet.
  const quiet = quietAt(track, terms);
  if (quiet === undefined)
    return checks.length < terms.retry.attempts ? backOff(last, checks.length, terms) : undefined;
  const pause = Math.max(terms.retry.initial, 100) * 2 ** (checks.length - 1);
  return Math.min(quiet, Date.parse(last.endedAt ?? last.startedAt) + pause);
}

/** Watches for what a provider has accepted, for `within` milliseconds from the first of these checks. */
function nextPollAt(checks: Check[], within: number, terms: Terms): number | undefined {
  const [first, last] = [checks[0] as Check, checks.at(-1) as Check];
  const end = Date.parse(first.startedAt) + within;
  if (last.answer === 'blind' || Date.parse(last.startedAt) >= end || asksTooLongAWait(last, terms)) return undefined;
  // A long wait takes few checks too, since each stays in the ledger.
  const pause = Math.min(250 * 2 ** (checks.length - 1), Math.max(LONGEST_POLL_PAUSE, within / 50));
  const lookedAt = Date.parse(last.endedAt ?? last.startedAt);
  return Math.max(Math.min(lookedAt + pause, end), lookedAt + (last.retryAfter ?? 0));
}
