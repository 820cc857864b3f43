// Keeps `[redacted]` from being written over the secret that it hides.
import type { Fault } from '../errors.js';
import { isObject, type Json } from '../common/json.js';
import { faultAt, type Path } from '../plan/faults.js';
import { mapMembers } from '../plan/values.js';
import { inBase64, REDACTED } from './scrub.js';
import type { Tool } from '../tool.js';

/** Stands for a credential in a result that the ledger holds. Unlike `[redacted]`, no real text has it. */
export const WITHHELD = '[redacted:credential]';

/** The escape for a call that really means the text `[redacted]`. */
const LITERAL = '[literal:redacted]';
const ESCAPE = /(\[|%5B)literal(?::|%3A)(?=(?:literal(?::|%3A))*redacted(?:(?::|%3A)credential)?(?:\]|%5D))/g;
const BASE64_RUN = /[A-Za-z0-9+/]{16}[A-Za-z0-9+/\r\n]*={0,2}/g;

/** Tests text for a word: as it is, percent-encoded, or inside base64, which may be broken into lines. */
function finderOf(...words: string[]): (text: string) => boolean {
  const spellings = words.flatMap((word) => [word, encodeURIComponent(word), ...inBase64(word)]);
  return (text) => {
    if (text.length < REDACTED.length) return false;
    const joined = text.replace(/\r?\n(?<=[A-Za-z0-9+/]{60}\r?\n)/g, '');
    return spellings.some((spelling) => joined.includes(spelling));
  };
}

const holdsMask = finderOf(REDACTED, WITHHELD);
const holdsWithheld = finderOf(WITHHELD);
const holdsEscape = finderOf('[literal:');

/** The place of the first key or text that passes the test. */
function placeOf(value: unknown, test: (text: string) => boolean): Path | undefined {
  if (typeof value === 'string') return test(value) ? [] : undefined;
  if (typeof value !== 'object' || value === null) return undefined;
  for (const [key, member] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    if (typeof key === 'string' && test(key)) return [];
    const place = placeOf(member, test);
    if (place) return key === '$literal' ? place : [key, ...place];
  }
  return undefined;
}

export const hasMask = (value: unknown): boolean => placeOf(value, holdsMask) !== undefined;

/** Refuses arguments, as their author wrote them, that would send a mask. A read changes nothing, so it may. */
export function maskFaults(written: unknown, { reversibility }: Tool): Fault[] {
  const place = reversibility === 'read' ? undefined : placeOf(written, holdsMask);
  if (!place) return [];
  const ways = 'Leave that part alone and change only the rest, or in a plan pass the value on with "$from"';
  const message = `it holds ${REDACTED}, which stands for a hidden secret and would be written over the real value. ${ways}. Only if you mean that very word, write ${LITERAL}`;
  return [faultAt(place, message)];
}

/** Refuses a value that was taken from a result in which a credential was withheld. */
export function withheldFaults(value: unknown): Fault[] {
  const place = placeOf(value, holdsWithheld);
  const message = `it holds ${WITHHELD}, which would be written over the real credential. Use only the other fields of that result`;
  return place ? [faultAt(place, message)] : [];
}

function unescaped(text: string): string {
  if (!holdsEscape(text)) return text;
  return text.replace(ESCAPE, '$1').replace(BASE64_RUN, (run) => {
    const bytes = Buffer.from(run, 'base64').toString('latin1');
    const plain = bytes.replace(ESCAPE, '$1');
    return plain === bytes ? run : Buffer.from(plain, 'latin1').toString('base64') + run.slice(run.trimEnd().length);
  });
}

/** The arguments with each `[literal:redacted]` as `[redacted]`. A second `literal:` keeps the first. */
export function withLiterals(written: Json): Json {
  function visit(value: unknown): unknown {
    if (typeof value === 'string') return unescaped(value);
    if (!isObject(value)) return mapMembers(value, visit);
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [unescaped(key), visit(member)]));
  }
  return placeOf(written, holdsEscape) ? (visit(written) as Json) : written;
}
