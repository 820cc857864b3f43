// What an activity's answer means for its step.
import type { Ledger, Step, Track } from '../../../contract/ledger.js';
import type { Attempted, AttemptReport, Effect, Outcome, Work } from '../../../contract/messages.js';
import { isUndoable } from './effects.js';
import { stepOf, timeOf } from './move.js';
import { acceptedAttempt, metChange, noteCheck, sent, unanswered } from './track.js';
import { undoAnswered, undoChecked } from './undo-outcome.js';
import { undoOf, undoWindowEnd } from './undo.js';

export function applyOutcome(saga: Ledger, work: Work, outcome: Outcome, now: number): void {
  const step = stepOf(saga, work.step);
  const knewOfChange = step.undo !== undefined && metChange(step.undo);
  delete step.engine.busy;
  noteOutcome(step, work, outcome, now);
  const { saved } = outcome.kind === 'late' ? (outcome.answer as Outcome) : outcome;
  if (saved) undoOf(step).saved = saved;
  if (outcome.secrets) noteSecrets(step, outcome.secrets);
  // A change that comes to light after an undo was forced takes a decision of its own.
  if (step.undo && step.state !== 'undone' && !knewOfChange && metChange(step.undo)) delete step.undo.forced;
}

function noteSecrets(step: Step, { names, values }: NonNullable<Outcome['secrets']>): void {
  // A live call that is stopped at once never gets its tool's terms.
  if (names) step.terms.secrets ??= names;
  const added = values.filter((value) => !step.secrets?.includes(value));
  if (added.length > 0) step.secrets = [...(step.secrets ?? []), ...added];
}

function noteOutcome(step: Step, work: Work, outcome: Outcome, now: number): void {
  switch (outcome.kind) {
    case 'prepared': {
      const { args, call, terms, before, bytes } = outcome;
      // Unchanged values keep their identity, so that the journal does not store them twice.
      if (JSON.stringify(args) !== JSON.stringify(step.args)) step.args = args;
      if (JSON.stringify(terms) !== JSON.stringify(step.terms)) step.terms = terms;
      Object.assign(step, { call, before });
      Object.assign(step.engine, { fresh: true, bytes });
      return;
    }
    case 'scoped':
      step.terms = outcome.terms;
      if (step.live) step.live.scope = outcome.resources;
      return;
    case 'objected':
      Object.assign(step, { state: 'failed', reason: outcome.reason });
      return;
    case 'attempted':
      noteAttempt(work.kind === 'undo' ? undoOf(step) : step, work, outcome.attempt, now);
      return work.kind === 'undo' ? undoAnswered(step, outcome, work.scheduledAt, now) : callAnswered(step, outcome);
    case 'late':
      return noteLateAnswer(step, work, outcome, now);
    case 'checked':
      if (outcome.terms) Object.assign(step.terms, { settleWithin: undefined }, outcome.terms);
      if (work.kind === 'verify') return undoChecked(step, outcome.check, now);
      noteCheck(step, step, outcome.check, now);
      if (!outcome.effect) return;
      Object.assign(acceptedAttempt(step) ?? {}, { outcome: 'ok', message: undefined });
      confirm(step, outcome.effect);
  }
}

/** The outcome of work whose activity gave no answer. It is known to have done nothing only if no worker took it. */
export function noAnswer(work: Work, taken: boolean, message: string): Outcome {
  if (work.kind === 'lookup' || work.kind === 'verify') return { kind: 'checked', check: { answer: 'error', message } };
  if (taken && work.kind !== 'prepare') return { kind: 'attempted', attempt: { outcome: 'unknown', message } };
  return { kind: 'attempted', attempt: { outcome: 'not-sent', cause: taken ? 'unreadable' : 'no-worker', message } };
}

function noteAttempt(track: Track, work: Work, report: AttemptReport, now: number): void {
  // Preparing has no attempt of its own until it fails.
  if (work.kind !== 'prepare') track.attempts.pop();
  // Its gate opens again.
  if (report.cause === 'unapproved') delete track.approval;
  track.attempts.push({
    key: work.key,
    startedAt: work.scheduledAt,
    notAfter: work.notAfter,
    endedAt: timeOf(now),
    ...report,
  });
}

/** The attempt gets the answer that it should have had, in place of the check that fetched it. */
function noteLateAnswer(step: Step, work: Work, late: Extract<Outcome, { kind: 'late' }>, now: number): void {
  const { startedAt, answer } = late;
  const track = work.kind === 'verify' ? undoOf(step) : step;
  track.checks.pop();
  const attempt = unanswered(track).find((each) => each.startedAt === startedAt);
  if (!attempt) return;
  Object.assign(attempt, { message: undefined }, answer.attempt, { endedAt: timeOf(now), late: true });
  if (attempt.cause === 'unapproved') delete track.approval;
  if (work.kind === 'verify') undoAnswered(step, answer, startedAt, now);
  else callAnswered(step, answer);
}

function callAnswered(step: Step, { attempt, effect }: Attempted): void {
  if (effect && attempt.outcome === 'unknown') {
    // The provider has accepted it. These say where to look for it, and what to wait for.
    const { result, resultLost, after } = effect;
    Object.assign(step, { result, resultLost, after });
  } else if (effect) {
    confirm(step, effect);
    if (attempt.accepted) step.accepted = true;
  } else if (sent(step).length === 0) step.state = 'pending';
}

export function confirm(
  step: Step,
  { result, resultLost, after, broken, stays, unchanged, noUndo, summary, undoSummary, bytes }: Effect,
): void {
  Object.assign(step, { state: 'confirmed', result, resultLost, after });
  if (noUndo && step.call) Object.assign(step.call, { reversibility: 'irreversible', tier: 2, resources: [] });
  else if (unchanged) step.unchanged = true;
  if (broken) Object.assign(step, step.unchanged ? { state: 'failed' } : { broken: true }, { reason: broken });
  if (stays && isUndoable(step) && !step.unchanged) step.stays = true;
  if (summary && step.call) step.call.summary = summary;
  if (undoSummary && step.call) step.call.undoSummary = undoSummary;
  step.engine.bytes = (step.engine.bytes ?? 0) + bytes;
  const closesAt = undoWindowEnd(step);
  if (closesAt !== undefined && isUndoable(step) && !step.unchanged) step.undoableUntil = timeOf(closesAt);
}
