// An agent's text must stay text wherever it is shown.
import { LIMITS } from '../limits.js';
import { jsonBytes } from './json.js';

/** Control characters, line separators, and the marks that reorder text. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}\u2028\u2029\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/gu;

/** One line with every control character spelled out, so that it can neither drive a terminal nor forge a line. */
export function oneLine(text: string): string {
  return text
    .replace(/\r?\n|\t/g, ' ')
    .replace(UNPRINTABLE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Whether it can be a name: one line that is neither blank nor too long. */
export function isLine(value: unknown): value is string {
  return (
    typeof value === 'string' && value.trim() !== '' && value.length <= LIMITS.nameLength && oneLine(value) === value
  );
}

/** Set where secrets are known: see clipping.ts. */
export const beforeClip: { scrub?: (text: string) => string } = {};

/** For text that is shown. */
export function clip(text: string, length: number): string {
  return truncate(text.length > length && beforeClip.scrub ? beforeClip.scrub(text) : text, length);
}

/** For text that is compared, and so must not depend on which secrets are known. */
export function truncate(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** A value as short JSON, for a sentence. */
export function excerpt(value: unknown, length = 200): string {
  return clip(oneLine(JSON.stringify(value) ?? 'nothing'), length);
}

/** One line of at most `bytes` as UTF-8 JSON. The default fits a summary in Temporal, encrypted or not. */
export function shortLine(text: string, bytes = 180): string {
  let line = clip(oneLine(text), bytes);
  while (jsonBytes(line) - 2 > bytes) line = clip(line, Math.floor(line.length * 0.8));
  return line;
}

/** One short line of Markdown that shows `text` literally. */
export function codeSpan(text: string, bytes?: number): string {
  return `\`${shortLine(text, bytes).replaceAll('`', "'") || ' '}\``;
}

/** A Markdown code block that nothing in `text` can close. */
export function codeBlock(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}\n${text.split('\n').map(oneLine).join('\n')}\n${fence}`;
}

/** One word of a POSIX shell command. */
export function shellWord(text: string): string {
  return /^[\w@%+:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** "a, b and c", or with more than three, "a, b and 5 more". */
export function fewOf(items: string[], last = 'and'): string {
  const shown = items.length > 3 ? [...items.slice(0, 2), `${items.length - 2} more`] : items;
  return shown.length > 1 ? `${shown.slice(0, -1).join(', ')} ${last} ${shown.at(-1)}` : shown.join('');
}

/** `Ana`, ` ana` and `Ａｎａ` are one person. */
export function personOf(name: string): string {
  const visible = name.normalize('NFKC').replace(/[\p{Default_Ignorable_Code_Point}\p{Cc}\s\u2800]/gu, '');
  return visible.toUpperCase().toLowerCase();
}

/** Whether it is the word that help texts and examples put where a person's name belongs. */
export function isPlaceholderName(name: unknown): boolean {
  return typeof name === 'string' && /^[<"']?name[>"']?$/.test(personOf(name));
}
