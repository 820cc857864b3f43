// Applies an activity's outcome to its step.
import { mayBeOthersChange } from '../../../contract/ledger/accepted.js';
import { hasEnded, type Ledger, type Step, type Track } from '../../../contract/ledger/ledger.js';
import type { Attempted, AttemptReport, CheckReport, Effect, Outcome } from '../../../contract/protocol/messages.js';
import type { Work } from '../../../contract/protocol/work.js';
import { acceptedAttempt, foundChange, sent, unanswered } from './attempts.js';
import { checkCompletion } from './completion.js';
import { applyLaterAnswer, dropDeferral, endDeferral } from './deferred.js';
import { edit, editStep } from './draft.js';
import { endStep, isUndoable } from './effects.js';
import { timeOf } from './move.js';
import { applyReadOrPart, completePart, doubtAbsence } from './part.js';
import { clearStuck, updateStatus } from './status.js';
import { applyUndoAnswer, applyVerification } from './undo-outcome.js';
import { undoOf, undoWindowEnd } from './undo.js';
import { judgeLateAnswer } from './whose-work.js';

export function applyOutcome(ledger: Ledger, work: Work, outcome: Outcome, now: number): Ledger {
  return edit(ledger, (saga) => {
    const step = editStep(saga, work.step);
    applyToStep(step, work, doubted(step, work, outcome), now);
    if (step.engine.completion) checkCompletion(saga, step.id, now);
  });
}

/**
 * A completion came while the hook ran. If it says that it happened, the hook's "nothing happened" proves nothing. If
 * it is a refusal, there must be no retry, whose answer it would pass for.
 */
function doubted({ engine: { completion } }: Step, { key, restKey = key }: Work, outcome: Outcome): Outcome {
  if (outcome.kind !== 'attempted' || completion?.key !== restKey) return outcome;
  const outweighed = completion.happened ? ['refused', 'unavailable', 'conflict'] : ['unavailable'];
  return outweighed.includes(outcome.attempt.outcome)
    ? { ...outcome, attempt: { ...outcome.attempt, outcome: 'unknown' } }
    : outcome;
}

/** A worker holds a late answer for the step with this id. The step reads once more, even if it is stuck. */
export function noteLateAnswer(ledger: Ledger, id: unknown): Ledger {
  const step = ledger.steps.find((each) => each.id === id);
  const isOpen = step && (step.state === 'submitted' || step.state === 'undoing') && !step.inDoubt;
  if (!isOpen || hasEnded(ledger.status) || unanswered(step.undo ?? step).length === 0) return ledger;
  return edit(ledger, (saga) => {
    editStep(saga, step.id).engine.lateAnswer = true;
    if (!step.live?.stuck && saga.stuck?.step !== step.id) return;
    clearStuck(saga, step.id);
    updateStatus(saga);
  });
}

function applyToStep(step: Step, work: Work, outcome: Outcome, now: number): void {
  const knewOfChange = step.undo !== undefined && foundChange(step.undo);
  delete step.engine.busy;
  applyAnswer(step, work, outcome, now);
  const { saved } = outcome.kind === 'late' ? (outcome.answer as Outcome) : outcome;
  if (saved) undoOf(step).saved = saved;
  if (outcome.secrets) applySecrets(step, outcome.secrets);
  // An objection or a change that is found after an undo was forced needs a new decision.
  if (outcome.kind === 'attempted' && outcome.attempt.cause === 'objected') delete step.undo?.forced;
  if (step.undo && step.state !== 'undone' && !knewOfChange && foundChange(step.undo)) delete step.undo.forced;
}

function applySecrets(step: Step, { names, values }: NonNullable<Outcome['secrets']>): void {
  // A live call that is stopped at once never gets its tool's settings.
  if (names && !step.terms.secrets) step.terms = { ...step.terms, secrets: names };
  const added = values.filter((value) => !step.secrets?.includes(value));
  if (added.length > 0) step.secrets = [...(step.secrets ?? []), ...added];
}

function applyAnswer(step: Step, work: Work, outcome: Outcome, now: number): void {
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
      return endStep(step, 'failed', { code: 'quoted', text: outcome.reason });
    case 'attempted':
      applyAttempt(work.kind === 'undo' ? undoOf(step) : step, work, outcome.attempt, now);
      return work.kind === 'undo'
        ? applyUndoAnswer(step, outcome, work.scheduledAt, now)
        : applyCallAnswer(step, outcome);
    case 'late':
      return applyLateAnswer(step, work, outcome, now);
    case 'checked':
      if (outcome.terms) Object.assign(step.terms, { settleWithin: undefined }, outcome.terms);
      if (work.kind === 'verify') return applyVerification(step, outcome.check, now);
      return applyLookup(step, outcome, now);
  }
}

function applyLookup(step: Step, { check, effect }: Extract<Outcome, { kind: 'checked' }>, now: number): void {
  const report = doubtAbsence(step, check);
  applyReadOrPart(step, step, report, now);
  if (effect) confirmFound(step, effect, report);
  else applyLaterAnswer(step.terms, step, report, now);
}

function confirmFound(step: Step, effect: Effect, { completed }: CheckReport): void {
  const accepted = acceptedAttempt(step) ?? (completed && unanswered(step).at(-1));
  const after = step.after === undefined ? effect.after : step.after;
  const isUnproven = accepted && mayBeOthersChange(step.terms, { after, deferred: accepted.deferred, completed });
  if (accepted) Object.assign(accepted, { outcome: 'ok', message: undefined });
  confirm(step, effect.result === undefined ? { resultLost: step.resultLost, ...effect } : effect);
  if (isUnproven) step.accepted = true;
}

/** The outcome of work whose activity gave no answer. It is known to have done nothing only if no worker took it. */
export function noAnswer(work: Work, taken: boolean, message: string): Outcome {
  if (work.kind === 'lookup' || work.kind === 'verify') return { kind: 'checked', check: { answer: 'error', message } };
  if (taken && work.kind !== 'prepare') return { kind: 'attempted', attempt: { outcome: 'unknown', message } };
  return { kind: 'attempted', attempt: { outcome: 'not-sent', cause: taken ? 'unreadable' : 'no-worker', message } };
}

function applyAttempt(track: Track, work: Work, report: AttemptReport, now: number): void {
  // Preparing has no attempt of its own until it fails.
  if (work.kind !== 'prepare') track.attempts.pop();
  // With no approval, its gate opens again.
  if (report.cause === 'unapproved') delete track.approval;
  track.attempts.push({
    key: work.key,
    startedAt: work.scheduledAt,
    notAfter: work.notAfter,
    endedAt: timeOf(now),
    ...report,
  });
}

/** The attempt gets the answer that it should have had, in place of the read that fetched it. */
function applyLateAnswer(step: Step, work: Work, late: Extract<Outcome, { kind: 'late' }>, now: number): void {
  const { startedAt } = late;
  const track = work.kind === 'verify' ? undoOf(step) : step;
  track.checks.pop();
  const attempt = unanswered(track).find((each) => each.startedAt === startedAt);
  if (!attempt) return;
  const answer = judgeLateAnswer(track, attempt, late.answer, work.kind === 'verify');
  Object.assign(attempt, { message: undefined }, answer.attempt, { endedAt: timeOf(now), late: true });
  if (answer.stopped) dropDeferral(track, attempt);
  else if (!answer.attempt.deferred) endDeferral(track, attempt, now);
  // This took the place of a read, and a completion is waiting for one.
  if (step.engine.completion) step.engine.lateAnswer = true;
  if (attempt.cause === 'unapproved') delete track.approval;
  if (work.kind === 'verify') applyUndoAnswer(step, answer, startedAt, now);
  else applyCallAnswer(step, answer);
}

function applyCallAnswer(step: Step, { attempt, effect }: Attempted): void {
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
  {
    result,
    resultLost,
    after,
    broken,
    stays,
    unchanged,
    notShown,
    unread,
    noUndo,
    summary,
    undoSummary,
    bytes,
  }: Effect,
): void {
  Object.assign(
    step,
    { state: 'confirmed', result, resultLost, after },
    notShown && { notShown },
    unread && { unread },
  );
  if (noUndo && step.call) Object.assign(step.call, { reversibility: 'irreversible', tier: 2, resources: [] });
  else if (unchanged) step.unchanged = true;
  if (step.part) completePart(step);
  if (broken) Object.assign(step, step.unchanged ? { state: 'failed' } : { broken: true }, { reason: broken });
  if (stays && isUndoable(step) && !step.unchanged) step.stays = true;
  if (summary && step.call) step.call.summary = summary;
  if (undoSummary && step.call) step.call.undoSummary = undoSummary;
  step.engine.bytes = (step.engine.bytes ?? 0) + bytes;
  const closesAt = undoWindowEnd(step);
  if (closesAt !== undefined && isUndoable(step) && !step.unchanged) step.undoableUntil = timeOf(closesAt);
}
