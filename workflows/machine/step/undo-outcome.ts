// What the answer of an undo, or of its check, means for its step.
import { sameJson } from '../../../contract/json.js';
import type { Step, Time, Undo } from '../../../contract/ledger.js';
import type { Attempted, CheckReport, UndoNotes } from '../../../contract/messages.js';
import { fewOf } from '../../../contract/text.js';
import { keep } from './effects.js';
import { timeOf } from './move.js';
import { acceptedAttempt, acknowledged, noteCheck, unanswered } from './track.js';
import { undoOf } from './undo.js';

/** The attempt itself is already in the ledger. */
export function undoAnswered(step: Step, answer: Attempted, startedAt: Time, now: number): void {
  const { attempt, check, residue, doubt } = answer;
  const undo = undoOf(step);
  if (residue) undo.residue = residue;
  if (attempt.outcome === 'ok') Object.assign(undo, { doubt, alreadyBack: stillOthers(undo, answer) });
  if (attempt.cause === 'already-back') {
    undo.alreadyBack ??= true;
    return finish(step, false, now);
  }
  if (attempt.cause === 'needless') return undoFound(step, answer, !check?.unverified, now);
  if (!check) return;
  if (check.answer !== 'blind') undo.checks.push({ startedAt, afterAttempts: undo.attempts.length });
  undoChecked(step, check, now);
}

export function undoChecked(step: Step, given: CheckReport, now: number): void {
  const { residue, alreadyBack, unverified, ...report } = given;
  const undo = undoOf(step);
  if (residue) undo.residue ??= residue;
  if (undo.checks.at(-1)?.answer === undefined) noteCheck(step, undo, report, now);
  if (report.answer === 'found') undoFound(step, { alreadyBack }, !unverified, now);
  // With no way to look, the provider's word stands, unless an earlier look has shown it wrong.
  const disproved = undo.checks.some(
    ({ answer, afterAttempts }) =>
      afterAttempts === undo.attempts.length && (answer === 'absent' || answer === 'changed'),
  );
  if (report.answer === 'blind' && acknowledged(undo).length > 0 && !disproved) finish(step, false, now);
}

function undoFound(step: Step, notes: UndoNotes, verified: boolean, now: number): void {
  const undo = undoOf(step);
  // An undo that answered has said so itself.
  if (acknowledged(undo).length === 0)
    undo.alreadyBack = stillOthers(undo, { alreadyBack: notes.alreadyBack ?? (cannotBeOwnWork(step) || undefined) });
  // What the provider had only accepted has now been seen.
  if (acceptedAttempt(undo)) delete undo.doubt;
  finish(step, verified, now);
}

/** The call changed something, and each attempt of its undo lost its worker before it sent anything. */
function cannotBeOwnWork(step: Step): boolean {
  const lost = unanswered(undoOf(step));
  const changedNothing = step.after !== undefined && sameJson(step.before ?? null, step.after);
  return lost.length > 0 && lost.every(({ unsent }) => unsent) && !step.inDoubt && !changedNothing;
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
  const what = undo.alreadyBack === true ? 'it' : `its change to ${fewOf(undo.alreadyBack)}`;
  keep(step, `someone else had already taken ${what} back; if they undo that, it returns and can be undone again`);
  undo.endedAt = timeOf(now);
}

export function markUndone(step: Step, verified: boolean, now: number): void {
  step.state = 'undone';
  Object.assign(undoOf(step), { verified, endedAt: timeOf(now), alreadyBack: undefined });
}
