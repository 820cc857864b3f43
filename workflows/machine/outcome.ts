// What an activity's answer means for its step.
import type { Ledger, Step, Track } from '../../contract/ledger.js';
import type { AttemptReport, CheckReport, Effect, Outcome, Work } from '../../contract/messages.js';
import { isUndoable } from './effects.js';
import { stepOf, timeOf } from './move.js';
import { acknowledged, metChange, quietAt, sent, unanswered } from './track.js';
import { undoOf, undoWindowEnd } from './undo.js';

export function applyOutcome(saga: Ledger, work: Work, outcome: Outcome, now: number): void {
  const step = stepOf(saga, work.step);
  const knewOfChange = step.undo !== undefined && metChange(step.undo);
  delete step.engine.busy;
  noteOutcome(step, work, outcome, now);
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
      if (work.kind === 'undo') return undoAnswered(step, work, outcome, now);
      return callAnswered(step, work, outcome, now);
    case 'checked':
      if (outcome.terms) Object.assign(step.terms, { settleWithin: undefined }, outcome.terms);
      if (work.kind === 'verify') return undoChecked(step, outcome.check, now);
      noteCheck(step, step, outcome.check, now);
      if (outcome.effect) confirm(step, outcome.effect);
  }
}

/** The outcome of work whose activity gave no answer. It is known to have done nothing only if no worker took it. */
export function noAnswer(work: Work, taken: boolean, message: string): Outcome {
  if (work.kind === 'lookup' || work.kind === 'verify') return { kind: 'checked', check: { answer: 'error', message } };
  if (taken && work.kind !== 'prepare') return { kind: 'attempted', attempt: { outcome: 'unknown', message } };
  return { kind: 'attempted', attempt: { outcome: 'not-sent', cause: taken ? 'unreadable' : 'no-worker', message } };
}

type Attempted = Extract<Outcome, { kind: 'attempted' }>;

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

function callAnswered(step: Step, work: Work, { attempt, effect }: Attempted, now: number): void {
  noteAttempt(step, work, attempt, now);
  if (effect) confirm(step, effect);
  else if (sent(step).length === 0) step.state = 'pending';
}

export function confirm(step: Step, { result, resultLost, after, broken, undoSummary, bytes }: Effect): void {
  Object.assign(step, { state: 'confirmed', result, resultLost, after });
  if (broken) Object.assign(step, { broken: true, reason: broken });
  if (undoSummary && step.call) step.call.undoSummary = undoSummary;
  step.engine.bytes = (step.engine.bytes ?? 0) + bytes;
  const closesAt = undoWindowEnd(step);
  if (closesAt !== undefined && isUndoable(step)) step.undoableUntil = timeOf(closesAt);
}

function noteCheck(step: Step, track: Track, report: CheckReport, now: number): void {
  const check = track.checks.at(-1);
  if (!check) return;
  Object.assign(check, report, { endedAt: timeOf(now) });
  // Only a check that began after the last request could land shows that none did.
  if (report.answer === 'absent' && Date.parse(check.startedAt) >= (quietAt(track, step.terms) ?? Infinity)) {
    for (const attempt of unanswered(track)) attempt.ruledOut = 'check';
  }
}

function undoAnswered(step: Step, work: Work, { attempt, check, residue }: Attempted, now: number): void {
  const undo = undoOf(step);
  noteAttempt(undo, work, attempt, now);
  if (residue) undo.residue = residue;
  if (attempt.cause === 'needless') return markUndone(step, true, now);
  if (!check) return;
  if (check.answer !== 'blind') undo.checks.push({ startedAt: work.scheduledAt, afterAttempts: undo.attempts.length });
  undoChecked(step, check, now);
}

function undoChecked(step: Step, { residue, ...report }: CheckReport, now: number): void {
  const undo = undoOf(step);
  if (residue) undo.residue ??= residue;
  if (undo.checks.at(-1)?.answer === undefined) noteCheck(step, undo, report, now);
  if (report.answer === 'found') markUndone(step, true, now);
  // With no way to look, the provider's word stands, unless an earlier look has shown it wrong.
  const disproved = undo.checks.some(
    ({ answer, afterAttempts }) =>
      afterAttempts === undo.attempts.length && (answer === 'absent' || answer === 'changed'),
  );
  if (report.answer === 'blind' && acknowledged(undo).length > 0 && !disproved) markUndone(step, false, now);
}

export function markUndone(step: Step, verified: boolean, now: number): void {
  step.state = 'undone';
  Object.assign(undoOf(step), { verified, endedAt: timeOf(now) });
}
