import picocolors from 'picocolors';
import stringWidth from 'string-width';
import { formatDuration } from '../../../contract/common/duration.js';
import type { Status } from '../../../contract/ledger/ledger.js';
import { clip, oneLine } from '../../../contract/common/text.js';

const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
const coloured = FORCE_COLOR ? FORCE_COLOR !== '0' : !NO_COLOR && process.stdout.isTTY === true && TERM !== 'dumb';
export const { bold, dim, red, green, yellow, cyan } = picocolors.createColors(coloured);

const STATUS_COLOURS: Record<Status, (text: string) => string> = {
  running: cyan,
  unwinding: cyan,
  'awaiting-approval': yellow,
  paused: yellow,
  stuck: red,
  completed: green,
  invalid: red,
  undone: cyan,
  'partly-undone': yellow,
  abandoned: red,
};

export function statusWord(status: Status): string {
  return STATUS_COLOURS[status](oneLine(status));
}

/** Text from a ledger as one printable line of at most `length` characters. */
export function brief(text: string | undefined, length = 100): string {
  return clip(oneLine(text ?? ''), length);
}

export function pad(text: string, width: number): string {
  return text + ' '.repeat(Math.max(0, width - stringWidth(text)));
}

export function widest(cells: string[]): number {
  return cells.reduce((most, cell) => Math.max(most, stringWidth(cell)), 0);
}

/** Rows in aligned columns. */
export function table(rows: string[][]): string[] {
  const widths = (rows[0] ?? []).slice(0, -1).map((_, column) => widest(rows.map((row) => row[column] ?? '')));
  return rows.map((row) =>
    row
      .map((cell, column) => (column === row.length - 1 ? cell : pad(cell, widths[column] ?? 0)))
      .join('  ')
      .trimEnd(),
  );
}

export function indent(lines: string[], by = 2): string[] {
  return lines.map((line) => line && ' '.repeat(by) + line);
}

/** Labelled values, leaving out those that are empty. */
export function fields(values: Record<string, string | string[] | undefined>): string[] {
  const rows = Object.entries(values).flatMap(([label, value]) =>
    [value || []].flat().map((line, index) => [index === 0 ? dim(label) : '', line]),
  );
  return indent(table(rows));
}

/** Blocks of lines with an empty line between them, leaving out those that are empty. */
export function paragraphs(...blocks: string[][]): string[] {
  return blocks.filter((block) => block.length > 0).flatMap((block, index) => (index === 0 ? block : ['', ...block]));
}

export function relativeTime(time: string): string {
  const ahead = Date.parse(time) - Date.now();
  if (Math.abs(ahead) < 1000) return 'just now';
  return ahead > 0 ? `in ${formatDuration(ahead)}` : `${formatDuration(-ahead)} ago`;
}

export function timestamp(time: string): string {
  return oneLine(time.replace(/\.\d+Z$/, 'Z'));
}

export function moment(time: string): string {
  return `${timestamp(time)} (${relativeTime(time)})`;
}
