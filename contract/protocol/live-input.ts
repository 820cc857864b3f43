// Checks what a host passes to a live saga, before anything is sent.
import { parseDuration } from '../common/duration.js';
import { TakebackError } from '../errors.js';
import type { Json } from '../common/json.js';
import { LIMITS } from '../limits.js';
import type { LiveLimits, RedoSelector, UndoFields, UndoLimits, UndoSelector } from '../ledger/live.js';
import { readAndHashPlan } from '../plan/plan.js';
import { loadPlan } from '../plan/read/index.js';
import { clip, excerpt } from '../common/text.js';
import { isBranchName } from '../ledger/tree.js';

function expected(place: string, what: string, value: unknown): TakebackError {
  return new TakebackError('usage', `${place}: expected ${what}, got ${excerpt(value, 80)}. Nothing was run.`);
}

/** Runs a check that was made for plans, and words its faults for `place`. */
function asPlan<T>(place: string, check: () => T): T {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof TakebackError)) throw error;
    throw new TakebackError('usage', `The ${place} cannot be used. Nothing was run.`, { faults: error.faults });
  }
}

export function readName(place: string, value: unknown, limit: number = LIMITS.nameLength): string {
  if (typeof value === 'string' && value.trim() !== '' && value.length <= limit) return value;
  throw expected(place, `text of 1 to ${limit} characters`, value);
}

export function readSagaId(id: unknown): string {
  asPlan('id', () => readAndHashPlan({ id: readName('id', id), steps: [] }));
  return id as string;
}

/** Text stays text here: the worker reads it as JSON if the tool's schema asks for that. */
export function readCallArguments(given: unknown): Json {
  const args = given === undefined || given === null || given === '' ? {} : given;
  return asPlan('arguments', () => (loadPlan({ args }) as { args: Json }).args);
}

export function readLimits({ keepUndoFor, undoDepth }: LiveLimits): Partial<UndoLimits> {
  if (keepUndoFor !== undefined && !parseDuration(keepUndoFor))
    throw expected('keepUndoFor', 'a duration such as "24h"', keepUndoFor);
  if (undoDepth !== undefined && !(Number.isInteger(undoDepth) && undoDepth >= 1 && undoDepth <= LIMITS.undoDepth)) {
    throw expected('undoDepth', `an integer from 1 to ${LIMITS.undoDepth}`, undoDepth);
  }
  return { keepUndoFor: parseDuration(keepUndoFor), undoDepth };
}

/** A mistyped selector is refused: it must not fall back to undoing the latest effect. */
export function readSelector(given: UndoFields): UndoSelector {
  const fields = Object.entries(given).filter(
    ([field, value]) => value !== undefined && !(field === 'all' && value === false),
  );
  const [[field, value] = [], second] = fields;
  if (field === undefined) return {};
  if (second || !['step', 'matching', 'to', 'turn', 'all'].includes(field)) {
    throw expected(
      'undo',
      'one of step, matching, to, turn and all',
      fields.map(([name]) => name),
    );
  }
  if (field === 'turn' && value === true) return { turn: true };
  if (field !== 'all') return { [field]: readName(field, value, LIMITS.textLength) };
  if (value === true) return { all: true };
  throw expected('all', 'true or false', value);
}

/** As with an undo, a mistyped selector must not fall back to the latest. */
export function readRedoSelector({ overwrite, ...given }: RedoSelector): RedoSelector {
  if (overwrite !== undefined && typeof overwrite !== 'boolean')
    throw expected('overwrite', 'true or false', overwrite);
  const fields = Object.entries(given).filter(([, value]) => value !== undefined);
  const names = fields.map(([name]) => name);
  if (names.length > 1 || names.some((name) => name !== 'step' && name !== 'turn'))
    throw expected('redo', 'one of step and turn', names);
  const read = fields.map(([name, value]): [string, string] => [name, readName(name, value, LIMITS.textLength)]);
  return { ...Object.fromEntries(read), ...(overwrite && { overwrite }) };
}

export function readBranchName(name: unknown): string {
  if (isBranchName(readName('name', name))) return name as string;
  throw expected('name', 'text with no "~" and no control characters', name);
}

/** A title is often the user's whole message, so a long one is cut, and not refused. */
export function readTitle(title: unknown): string | undefined {
  if (title === undefined || typeof title === 'string') return title ? clip(title, LIMITS.nameLength) : undefined;
  throw expected('title', 'text', title);
}
