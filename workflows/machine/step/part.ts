// A call or an undo that stopped halfway. Its `part` says what it did, and only the rest is ever sent again.
import { type Json, jsonBytes, sameJson } from '../../../contract/common/json.js';
import type { Attempt, Step, Track } from '../../../contract/ledger/ledger.js';
import type { CheckReport } from '../../../contract/protocol/messages.js';
import type { PartFields } from '../../../contract/protocol/work.js';
import { type Reason, reasonText } from '../../../contract/wording/reasons.js';
import {
  acceptedAttempt,
  acknowledged,
  applyRead,
  attemptsOf,
  grantRetry,
  landsBy,
  newRound,
  restKeyOf,
  unanswered,
} from './attempts.js';
import { timeOf } from './move.js';

/** A part that only looks new each time, such as one with a timestamp, must not keep a step going without end. */
const MAX_STOPS = 100;

/** Whether the call has done a part, and nothing has been sent for the rest that may have taken effect. */
export function awaitsRest(step: Step): boolean {
  return step.state === 'submitted' && step.part !== undefined && unanswered(step).length === 0;
}

/** Whether the step has ended with only a part of its call done. */
export function endedAtPart({ part, broken }: Step): boolean {
  return part !== undefined && broken === true;
}

export function firstPartialAttempt({ attempts }: Track): Attempt | undefined {
  return attempts.find(({ outcome }) => outcome === 'partly');
}

/** Whether a read has ever reported a part, which shows that the tool's author has thought of parts. */
export function hasSeenPart({ checks }: Track): boolean {
  return checks.some(({ answer }) => answer === 'partly');
}

/** The key of the call or the undo that a `restKey` belongs to. */
export function withoutRest(key: string): string {
  return key.replace(/_p\d+$/, '');
}

/** Whether the requests under this key, or this `restKey`, are known to have stopped halfway. */
export function stoppedHalfway({ attempts, part }: Track, key: string): boolean {
  if (key === part?.key) return false;
  // A rest's key has the number of the attempts that came before it.
  const from = Number(/_p(\d+)$/.exec(key)?.[1] ?? 0);
  return attempts.slice(from).some((attempt) => attempt.outcome === 'partly' && attempt.key === withoutRest(key));
}

/** What work needs in order to go on from a part. */
export function partFields({ part }: Track): PartFields | undefined {
  return part && { done: part.result, doneState: part.after, restKey: part.key };
}

/** Records all that is done so far. No attempt that was sent before can do any more. */
export function notePart(step: Step, track: Track, part: { result: Json; after?: Json; byHand?: true }): void {
  for (const attempt of [...unanswered(track), ...acknowledged(track)]) {
    attempt.outcome = 'partly';
    delete attempt.accepted;
  }
  track.part = { ...part, key: restKeyOf(track) };
  step.engine.bytes = (step.engine.bytes ?? 0) + jsonBytes(part);
  if (track !== step || step.state !== 'submitted') return;
  // These came with a provider's promise to do it all.
  for (const field of ['result', 'resultLost', 'after'] as const) delete step[field];
}

/** Applies a lookup or a verification, with the part that it may have found. */
export function applyReadOrPart(step: Step, track: Track, { part, ...report }: CheckReport, now: number): void {
  applyRead(step, track, report, now);
  if (part) applyFoundPart(step, track, part);
}

/**
 * Once a part has been seen, a read that finds nothing is out of
 * date or cannot see parts. To believe it would send that part again.
 */
export function doubtAbsence(track: Track, report: CheckReport): CheckReport {
  const since = track.attempts.indexOf(unanswered(track)[0] as Attempt);
  const wasSeen = track.checks.some(({ answer, afterAttempts }) => answer === 'partly' && afterAttempts > since);
  // A refusal speaks of the open request alone, and not of the part before it.
  const contradicts = (since >= 0 && wasSeen) || (track.part !== undefined && !report.refused);
  if (report.answer !== 'absent' || !contradicts) return report;
  const message = reasonText({ code: 'part-not-found' });
  return {
    answer: 'error',
    message,
    completed: report.refused ? undefined : report.completed,
    gaveUp: report.refused && message,
  };
}

/** A batch may still be running. It has stopped only if its provider says so, or its last request can no longer land. */
function applyFoundPart(step: Step, track: Track, { result, after, final }: NonNullable<CheckReport['part']>): void {
  const readAt = Date.parse(track.checks.at(-1)?.startedAt ?? '');
  const hasLanded = readAt >= (landsBy(track, step.terms) ?? Infinity) && !acceptedAttempt(track);
  const isOver = hasLanded || final === true;
  if (!isOver || result === undefined || unanswered(track).length === 0 || acknowledged(track).length > 0) return;
  if (track.part && sameJson(track.part.result, result)) {
    for (const attempt of unanswered(track)) attempt.ruledOut = 'check';
    return;
  }
  notePart(step, track, { result, after });
  // It has made progress, so the rest gets attempts of its own.
  if (track.attempts.filter(({ outcome }) => outcome === 'partly').length <= MAX_STOPS) newRound(track);
}

/** Ends a call whose rest will not be sent. It counts as broken, so it is undone, with the part as its result. */
export function stopAtPart(step: Step, why: Reason): void {
  const { part, terms } = step;
  const reason = reasonText({ code: 'stopped-halfway', why: reasonText(why) });
  Object.assign(step, { state: 'confirmed', broken: true, reason, result: part?.result, after: part?.after });
  const first = firstPartialAttempt(step);
  if (first && terms.undoWindow !== undefined)
    step.undoableUntil = timeOf(Date.parse(first.startedAt) + terms.undoWindow);
}

/** Lets a step that ended at its part send the rest after all. */
export function reopenPart(step: Step): void {
  // The person has accepted the change that stopped it. An undo must still not write over that change.
  if (step.part && attemptsOf(step).at(-1)?.cause === 'changed') step.part = { ...step.part, after: undefined };
  step.state = 'submitted';
  for (const field of ['broken', 'reason', 'result', 'after', 'undoableUntil'] as const) delete step[field];
  grantRetry(step);
}

/** The call is whole now. If nobody knows what state its part left, the present one may hold someone else's edit. */
export function completePart(step: Step): void {
  if (step.part?.after === undefined) delete step.after;
  delete step.part;
  delete step.unchanged;
}

/** Takes back a part that only a person had reported. */
export function forgetPart(step: Step): void {
  for (const attempt of step.attempts) if (attempt.outcome === 'partly') attempt.outcome = 'unknown';
  for (const field of ['part', 'broken', 'reason', 'result', 'after'] as const) delete step[field];
}
