// read: a whole file, or any part of one.
import type { FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { credentialsIn } from '../../platform/environment/credentials.js';
import { Refused } from '../../contract/errors.js';
import { jsonBytes } from '../../contract/common/json.js';
import { formatBytes } from '../../contract/limits.js';
import { LONGEST, Scrubber } from '../../contract/secrets/scrub.js';
import type { Tool } from '../../contract/tool.js';
import { displayPath } from '../shared/tree/entry.js';
import { openFile } from '../shared/tree/hashes.js';
import { pathInput, type RootContext } from '../shared/tree/operation.js';
import { bytesAt, openText, type OpenText } from './open.js';
import { charsetInput, MAX_TEXT_BYTES } from './text.js';
import { MAX_RESULT_BYTES, readingTool } from './tool.js';

const position = z.int().positive().optional();

const input = z.strictObject({
  path: pathInput('The file'),
  encoding: z.enum(['utf8', 'base64']).default('utf8').describe('utf8 gives text, base64 the exact bytes'),
  fromLine: position.describe('The first line to return, counted from 1'),
  fromColumn: position.describe('The character of that line to start at, counted from 1'),
  lines: position.describe('How many lines to return'),
  fromByte: position.describe('With base64, the first byte to return, counted from 1'),
  charset: charsetInput(),
});
type Args = z.output<typeof input>;

const output = z.object({
  path: z.string(),
  content: z.string(),
  bytes: z.int(),
  totalLines: z.int().optional(),
  next: z.object({ fromLine: position, fromColumn: position, fromByte: position }).optional(),
  charset: z.string().optional(),
  note: z.string().optional(),
});
type Part = Omit<z.output<typeof output>, 'path' | 'bytes'>;

/** How much is read on each side of a part, to see whether it starts or ends in a credential. */
const MARGIN = 2 * LONGEST;

/** The nearest place, at or before `at`, that splits no character and no credential. Half of one would not be masked. */
function cutBefore(text: string, at: number, step = 1): number {
  const scrubber = new Scrubber(credentialsIn());
  const splits = (cut: number): boolean => {
    const [left, right] = [text.slice(Math.max(cut - MARGIN, 0), cut), text.slice(cut, cut + MARGIN)];
    return (
      /^[\udc00-\udfff]/.test(right) || scrubber.exact(left) + scrubber.exact(right) !== scrubber.exact(left + right)
    );
  };
  let cut = at;
  while (cut > 0 && at - cut < MARGIN && splits(cut)) cut -= step;
  return Math.max(cut, 0);
}

/** Part of a file is returned only on request, since a model that wrote it back would lose the rest. */
const tooLarge = ({ path }: Args, start: string): Refused =>
  new Refused(
    `${displayPath(path)} is too large for one call, which returns ${formatBytes(MAX_RESULT_BYTES)}. Read it in parts: give ${start}: 1, and then what each result has in next`,
  );

function mustStartWhole(text: string, at: number, argument: string, given: number): void {
  const back = at - cutBefore(text, at);
  if (back > 0)
    throw new Refused(`that would start inside a character or a secret; give ${argument}: ${given - back} instead`);
}

async function readBytes(handle: FileHandle, size: number, args: Args): Promise<Part> {
  const most = MAX_RESULT_BYTES * 0.75;
  if (args.fromByte === undefined && size > most) throw tooLarge(args, 'fromByte');
  const from = (args.fromByte ?? 1) - 1;
  const lead = Math.min(from, MARGIN);
  const bytes = await bytesAt(handle, from - lead, lead + most + MARGIN);
  const asText = bytes.toString('latin1');
  mustStartWhole(asText, lead, 'fromByte', from + 1);
  if (bytes.length <= lead + most) return { content: bytes.toString('base64', lead) };
  // In threes, so that the parts can be joined as base64 too.
  const end = cutBefore(asText, lead + most, 3);
  return { content: bytes.toString('base64', lead, end), next: { fromByte: from + end - lead + 1 } };
}

interface Window {
  /** The lines that were asked for, up to a little more than one call returns. */
  text: string;
  /** How much of that comes before `fromColumn`. */
  lead: number;
  totalLines?: number;
}

/** With `count`, it reads on to the end, to count the lines. */
async function windowOf(file: OpenText, args: Args, count: boolean, signal: AbortSignal): Promise<Window> {
  const { fromLine = 1, fromColumn = 1, lines = Infinity } = args;
  const lead = Math.min(fromColumn - 1, MARGIN);
  const room = lead + MAX_RESULT_BYTES + MARGIN;
  let [text, line, column] = ['', 1, 0];
  for await (const piece of file.pieces) {
    signal.throwIfAborted();
    for (let at = 0; at < piece.length;) {
      const found = piece.indexOf(file.separator, at);
      const end = found === -1 ? piece.length : found + 1;
      const isWanted = line >= fromLine && line < fromLine + lines && text.length < room;
      if (isWanted) {
        const start = at + (line === fromLine ? Math.max(fromColumn - 1 - lead - column, 0) : 0);
        text += piece.slice(start, Math.min(end, start + room - text.length));
      } else if (line >= fromLine && !count) return { text, lead };
      column += end - at;
      if (found !== -1 && line === fromLine) mustReach(args, column);
      if (found !== -1) [line, column] = [line + 1, 0];
      at = end;
    }
  }
  if (line === fromLine) mustReach(args, column);
  return { text, lead, totalLines: column > 0 ? line : line - 1 };
}

function mustReach({ path, fromLine = 1, fromColumn = 1 }: Args, length: number): void {
  if (fromColumn > Math.max(length, 1))
    throw new Refused(`line ${fromLine} of ${displayPath(path)} ends at column ${length}; give a lower fromColumn`);
}

function noteOn({ charset, guessed, hasInvalid }: OpenText): Pick<Part, 'charset' | 'note'> {
  const again = 'read it again with its real charset';
  if (guessed)
    return {
      charset,
      note: `The file is not UTF-8, and ${charset} is a guess. If the text looks wrong, ${again}, such as windows-1250, windows-1251, macintosh, shift_jis or utf-8.`,
    };
  if (hasInvalid)
    return { charset, note: `\ufffd stands for bytes that are not valid ${charset}. If there are many, ${again}.` };
  return charset === 'utf-8' ? {} : { charset };
}

async function readText(handle: FileHandle, size: number, args: Args, signal: AbortSignal): Promise<Part> {
  const file = await openText(handle, size, args.charset);
  if (!file) throw new Refused(`${displayPath(args.path)} is not text; read it as base64`);
  const { fromLine = 1, fromColumn = 1 } = args;
  const { text, lead, totalLines } = await windowOf(file, args, size <= MAX_TEXT_BYTES, signal);
  mustStartWhole(text, lead, 'fromColumn', fromColumn);
  const about = { totalLines, ...noteOn(file) };

  let content = text.slice(lead);
  for (let bytes = jsonBytes(content); bytes > MAX_RESULT_BYTES; bytes = jsonBytes(content))
    content = content.slice(0, Math.floor((content.length * MAX_RESULT_BYTES) / bytes));
  if (lead + content.length >= text.length) return { content, ...about };
  if ((args.fromLine ?? args.fromColumn ?? args.lines) === undefined) throw tooLarge(args, 'fromLine');

  const wholeLines = content.slice(0, content.lastIndexOf(file.separator) + 1);
  if (wholeLines)
    return {
      content: wholeLines,
      ...about,
      next: { fromLine: fromLine + wholeLines.split(file.separator).length - 1 },
    };
  content = text.slice(lead, cutBefore(text, lead + content.length));
  return { content, ...about, next: { fromLine, fromColumn: fromColumn + content.length } };
}

export const readSchemas = {
  input,
  output,
};

export const read = (place: RootContext): Tool =>
  readingTool(place, {
    verb: 'read',
    description:
      'Read a file. For a long one, give fromLine and lines. If the result has next, it was cut short: call again with ' +
      'those arguments for the rest. For a binary file, set encoding to base64.',
    ...readSchemas,
    kinds: ['file'],
    async run(args, found, { signal }) {
      if (args.encoding !== 'base64' && (args.fromByte ?? 1) > 1)
        throw new Refused('fromByte is for base64; for text, give fromLine and fromColumn');
      const handle = await openFile(join(place.root.path, found.path));
      const part =
        args.encoding === 'base64' ? readBytes(handle, found.bytes, args) : readText(handle, found.bytes, args, signal);
      return { ...found, ...(await part.finally(() => handle.close())) };
    },
    summary: ({ path }) => `Read ${displayPath(path)}`,
  });
