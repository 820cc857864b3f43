import { ARCHIVED } from '../../contract/ledger/archive.js';
import type { Ledger, Remaining, Step } from '../../contract/ledger/ledger.js';
import { undoSummary } from '../../contract/wording/phrases.js';
import { reasonText } from '../../contract/wording/reasons.js';
import { type PreviewNote, previewText } from '../../contract/wording/undos.js';
import { foundChange } from './step/attempts.js';
import { isUndoable, positionOf, stepsToUndo } from './step/effects.js';
import { timeOf } from './step/move.js';
import { remainingEffects } from './step/remaining.js';
import { undoDeadline, undoWindowHasClosed } from './step/undo.js';

export interface UndoPreview {
  /** What would be undone, in that order. `note` says what may hold a step up. */
  undo: { step: string; tool: string; summary: string; note?: string }[];
  kept: Remaining[];
  message: string;
}

/** What the unwind of a stopping saga would do. It reads no provider, so it cannot foresee a conflict. */
export function previewUnwind(saga: Ledger, now: number): UndoPreview {
  const { to, force = false } = saga.stop ?? {};
  const undo = stepsToUndo(saga).map((step) => {
    const note = obstacle(step, force, now);
    return { step: step.id, tool: step.tool, summary: undoSummary(step), note: note && previewText(note) };
  });
  const archive = saga.live?.archive;
  if (archive?.undoable && positionOf(saga, to) < archive.range[1]) {
    const summary = previewText({ code: 'archive', count: archive.undoable });
    undo.push({ step: ARCHIVED, tool: '', summary, note: previewText({ code: 'archive-unread' }) });
  }
  const undone = new Set(undo.map(({ step }) => step));
  const why = (step: Step): string =>
    reasonText({ code: isUndoable(step) ? 'before-preview-range' : 'no-undo', step, to });
  const kept = remainingEffects(saga, why).filter(({ step }) => !undone.has(step));
  return { undo, kept, message: previewText({ code: 'message', steps: [...undone], kept: kept.length }) };
}

function obstacle(step: Step, force: boolean, now: number): PreviewNote | undefined {
  if (step.state === 'submitted') return { code: 'unsettled' };
  if (force && step.undo && foundChange(step.undo)) return { code: 'overwrites' };
  if (!force && step.resultLost) return { code: 'result-lost' };
  if (!force && undoWindowHasClosed(step, now)) return { code: 'window-closed', at: timeOf(undoDeadline(step)) };
  return step.terms.undoNeedsApproval && !step.undo?.approval ? { code: 'needs-approval' } : undefined;
}
