// The bytes that a write or an edit leaves: new text, saved the way that the file was.
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { z } from 'zod';
import {
  BOM,
  charsetNamed,
  decodeAs,
  type Decoded,
  decodeText,
  encodeText,
  hasInvalidBytes,
  isCharset,
} from '../../contract/common/charset.js';
import { Refused } from '../../contract/errors.js';
import { formatBytes } from '../../contract/limits.js';
import { clip, excerpt } from '../../contract/common/text.js';
import { occurrences, replaced, type Replacement, replacements, withLineEndsOf } from './lines.js';

/** The most of a file that is held in memory. */
export const MAX_TEXT_BYTES = 16 * 1024 * 1024;

export const charsetInput = (
  description = 'Only for a file that is not Unicode: its charset, such as windows-1251 or shift_jis',
): z.ZodOptional<z.ZodString> =>
  z
    .string()
    .max(40)
    .refine(isCharset, 'expected a charset, such as utf-8, utf-16le, windows-1252, macintosh or shift_jis')
    .optional()
    .describe(description);

const isUnicode = (charset: string): boolean => /^(utf|ucs)/.test(charset);

/** By what it does, since one charset has many names. */
const isWide = (charset?: string): boolean => charset !== undefined && encodeText('a', charset).length > 1;

/**
 * Nothing for a binary file. Only its bytes can say that a file is UTF-16 or UTF-32: plain text that is read that way
 * turns into other characters, and a credential in it would not be masked.
 */
export function textIn(bytes: Buffer, charset?: string): Decoded | undefined {
  const decoded = decodeText(bytes, isWide(charset) ? undefined : charset);
  if (decoded.text.includes('\0')) return undefined;
  // iconv-lite reads these two in either byte order, and writes only one. An edit must save the file's own.
  const orders = /^utf-(16|32)$/.test(decoded.charset) ? [`${decoded.charset}le`, `${decoded.charset}be`] : [];
  return { ...decoded, charset: orders.find((each) => decodeAs(bytes, each).text === decoded.text) ?? decoded.charset };
}

const nameTheCharset = ({ charset }: Decoded): string =>
  `If it reads correctly as ${charset}, call again with charset "${charset}". If not, read it with its real charset, and give that`;

/** Refuses text that the charset would store as something else. */
function mustFit(name: string, text: string, charset: string): void {
  const fits = (part: string): boolean => decodeAs(encodeText(` ${part}`, charset), charset).text === ` ${part}`;
  if (/\p{Cs}/u.test(text)) throw new Refused('the text holds half of a character (a lone surrogate)');
  if (isUnicode(charset)) return;
  const lacking = [...new Set(text)].find((char) => char === '\ufffd' || !fits(char));
  if (lacking)
    throw new Refused(
      `${name} is saved as ${charset}, which has no ${excerpt(lacking)}. Leave that out, or write the whole file with charset "utf-8"`,
    );
}

/** A character that the file has already is stored as the same bytes again, even if the guess is wrong. */
function mustNotDependOnGuess(name: string, old: Decoded, text: string): void {
  if (!old.guessed) return;
  const known = new Set(old.text);
  const risky = [...new Set(text)].find((char) => char > '\x7f' && !known.has(char));
  if (risky)
    throw new Refused(
      `${name} is not UTF-8 and its charset is a guess, so ${excerpt(risky)} could be saved as another character. ${nameTheCharset(old)}`,
    );
}

interface Write {
  content: string;
  charset?: string;
  bom?: boolean;
  lineEnding?: 'lf' | 'crlf';
}

/** `original` is the file that is replaced, or the start of a large one. */
export function writtenBytes(name: string, original: Buffer, { content, lineEnding, ...asked }: Write): Buffer {
  const old = original.length > 0 ? textIn(original, asked.charset) : undefined;
  const charset = asked.charset ? charsetNamed(asked.charset) : (old?.charset ?? 'utf-8');
  const isSameCharset = old !== undefined && encodeText('é', old.charset).equals(encodeText('é', charset));
  const bom = asked.bom ?? (content.startsWith(BOM) || (isSameCharset ? old.bom : isWide(charset)));
  if (bom && !isUnicode(charset)) throw new Refused(`${charset} has no byte-order mark; give charset "utf-8" too`);

  const given = content.startsWith(BOM) ? content.slice(1) : content;
  const text = lineEnding
    ? given.replace(/\r\n?|\n/g, lineEnding === 'lf' ? '\n' : '\r\n')
    : withLineEndsOf(old?.text ?? '', given);
  if (isSameCharset && old.bom === bom && old.text === text && original.length < MAX_TEXT_BYTES) return original;

  if (old && text.includes('\ufffd') && hasInvalidBytes(original, old))
    throw new Refused(
      `${name} has bytes that are not valid ${old.charset}, and writing \ufffd in their place would lose them. Use edit, or read it with its real charset`,
    );
  if (old && !asked.charset) mustNotDependOnGuess(name, old, text);
  mustFit(name, text, charset);
  return encodeText(bom ? BOM + text : text, charset);
}

interface Edit {
  oldText: string;
  newText: string;
  all: boolean;
  charset?: string;
}

export function editedBytes(name: string, original: Buffer, edit: Edit): { bytes: Buffer; count: number } {
  const { oldText, newText } = edit;
  const old = textIn(original, edit.charset);
  if (!old) throw new Refused(`${name} is not text`);
  const spans = occurrences(old.text, oldText);
  if (spans.length === 0) throw new Refused(`the text to replace is not in ${name}${whyNotFound(old, oldText)}`);
  if (spans.length > 1 && !edit.all)
    throw new Refused(`the text to replace is in ${name} ${spans.length} times; give more of it, or set all`);
  if (spans.length * newText.length > MAX_TEXT_BYTES)
    throw new Refused(`${name} can be edited only up to ${formatBytes(MAX_TEXT_BYTES)}`);

  // In Shift_JIS, GBK and Big5, the second byte of a character can look like a letter or a backslash.
  if (old.guessed && /^[@-~]/.test(oldText) && spans.some(([start]) => old.text.charCodeAt(start - 1) > 0x7f))
    throw new Refused(
      `${name} is not UTF-8 and its charset is a guess, so the text to replace could be half of a character. ${nameTheCharset(old)}`,
    );
  mustNotDependOnGuess(name, old, newText);
  mustFit(name, newText, old.charset);

  const changes = replacements(old.text, spans, newText);
  const wanted = (old.bom ? BOM : '') + replaced(old.text, changes);
  const isReversible = encodeText((old.bom ? BOM : '') + old.text, old.charset).equals(original);
  const bytes = isReversible ? encodeText(wanted, old.charset) : spliced(original, old, changes);
  const saved = bytes && decodeAs(bytes, old.charset);
  if (!bytes || (saved?.bom ? BOM : '') + saved?.text !== wanted)
    throw new Refused(
      `${name} has bytes that ${old.charset} cannot save again as they are, and this edit would change them. Leave \ufffd out of the text to replace, give more of that text, or give the file's real charset`,
    );
  return { bytes, count: changes.length };
}

/** For a file with invalid bytes, or with two spellings of one character: every byte outside the changes is copied. */
function spliced(original: Buffer, { text, charset }: Decoded, changes: Replacement[]): Buffer | undefined {
  const parts: Buffer[] = [];
  let done = 0;
  for (const change of changes) {
    const old = encodeText(text.slice(...change.span), charset);
    const at = original.indexOf(old, done);
    if (at === -1) return undefined;
    parts.push(original.subarray(done, at), encodeText(change.text, charset));
    done = at + old.length;
  }
  return Buffer.concat([...parts, original.subarray(done)]);
}

function whyNotFound(old: Decoded, wanted: string): string {
  const loose = (text: string): string => text.normalize('NFKC').replace(/\s+/g, ' ');
  if (loose(old.text).includes(loose(wanted)))
    return '. It is there with other spaces, tabs or accents: copy it from a fresh read, or give less of it';
  return old.guessed && /\P{ASCII}/u.test(wanted) ? `, read as ${old.charset}; if that is wrong, give its charset` : '';
}

const formOf = ({ charset, bom }: Decoded): string => `${charset}${bom ? ' with a byte-order mark' : ''}`;

/** A unified diff, or the two sizes where one would not help. `before` is absent if it is too large to read. */
export function difference(path: string, before: Buffer | undefined, after: Buffer, charset?: string): string {
  const from = before && textIn(before, charset);
  const to = textIn(after, charset ?? from?.charset);
  const limits = { context: 3, maxEditLength: 1000, headerOptions: FILE_HEADERS_ONLY };
  const patch = from && to && createTwoFilesPatch(path, path, from.text, to.text, undefined, undefined, limits);
  const was = before ? formatBytes(before.length) : `over ${formatBytes(MAX_TEXT_BYTES)}`;
  if (!patch) return `${path}: ${was} before, ${formatBytes(after.length)} after`;
  const converts = before.length > 0 && after.length > 0 && formOf(from) !== formOf(to);
  return clip(`${converts ? `From ${formOf(from)} to ${formOf(to)}\n` : ''}${patch}`, 10_000);
}
