import { createReadStream } from 'node:fs';
import { decodeChunks } from '../../../contract/common/charset.js';
import { TakebackError } from '../../../contract/errors.js';
import { excerpt } from '../../../contract/common/text.js';
import { type ChainLink, reachesItsHash, INCIDENT_FORMAT, NO_HASH, readLink } from './chain.js';
import type { EndRecord } from './records.js';

type Damage = 'changed' | 'removed' | 'reordered' | 'added' | 'cut-off' | 'other-head';

export type Verdict =
  { intact: true; head: string; end: EndRecord } | { intact: false; damage: Damage; line: number; message: string };

/** Longer than a line with four values of the largest size, and shorter than the longest string. */
const LONGEST_LINE = 500_000_000;
const START = /^\{"n":(\d+),"prev":"/;

/** The lines that are not blank, with their numbers. An encoding and a kind of line break are no part of the evidence. */
async function* linesOf(file: string): AsyncGenerator<[number, string]> {
  let [number, rest, afterReturn, first] = [0, '', false, true];
  try {
    for await (const text of decodeChunks(createReadStream(file))) {
      if (text === '') continue;
      if (first && !text.includes('"prev":"') && !text.includes('"hash":"')) throw notACopy(file);
      first = false;
      const parts = text.slice(afterReturn && text.startsWith('\n') ? 1 : 0).split(/\r\n|\r|\n/);
      afterReturn = text.endsWith('\r');
      parts[0] = rest + parts[0];
      rest = parts.pop() ?? '';
      for (const line of parts) if (++number && line.trim()) yield [number, line.trim()];
      if (rest.length > LONGEST_LINE) throw notACopy(file);
    }
  } catch (cause) {
    if (cause instanceof TakebackError) throw cause;
    const { code } = cause as NodeJS.ErrnoException;
    throw new TakebackError('usage', `${file} cannot be read (${code}). Check the path.`, { cause });
  }
  if (rest.trim()) yield [number + 1, rest.trim()];
}

function notACopy(file: string): TakebackError {
  return new TakebackError('usage', `${file} is not an incident copy. \`takeback audit --incident FILE\` writes one.`);
}

const broken = (damage: Damage, line: number, message: string): Verdict => ({ intact: false, damage, line, message });

/**
 * Checks an incident copy's chain, with no server, and names the first line at fault. Whoever can edit the file can
 * also hash it again: only a `head` that was kept elsewhere shows that it is the same copy.
 */
export async function verifyIncident(file: string, { head }: { head?: string } = {}): Promise<Verdict> {
  const expected = head?.trim().toLowerCase();
  if (expected !== undefined && !/^[0-9a-f]{64}$/.test(expected))
    throw new TakebackError(
      'usage',
      `head: expected the 64 hex digits that the export printed, got ${excerpt(head, 80)}.`,
    );

  const lines = linesOf(file);
  let last: ChainLink | undefined;
  let lastLine = 0;
  for await (const [line, text] of lines) {
    if (last?.record.type === 'end') return broken('added', line, `Line ${line} was added after the copy's end.`);
    const link = readLink(text);
    const next = (last?.n ?? 0) + 1;
    if (!link) {
      if (!reachesItsHash(text) && (await lines.next()).done)
        return broken('cut-off', line, `The copy is cut off in line ${line}.`);
      return broken('changed', line, `Line ${line} was changed or put in: it does not fit its hash.`);
    }
    if (link.n < next) return broken('added', line, `Line ${line} was added: its number, ${link.n}, has been used.`);
    if (link.n > next) {
      for await (const [later, other] of lines) {
        if (Number(START.exec(other)?.[1]) === next)
          return broken(
            'reordered',
            line,
            `The lines were reordered: what belongs at line ${line} is at line ${later}.`,
          );
      }
      return broken(
        'removed',
        line,
        `Line ${line} was removed: the one in its place has the number ${link.n}, not ${next}.`,
      );
    }
    if (link.prev !== (last?.hash ?? NO_HASH)) {
      const at = lastLine || line;
      return broken('changed', at, `Line ${at} was changed and hashed again, or line ${line} is from another copy.`);
    }
    if (!last) checkFormat(file, link);
    [last, lastLine] = [link, line];
  }

  if (last?.record.type !== 'end')
    return broken('cut-off', lastLine + 1, `The copy is cut off: line ${lastLine + 1} and any after it are missing.`);
  if (expected !== undefined && expected !== last.hash) {
    const message = `The chain holds, but its head is ${last.hash}: this is another copy, or one that was rewritten.`;
    return broken('other-head', lastLine, message);
  }
  return { intact: true, head: last.hash, end: last.record as unknown as EndRecord };
}

function checkFormat(file: string, { record }: ChainLink): void {
  if (record.type !== 'incident') throw notACopy(file);
  if (record.format !== INCIDENT_FORMAT)
    throw new TakebackError(
      'unknown-format',
      `${file} has format ${excerpt(record.format, 20)}. Upgrade takeback to verify it.`,
    );
}
