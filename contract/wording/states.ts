// How a tool's snapshot is shown to a person. The toolkits' snapshots also hold hashes, which tell a person nothing.
import { isObject, type Json } from '../common/json.js';

type RowsState = { digest: string; rows: Json[]; conflicts?: string[] };

/** A snapshot of the SQL toolkit. */
const isRowsState = (state: unknown): state is RowsState =>
  isObject(state) && typeof state.digest === 'string' && Array.isArray(state.rows);

/** A snapshot of files or of a repository. Their content is in the blob store. */
const isCheckpoint = (state: unknown): boolean =>
  (typeof state === 'string' ? state : JSON.stringify(state ?? null)).includes('{"$blob":');

/** Of a large state that was found, the ledger has only the start, as JSON text. This matches its whole sentences. */
const CUT_SHORT = /^\{"conflicts":\[("(?:[^"\\\p{Cc}]|\\["\\nrt])*"(?:,"(?:[^"\\\p{Cc}]|\\["\\nrt])*")*)/u;

/** The part of a snapshot that a person can read, if it has one. */
export function readableState(state: Json | undefined): Json | undefined {
  if (isRowsState(state)) return state.rows;
  return isCheckpoint(state) || conflictsIn(state).length > 0 ? undefined : state;
}

/** The tool's own sentences about what stands in the way of the undo, if its snapshot has them. */
export function conflictsIn(state: Json | undefined): string[] {
  if (typeof state === 'string') return JSON.parse(`[${CUT_SHORT.exec(state)?.[1] ?? ''}]`) as string[];
  return isRowsState(state) && Array.isArray(state.conflicts) ? state.conflicts : [];
}
