// A file's bytes as text, and back again the way that it was saved.
import { isUtf8 } from 'node:buffer';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { Refused } from '../../../contract/errors.js';
import { formatBytes } from '../../../contract/limits.js';
import { clip } from '../../../contract/text.js';

/** The largest file that is read into memory. */
export const MAX_TEXT_BYTES = 16 * 1024 * 1024;

interface Text {
  /** Without its byte-order mark. */
  text: string;
  encode: (text: string) => Buffer;
}

/** UTF-8, or UTF-16 with a byte-order mark, or else Latin-1. Nothing for a binary file. */
export function decode(bytes: Buffer): Text | undefined {
  const start = bytes.subarray(0, 3).toString('hex');
  if (/^(fffe|feff)/.test(start) && bytes.length % 2 === 0) {
    const order = (units: Buffer): Buffer => (start.startsWith('feff') ? Buffer.from(units).swap16() : units);
    return {
      text: order(bytes).toString('utf16le', 2),
      encode: (text) => order(Buffer.from(`\ufeff${text}`, 'utf16le')),
    };
  }
  if (bytes.includes(0)) return undefined;
  if (!isUtf8(bytes)) return { text: bytes.toString('latin1'), encode: toLatin1 };
  const mark = start === 'efbbbf' ? '\ufeff' : '';
  return { text: bytes.toString().slice(mark.length), encode: (text) => Buffer.from(mark + text) };
}

function toLatin1(text: string): Buffer {
  const bytes = Buffer.from(text, 'latin1');
  if (bytes.toString('latin1') === text) return bytes;
  throw new Refused('the file is not UTF-8, and the new text has a character that Latin-1 lacks');
}

/** Where `wanted` starts and ends in `text`, overlaps too. A line end matches LF and CRLF alike. */
export function occurrences(text: string, wanted: string): [start: number, end: number][] {
  const [plain, needle] = [text.replaceAll('\r\n', '\n'), wanted.replaceAll('\r\n', '\n')];
  const walker = (): ((index: number) => number) => {
    let [inPlain, inText] = [0, 0];
    return (index) => {
      for (; inPlain < index; inPlain++) inText += text.startsWith('\r\n', inText) ? 2 : 1;
      return inText;
    };
  };
  const [start, end] = [walker(), walker()];
  const found: [number, number][] = [];
  for (let at = plain.indexOf(needle); at !== -1; at = plain.indexOf(needle, at + 1))
    found.push([start(at), end(at + needle.length)]);
  return found;
}

/** Each replacement takes the line end of the line that it starts in. One that overlaps the last is passed over. */
export function replace(
  text: string,
  places: [number, number][],
  replacement: string,
): { text: string; count: number } {
  const lines = replacement.split(/\r?\n/);
  const parts: string[] = [];
  let [done, lineEnd] = [0, -1];
  for (const [start, end] of places) {
    if (start < done) continue;
    if (lineEnd < start) lineEnd = (text.indexOf('\n', start) + 1 || Infinity) - 1;
    const nearest = lineEnd === Infinity ? (lines.length > 1 ? text.lastIndexOf('\n') : -1) : lineEnd;
    parts.push(text.slice(done, start) + lines.join(text[nearest - 1] === '\r' ? '\r\n' : '\n'));
    done = end;
  }
  return { text: parts.join('') + text.slice(done), count: parts.length };
}

/** A unified diff, or the two sizes where one would not help. `before` is absent if it is too large to read. */
export function difference(path: string, before: Buffer | undefined, after: Buffer): string {
  const [from, to] = [before && decode(before), decode(after)];
  const limits = { context: 3, maxEditLength: 1000, headerOptions: FILE_HEADERS_ONLY };
  const patch = from && to && createTwoFilesPatch(path, path, from.text, to.text, undefined, undefined, limits);
  const was = before ? formatBytes(before.length) : `over ${formatBytes(MAX_TEXT_BYTES)}`;
  return patch ? clip(patch, 10_000) : `${path}: ${was} before, ${formatBytes(after.length)} after`;
}
