import { ARCHIVED } from '../../contract/archive.js';
import type { Ledger, Remaining, Step } from '../../contract/ledger.js';
import { plural } from '../../contract/text.js';
import { isUndoable, listSteps, owed, placeOf, remaining } from './step/effects.js';
import { timeOf } from './step/move.js';
import { metChange } from './step/track.js';
import { windowEnd, windowHasClosed } from './step/undo.js';

export interface UndoPreview {
  /** What would be undone, in that order. `note` says what may hold a step up. */
  undo: { step: string; tool: string; summary: string; note?: string }[];
  kept: Remaining[];
  message: string;
}

/** What the unwind of a stopping saga is set to do. It reads no provider, so it cannot foresee a conflict. */
export function previewUnwind(saga: Ledger, now: number): UndoPreview {
  const undo: UndoPreview['undo'] = owed(saga).map((step) => ({
    step: step.id,
    tool: step.tool,
    summary: step.call?.undoSummary ?? `Undo: ${step.call?.summary}`,
    note: obstacle(step, saga.stop?.force === true, now),
  }));
  const archive = saga.live?.archive;
  if (archive?.undoable && placeOf(saga, saga.stop?.to) < archive.range[1]) {
    const summary = `Undo up to ${plural(archive.undoable, 'older step')}`;
    undo.push({ step: ARCHIVED, tool: '', summary, note: 'they are in the blob store, and have not been read' });
  }
  const undone = new Set(undo.map(({ step }) => step));
  const why = (step: Step): string =>
    isUndoable(step) ? `it comes before ${saga.stop?.to}` : `it is ${step.call?.reversibility}`;
  const kept = remaining(saga, why).filter(({ step }) => !undone.has(step));
  const would = undo.length > 0 ? `This would undo ${listSteps([...undone])}.` : 'There is nothing to undo.';
  return { undo, kept, message: kept.length > 0 ? `${would} ${plural(kept.length, 'effect')} would stay.` : would };
}

function obstacle(step: Step, force: boolean, now: number): string | undefined {
  if (step.state === 'submitted') return 'its outcome must be settled first';
  if (force && step.undo && metChange(step.undo)) return "it met someone else's change, and would write over it";
  if (!force && step.resultLost) return 'its result was not recorded, so the saga would be stuck here';
  if (!force && windowHasClosed(step, now))
    return `its undo window closed at ${timeOf(windowEnd(step))}, so the saga would be stuck here`;
  return step.terms.undoNeedsApproval && !step.undo?.approval ? 'its undo needs approval' : undefined;
}
