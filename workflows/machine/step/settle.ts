// Settles the unknown outcome of a call or an undo: send it again, read the provider, or ask a person.
import { deferredAttempt } from '../../../contract/ledger/deferral.js';
import type { Check, Ledger, Step, ToolSettings, Track } from '../../../contract/ledger/ledger.js';
import { acceptedAttempt, acknowledged, landsBy, lastNotAfter, latestReads, sent, thisRound } from './attempts.js';
import { nextDeferredReadAt } from './deferred.js';
import { backOff, mayTryAgain, nextAttemptAt, READS_BEFORE_ASKING, retryAfterIsTooLong } from './retry.js';

const LONGEST_POLL_PAUSE = 30_000;
/** The longest that an undo waits, or keeps its lock, for the time that those reads take. */
const LONGEST_HOLD = 120_000;

type SettleAction = { next: 'resend' | 'read'; at: number } | { next: 'ask' };

export interface SettleOptions {
  now: number;
  queueTimeout: number;
  /** Format 1 gave up on reading sooner, and its histories must replay. */
  format: Ledger['format'];
  /** `last`: only when reading cannot settle it. */
  resend: 'first' | 'last' | 'never';
}

/** What to do next for a step's call or its undo, one of whose attempts has no answer. */
export function settleStep(step: Step, track: Track, options: SettleOptions): SettleAction {
  if (!deferredAttempt(track)) return settle(track, step.terms, options);
  const at = nextDeferredReadAt(step, track);
  return at === undefined ? { next: 'ask' } : { next: 'read', at };
}

export function settle(track: Track, terms: ToolSettings, options: SettleOptions): SettleAction {
  // What the provider has accepted is on its way, so it is never sent again.
  const resendAt = acceptedAttempt(track) ? undefined : nextResendAt(track, terms, options);
  const readAt = nextReadAt(track, terms, options);
  const readCanSettle = latestReads(track).length === 0 || terms.settleWithin !== undefined;
  const readFirst = resendAt === undefined || (options.resend === 'last' && readCanSettle);
  if (readAt !== undefined && readFirst) return { next: 'read', at: readAt };
  return resendAt === undefined ? { next: 'ask' } : { next: 'resend', at: resendAt };
}

/**
 * The last moment at which a resend is sure to land while the provider still remembers the key. At the earliest, the
 * provider forgets it `keyLifetime` after the first attempt began, and a request can take `settleWithin` to land.
 */
export function keyGoodUntil(track: Track, terms: ToolSettings): number {
  const first = sent(track).find(({ key }) => key === track.key);
  if (terms.keyLifetime === undefined || !first) return Infinity;
  return Date.parse(first.startedAt) + terms.keyLifetime - (terms.settleWithin ?? 0);
}

/** When the lock of an attempt ends, if nothing releases it. */
export function lockEndsAt(terms: ToolSettings, notAfter: number): number {
  return notAfter + Math.max(terms.settleWithin ?? 0, Math.min(terms.timeout, 5000));
}

/** An undo that only a snapshot verifies keeps other sagas out while it may still show, or their write could pass for its own. */
export function undoLockEndsAt(terms: ToolSettings, notAfter: number): number {
  const { hooks, settleWithin } = terms;
  const endsAt = lockEndsAt(terms, notAfter);
  if (settleWithin !== undefined || !hooks.includes('snapshot') || hooks.includes('verifyUndo')) return endsAt;
  return endsAt + longestLag(terms);
}

/** When reads are taken to have caught up with the call. Until then, an undo may find nothing to undo. */
export function callShowsBy(step: Step): number {
  const seenAt = [step.attempts.at(-1), step.checks.at(-1)].map((each) => Date.parse(each?.endedAt ?? '') || 0);
  return Math.max(...seenAt) + (step.terms.settleWithin ?? longestLag(step.terms));
}

/** How far reads are taken to lag, for a tool that does not say. */
function longestLag({ retry }: ToolSettings): number {
  let pauses = 0;
  for (let read = 1; read < READS_BEFORE_ASKING; read++) pauses += Math.min(retry.initial * 2 ** (read - 1), retry.max);
  return Math.min(pauses, LONGEST_HOLD);
}

/** When it can be sent again without taking effect twice, if ever. */
export function nextResendAt(
  track: Track,
  terms: ToolSettings,
  { now, queueTimeout, resend }: SettleOptions,
): number | undefined {
  if (resend === 'never' || terms.idempotency === 'none' || !mayTryAgain(track, terms, queueTimeout)) return undefined;
  // The state has changed, through this call or through someone else. Writing again could overwrite their edit.
  if (thisRound(track).at(-1)?.cause === 'changed') return undefined;
  // A resend that lands first starts the key's lifetime, which must outlast every request still on its way.
  // Those have landed by their last `notAfter` plus `settleWithin`, so resend at most `keyLifetime` before that.
  const outlasts = lastNotAfter(track) + (terms.settleWithin ?? 0) - (terms.keyLifetime ?? Infinity);
  const at = Math.max(nextAttemptAt(track, terms), outlasts);
  // The resend needs some time to run before the key is too old: a second, or the tool's timeout if that is shorter.
  return Math.max(at, now) + Math.min(terms.timeout, 1000) <= keyGoodUntil(track, terms) ? at : undefined;
}

/** When to read the provider next, unless reading can tell no more. */
export function nextReadAt(track: Track, terms: ToolSettings, options: SettleOptions): number | undefined {
  const { queueTimeout } = options;
  const reads = latestReads(track);
  const last = reads.at(-1);
  if (!last) return 0;
  if (acceptedAttempt(track)) {
    // The polls of a deferred request do not count against the wait for its answer to show.
    const since = Math.max(
      reads.findIndex(({ completed }) => completed),
      0,
    );
    return nextPollAt(reads.slice(since), Math.max(terms.settleWithin ?? 0, queueTimeout), terms);
  }
  if (last.answer === 'pending' || last.answer === 'error') {
    const failures = reads.filter(({ answer }) => answer !== 'absent' && answer !== 'partly').length;
    return failures < mostReads(terms, options) && !retryAfterIsTooLong(last, terms)
      ? backOff(last, failures, terms)
      : undefined;
  }
  if (last.answer !== 'absent' && last.answer !== 'partly') return undefined;
  // The call may still land, so an empty answer proves nothing yet.
  return nextLookAt(reads, landsBy(track, terms), terms, options);
}

/** When to read again after an acknowledged undo did not show, unless it has had the time to. */
export function nextVerifyAt(undo: Track, terms: ToolSettings, options: SettleOptions): number | undefined {
  if (options.format === 1) return undefined;
  // Earlier rounds count: a terminate can start a round before the wait is over, and a retry adds no second wait.
  const reads = undo.checks.filter(({ afterAttempts }) => afterAttempts === undo.attempts.length);
  const answeredAt = Date.parse(acknowledged(undo).at(-1)?.endedAt ?? '');
  const showsBy = terms.settleWithin === undefined ? undefined : answeredAt + terms.settleWithin;
  const mayStillShow =
    showsBy === undefined ? reads.length < READS_BEFORE_ASKING : Date.parse(reads.at(-1)?.startedAt ?? '') < showsBy;
  return mayStillShow ? nextLookAt(reads, showsBy, terms, options) : undefined;
}

function mostReads({ retry }: ToolSettings, { format }: SettleOptions): number {
  return format === 1 ? retry.attempts : Math.max(retry.attempts, READS_BEFORE_ASKING);
}

/** When to look again for a write that has not shown. It shows by `quiet` or never, if there is such a time. */
function nextLookAt(
  reads: Check[],
  quiet: number | undefined,
  terms: ToolSettings,
  options: SettleOptions,
): number | undefined {
  const last = reads.at(-1) as Check;
  if (quiet === undefined)
    return reads.length < mostReads(terms, options) ? backOff(last, reads.length, terms) : undefined;
  // The pause doubles with each read. The last read is at `quiet`, when no request can land any more.
  const pause = Math.max(terms.retry.initial, 100) * 2 ** (reads.length - 1);
  return Math.min(quiet, Date.parse(last.endedAt ?? last.startedAt) + pause);
}

/** Polls for what a provider has accepted, for `within` milliseconds from the first of these reads. */
function nextPollAt(reads: Check[], within: number, terms: ToolSettings): number | undefined {
  const [first, last] = [reads[0] as Check, reads.at(-1) as Check];
  const end = Date.parse(first.startedAt) + within;
  if (last.answer === 'blind' || Date.parse(last.startedAt) >= end || retryAfterIsTooLong(last, terms))
    return undefined;
  // The pause doubles from 250 ms, up to 30 s or a fiftieth of the wait: each read stays in the ledger, so they must be few.
  const pause = Math.min(250 * 2 ** (reads.length - 1), Math.max(LONGEST_POLL_PAUSE, within / 50));
  const lookedAt = Date.parse(last.endedAt ?? last.startedAt);
  // The last poll is at `end`, unless the provider's Retry-After asks for a later one.
  return Math.max(Math.min(lookedAt + pause, end), lookedAt + (last.retryAfter ?? 0));
}
