// How a toolkit says that an undo it has built cannot read the call's result, and so may be sent without one.
import type { Tool } from './tool.js';

// On the function and not on the tool, so that an undo of the user's own does not inherit it.
const IGNORES_RESULT = Symbol.for('takeback.ignores-result');

export function ignoringResult<Undo extends object>(undo: Undo): Undo {
  return Object.assign(undo, { [IGNORES_RESULT]: true });
}

/** Whether no hook of the tool's undo can miss the result. */
export function undoesWithoutResult({ undo, undoGuards, verifyUndo, snapshot }: Tool): boolean {
  const hasReaders = Boolean(verifyUndo ?? snapshot) || Object.keys(undoGuards ?? {}).length > 0;
  return undo !== undefined && IGNORES_RESULT in undo && !hasReaders;
}
