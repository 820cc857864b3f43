// How a tool's snapshot is shown to a person. The toolkits' snapshots also hold hashes, which tell a person nothing.
import type { BlobRef } from '../blobs.js';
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

/** The ledger has only the start of a large state that was found: see `evidence`. */
const isCutShort = (state: unknown): boolean =>
  typeof state === 'string' && state.length >= 3999 && state.endsWith('…');

export const isBlobRef = (value: unknown): value is BlobRef =>
  isObject(value) && typeof value.$blob === 'string' && typeof value.bytes === 'number';

/** A shorter string in JSON is more likely an id or a token than content. */
const LONG_BASE64 = 120;

/**
 * The base64 in `{ base64 }`, or a string that can only be base64. `isWhole` says that the value is all of a snapshot,
 * and so may be short.
 */
export function base64In(value: unknown, isWhole = false): string | undefined {
  const isWrapped = isObject(value) && Object.keys(value).length === 1 && typeof value.base64 === 'string';
  if (isWrapped) return value.base64 as string;
  if (typeof value !== 'string' || /[^A-Za-z\d+/=\n]/.test(value)) return undefined;
  // Base64 is broken into lines of one length, 60 or more, if at all.
  if (value.includes('\n') && value.indexOf('\n') < 60) return undefined;
  const text = value.replaceAll('\n', '');
  if (text.length % 4 !== 0 || /=[^=]|===/.test(text) || /^[\da-f]*$/i.test(text)) return undefined;
  const isMixed = /[a-z]/.test(text) && /.[A-Z]/.test(text);
  if (text.length >= LONG_BASE64) return isMixed ? text : undefined;
  return isWhole && (text.endsWith('=') || (text.length >= 8 && isMixed && spellsText(text))) ? text : undefined;
}

/** Whether each byte is ASCII. The first bit of three bytes falls in three of their four characters. */
function spellsText(base64: string): boolean {
  return /^([A-Za-f][A-HQ-Xg-nw-z0-3][ABEFIJMNQRUVYZcdghklopstwx014589].)+$/.test(base64);
}

function holdsBytes(value: unknown, isWhole = false): boolean {
  if (base64In(value, isWhole) !== undefined || (isObject(value) && value.type === 'Buffer')) return true;
  return typeof value === 'object' && value !== null && Object.values(value).some((item) => holdsBytes(item));
}

/** The part of a snapshot that a person can read, if it has one. */
export function readableState(state: Json | undefined): Json | undefined {
  if (isRowsState(state)) return state.rows;
  return isCheckpoint(state) || isCutShort(state) || holdsBytes(state, true) || conflictsIn(state).length > 0
    ? undefined
    : state;
}

/** The tool's own sentences about what stands in the way of the undo, if its snapshot has them. */
export function conflictsIn(state: Json | undefined): string[] {
  if (typeof state === 'string') return JSON.parse(`[${CUT_SHORT.exec(state)?.[1] ?? ''}]`) as string[];
  return isRowsState(state) && Array.isArray(state.conflicts) ? state.conflicts : [];
}
