// Applies the answer of an undo, or of its verification, to its step.
import { sameJson } from '../../../contract/common/json.js';
import type { Step, Time, Undo } from '../../../contract/ledger/ledger.js';
import type { Attempted, CheckReport, UndoNotes } from '../../../contract/protocol/messages.js';
import { reasonText } from '../../../contract/wording/reasons.js';
import { acceptedAttempt, acknowledged, sent, unanswered } from './attempts.js';
import { applyLaterAnswer } from './deferred.js';
import { keep } from './effects.js';
import { timeOf } from './move.js';
import { applyReadOrPart, doubtAbsence } from './part.js';
import { callShowsBy, undoLockEndsAt } from './settle.js';
import { undoOf } from './undo.js';

/** The attempt itself is already in the ledger. */
export function applyUndoAnswer(step: Step, answer: Attempted, startedAt: Time, now: number): void {
  const { attempt, check, residue, doubt } = answer;
  const undo = undoOf(step);
  if (residue) undo.residue = residue;
  if (attempt.outcome === 'ok') Object.assign(undo, { doubt, alreadyBack: stillOthers(undo, answer) });
  if (attempt.cause === 'already-back') {
    // With a check, it was a read that found the old state, and not the provider that said so.
    if (check && waitsForChange(step, startedAt)) return;
    undo.alreadyBack ??= true;
    return finish(step, false, now);
  }
  if (attempt.cause === 'needless') return undoFound(step, { ...check, alreadyBack: answer.alreadyBack }, now);
  if (!check) return;
  if (check.answer !== 'blind') undo.checks.push({ startedAt, afterAttempts: undo.attempts.length });
  applyVerification(step, check, now);
}

/** Notes that the old state may only be a read that is behind. True if the undo is to look again, after the wait. */
function waitsForChange(step: Step, lookedAt: Time): boolean {
  const isFirstLook = !step.notShown;
  if (step.unread && Date.parse(lookedAt) < callShowsBy(step)) step.notShown = true;
  if (!step.notShown) return false;
  const attempt = undoOf(step).attempts.findLast(({ startedAt }) => startedAt === lookedAt);
  if (attempt) attempt.cause = 'not-shown';
  return isFirstLook;
}

export function applyVerification(step: Step, given: CheckReport, now: number): void {
  const { residue, alreadyBack, unverified, bySnapshot, ...report } = doubtAbsence(undoOf(step), given);
  const undo = undoOf(step);
  if (residue) undo.residue ??= residue;
  if (undo.checks.at(-1)?.answer === undefined) applyReadOrPart(step, undo, report, now);
  applyLaterAnswer(step.terms, undo, report, now);
  if (report.completed && !report.refused) undo.alreadyBack = stillOthers(undo, { alreadyBack });
  if (report.answer === 'found') undoFound(step, { alreadyBack, unverified, bySnapshot }, now);
  // A tool that cannot verify trusts the provider's answer, unless an earlier read has disproved it.
  const disproved = undo.checks.some(
    ({ answer, afterAttempts }) =>
      afterAttempts === undo.attempts.length && (answer === 'absent' || answer === 'changed' || answer === 'partly'),
  );
  if (report.answer === 'blind' && acknowledged(undo).length > 0 && !disproved) finish(step, false, now);
}

function undoFound(step: Step, notes: Partial<CheckReport>, now: number): void {
  const undo = undoOf(step);
  // An acknowledged undo has already reported what others had taken back.
  if (acknowledged(undo).length === 0)
    undo.alreadyBack = stillOthers(undo, { alreadyBack: notes.alreadyBack ?? (cannotBeOwnWork(step) || undefined) });
  // The undo was seen not to work, and none was sent since, so someone else has restored the state.
  else if (notes.bySnapshot && wasDisproved(step, now)) undo.alreadyBack = true;
  // What the provider had only accepted has now been seen.
  if (acceptedAttempt(undo)) delete undo.doubt;
  if (mayHaveMissedChange(step, now)) {
    undo.doubt = reasonText({ code: 'no-change-seen' });
    return finish(step, false, now);
  }
  finish(step, !notes.unverified && !(notes.bySnapshot && wasFirstReadLate(step, now)), now);
}

/** No undo was sent, because no read showed a change. Only a whole `settleWithin` proves that there is none. */
function mayHaveMissedChange(step: Step, now: number): boolean {
  const undo = undoOf(step);
  if (!step.notShown || undo.alreadyBack || !sent(undo).every(({ unsent }) => unsent)) return false;
  return step.terms.settleWithin === undefined || now < callShowsBy(step);
}

/**
 * The read after an acknowledged undo failed, and its lock has ended since. Anyone may have restored the state, so only
 * the provider's answer says that the undo did.
 */
function wasFirstReadLate(step: Step, now: number): boolean {
  const undo = undoOf(step);
  const last = acknowledged(undo).at(-1);
  if (!last || last.accepted) return false;
  const ownRead = undo.checks.find(({ startedAt }) => startedAt === last.startedAt);
  return ownRead?.answer !== 'found' && now >= undoLockEndsAt(step.terms, Date.parse(last.notAfter));
}

/** The call changed something, and each attempt of its undo lost its worker before it sent anything. */
function cannotBeOwnWork(step: Step): boolean {
  const lost = unanswered(undoOf(step));
  const changedNothing = step.after !== undefined && sameJson(step.before ?? null, step.after);
  return lost.length > 0 && lost.every(({ unsent }) => unsent) && !step.inDoubt && !changedNothing;
}

/** Whether a read after the last acknowledgement found the call's state, with no request of the undo still to land. */
function wasDisproved(step: Step, now: number): boolean {
  const undo = undoOf(step);
  const last = acknowledged(undo).at(-1);
  if (!last?.endedAt || acceptedAttempt(undo) || unanswered(undo).length > 0) return false;
  const { startedAt: sentAt, endedAt } = last;
  // While the saga still waits for the undo to show, and holds its lock, a read may only have lagged.
  const isLocked = now < undoLockEndsAt(step.terms, Date.parse(last.notAfter));
  const reads = isLocked ? undo.checks.slice(0, undo.round?.checks ?? 0) : undo.checks;
  // An attempt's own read has the attempt's start time. Another read that began before a late answer proves nothing.
  return reads.some(
    ({ answer, afterAttempts, startedAt }) =>
      answer === 'absent' &&
      afterAttempts > undo.attempts.indexOf(last) &&
      (startedAt === sentAt || startedAt >= endedAt),
  );
}

/** The parts that others had taken back, less those that an earlier undo of this step took back itself. */
function stillOthers({ alreadyBack: earlier }: Undo, { alreadyBack: now }: UndoNotes): Undo['alreadyBack'] {
  if (!now || !Array.isArray(earlier)) return now;
  const parts = earlier.filter((part) => now === true || now.includes(part));
  return parts.length > 0 ? parts : undefined;
}

function finish(step: Step, verified: boolean, now: number): void {
  const undo = undoOf(step);
  if (!undo.alreadyBack) return markUndone(step, verified, now);
  const wasNotShown = undo.attempts.at(-1)?.cause === 'not-shown';
  keep(step, wasNotShown ? { code: 'change-not-shown' } : { code: 'taken-back-by-others', parts: undo.alreadyBack });
  undo.endedAt = timeOf(now);
}

export function markUndone(step: Step, verified: boolean, now: number): void {
  step.state = 'undone';
  Object.assign(undoOf(step), { verified, endedAt: timeOf(now), alreadyBack: undefined });
}
