// Questions about the attempts of one call or one undo, and about its reads: the lookups or verifications in `checks`.
import { deferredAttempt } from '../../../contract/ledger/deferral.js';
import type { Attempt, Check, Step, ToolSettings, Track } from '../../../contract/ledger/ledger.js';
import type { CheckReport } from '../../../contract/protocol/messages.js';
import { timeOf } from './move.js';

/** Leaves out the attempts of an earlier undo of the same step, which has ended. */
export function attemptsOf({ attempts, again }: Track): Attempt[] {
  return again ? attempts.slice(again.attempts) : attempts;
}

function readsOf({ checks, again }: Track): Check[] {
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

export function mayHaveLanded(track: Track): boolean {
  return unanswered(track).length > 0 || acknowledged(track).length > 0;
}

/** NaN if there has been no attempt. */
export function lastSentAt({ attempts }: Track): number {
  return Date.parse(attempts.at(-1)?.startedAt ?? '');
}

/** The attempt that the provider has promised to carry out later, if any. */
export function acceptedAttempt(track: Track): Attempt | undefined {
  return attemptsOf(track).findLast(({ accepted, ruledOut }) => accepted && !ruledOut);
}

export function sent(track: Track): Attempt[] {
  return track.attempts.filter(({ outcome }) => outcome !== 'not-sent');
}

/** The last request, if a read has shown that it can do no more. */
export function lastIfOver(track: Track): Attempt | undefined {
  const last = sent(track).at(-1);
  return last?.ruledOut === 'check' || (last?.outcome === 'partly' && !track.part?.byHand) ? last : undefined;
}

/** The attempts since a person last granted a retry. */
export function thisRound(track: Track): Attempt[] {
  return track.attempts.slice(track.round?.attempts ?? 0);
}

/** The reads of this round that came after the latest attempt. */
export function latestReads(track: Track): Check[] {
  return track.checks.slice(track.round?.checks ?? 0).filter((check) => check.afterAttempts === track.attempts.length);
}

/** Whether an attempt or a read has found someone else's change. */
export function foundChange(track: Track): boolean {
  return (
    attemptsOf(track).some(({ outcome, cause }) => outcome === 'conflict' || cause === 'changed') ||
    readsOf(track).some(({ answer }) => answer === 'changed')
  );
}

export function wasObjectedTo(track: Track): boolean {
  return attemptsOf(track).some(({ cause }) => cause === 'objected');
}

/** The latest attempt or read that stored a conflicting state. A person is shown that state, and force covers it. */
export function latestConflict(track: Track): Attempt | Check | undefined {
  const attempt = attemptsOf(track).findLast(({ foundWhole }) => foundWhole);
  const check = readsOf(track).findLast(({ foundWhole }) => foundWhole);
  const checkIsLater = check && (!attempt || check.afterAttempts > track.attempts.indexOf(attempt));
  return checkIsLater ? check : attempt;
}

export function restKeyOf({ key, attempts }: Track): string {
  return `${key}_p${attempts.length}`;
}

export function newRound(track: Track): void {
  track.round = { attempts: track.attempts.length, checks: track.checks.length };
}

/**
 * Starts a new round. A provider repeats its refusal for the same key, so a retry needs a new one. The old key stays
 * while anything sent under it could have landed, even if a person says that it did not.
 */
export function grantRetry(track: Track): void {
  newRound(track);
  const underKey = sent(track).filter(({ key }) => key === track.key);
  const didNothing = ({ outcome, ruledOut }: Attempt): boolean =>
    outcome === 'unknown' || outcome === 'in-flight'
      ? ruledOut === 'check'
      : outcome !== 'ok' || ruledOut !== undefined;
  if (underKey.length === 0 || !underKey.every(didNothing)) return;
  // What is done was done under the key, so only the rest gets a new one.
  if (track.part) track.part = { ...track.part, key: restKeyOf(track) };
  else {
    track.key = `${track.key.replace(/_r\d+$/, '')}_r${track.attempts.length}`;
  }
}

/** When the last unanswered request can no longer be sent; 0 if there is none. */
export function lastNotAfter(track: Track): number {
  const lost = unanswered(track);
  // A read that seemed to find an accepted request may have found an unanswered one, while the other is still queued.
  const queued = lost.length > 0 ? acceptedAttempt(track) : undefined;
  return Math.max(
    0,
    ...lost.concat(queued ?? []).map(({ notAfter, deferred }) => Date.parse(deferred?.until ?? notAfter)),
  );
}

/** When no unanswered request can land any more. Without `settleWithin` there is no such time. */
export function landsBy(track: Track, terms: ToolSettings): number | undefined {
  return terms.settleWithin === undefined ? undefined : lastNotAfter(track) + terms.settleWithin;
}

export function applyRead({ terms }: Step, track: Track, report: CheckReport, now: number): void {
  const check = track.checks.at(-1);
  if (!check) return;
  const { refused: _refused, gaveUp: _gaveUp, jobFailed: _jobFailed, deferred: _deferred, ...read } = report;
  Object.assign(check, read, { endedAt: timeOf(now) });
  // While the provider is at work on one request, it may be on an earlier one too.
  if (deferredAttempt(track) || report.refused) return;
  // Only a read that began after the last request could land shows that none did. An accepted one has landed.
  if (report.answer === 'absent' && Date.parse(check.startedAt) >= (landsBy(track, terms) ?? Infinity)) {
    for (const attempt of unanswered(track)) if (!attempt.accepted) attempt.ruledOut = 'check';
  }
}
