// A line diff of two texts of any length.
import type { Diff, DiffLine } from '../../contract/ledger/comparison.js';
import { REDACTED } from '../../contract/secrets/scrub.js';
import { align } from './align.js';

/** Lines are compared by `raw` and shown from `masked`, so a changed secret shows as a changed line. */
export interface MaskedText {
  raw: string;
  masked: string;
  /** For a piece of a larger text. */
  linesBefore?: number;
}

/** What a comparison may still show, in characters. Its answer has to fit one Temporal payload. */
export interface Budget {
  left: number;
}

interface Line extends Omit<DiffLine, 'sign'> {
  key: string;
}

const CONTEXT = 3;
export const MOST_LINES = 1000;
const LONG_LINE = 500;
/** What one line adds to the JSON, beside its text. */
const LINE_COST = 40;

/** Where a piece ends depends on the text just before, so one insertion does not shift all the later pieces. */
function piecesOf(line: string): string[] {
  if (line.length <= LONG_LINE) return [line];
  const pieces: string[] = [];
  let [start, hash] = [0, 0];
  for (let at = 0; at < line.length - 1; at++) {
    const code = line.charCodeAt(at);
    hash = ((hash << 2) + Math.imul(code, 0x9e3779b1)) | 0;
    const isFull = at - start >= LONG_LINE || (at - start >= 40 && hash >>> 26 === 0);
    const isHalfCharacter = code >= 0xd800 && code <= 0xdbff;
    if (!isFull || isHalfCharacter) continue;
    pieces.push(line.slice(start, at + 1));
    start = at + 1;
  }
  return [...pieces, line.slice(start)];
}

function split(text: string): string[] {
  const lines = text.split('\n');
  if (lines.at(-1) === '') lines.pop();
  return lines;
}

function linesOf(compared: string[], shown: string[], linesBefore = 0): Line[] {
  return shown.flatMap((line, index) => {
    const [raw = '', number] = [compared[index], linesBefore + index + 1];
    const pieces = piecesOf(line);
    // The mask may be cut in two, and then no piece holds all of it.
    const masked = raw === line ? -1 : Math.max(pieces.findIndex((piece) => piece.includes(REDACTED)), 0); // prettier-ignore
    return pieces.map((text, at) => ({ text, number, key: at === masked ? raw : text }));
  });
}

function signed(from: Line[], to: Line[]): DiffLine[] {
  let [head, tail] = [0, 0];
  const shortest = Math.min(from.length, to.length);
  while (head < shortest && from[head]?.key === to[head]?.key) head++;
  while (head + tail < shortest && from.at(-1 - tail)?.key === to.at(-1 - tail)?.key) tail++;
  const [old, fresh] = [from.slice(head, from.length - tail), to.slice(head, to.length - tail)];
  const changes = align(old, fresh);
  const as = (sign: DiffLine['sign'], lines: Line[]): DiffLine[] =>
    lines.map(({ text, number }) => ({ sign, text, number }));
  return [
    ...as(' ', to.slice(Math.max(head - CONTEXT, 0), head)),
    ...changes.flatMap(({ added, removed, value }) => as(added ? '+' : removed ? '-' : ' ', value)),
    ...as(' ', to.slice(to.length - tail, to.length - tail + CONTEXT)),
  ];
}

function hunksOf(lines: DiffLine[], budget: Budget): Diff {
  const hunks: DiffLine[][] = [];
  let [more, last] = [0, -2];
  // Each sign has its own share, so that a long removal does not crowd out what replaced it.
  const share = { lines: MOST_LINES / 2, characters: budget.left / 3 };
  const room = { '+': { ...share }, '-': { ...share }, ' ': { ...share } };
  const isChange = (at: number): boolean => (lines[at]?.sign ?? ' ') !== ' ';
  for (const [at, line] of lines.entries()) {
    let isNear = false;
    for (let near = at - CONTEXT; near <= at + CONTEXT && !isNear; near++) isNear = isChange(near);
    if (!isNear) continue;
    const mine = room[line.sign];
    const cost = mine.lines > 0 ? Buffer.byteLength(JSON.stringify(line.text)) + LINE_COST : Infinity;
    if (cost > mine.characters || (more > 0 && line.sign === ' ')) {
      mine.lines = 0;
      if (line.sign !== ' ') more++;
      continue;
    }
    mine.lines--;
    mine.characters -= cost;
    budget.left -= cost;
    if (at !== last + 1) hunks.push([]);
    hunks.at(-1)?.push(line);
    last = at;
  }
  return { hunks, ...(more > 0 && { more }) };
}

/** Two texts that are cut short end at different lines, which is no change. A long run there is one. */
function withoutRaggedEnd(lines: DiffLine[], total: number): DiffLine[] {
  const end = lines.findLastIndex(({ sign }) => sign === ' ') + 1;
  return lines.length - end < total / 2 ? lines.slice(0, end) : lines;
}

export function diffTexts(from: MaskedText, to: MaskedText, budget: Budget, isCut = false): Diff {
  const unixEnds = (text: string): string => text.replaceAll('\r\n', '\n');
  const sides = [from, to].map(({ raw, masked, linesBefore }) => {
    const compared = split(unixEnds(raw));
    return { compared, linesBefore, shown: masked === raw ? compared : split(unixEnds(masked)) };
  });
  const isAligned = sides.every(({ compared, shown }) => compared.length === shown.length);
  const [old = [], fresh = []] = sides.map(({ compared, shown, linesBefore }) =>
    linesOf(isAligned ? compared : shown, shown, linesBefore),
  );
  const lines = signed(old, fresh);
  const diff = hunksOf(isCut ? withoutRaggedEnd(lines, old.length + fresh.length) : lines, budget);
  const both = from.raw !== '' && to.raw !== '';
  const notes = [
    !isAligned && 'Secrets are masked, so a change to one may not show.',
    both && from.raw.includes('\r\n') !== to.raw.includes('\r\n') && 'The line endings differ.',
    both &&
      !isCut &&
      from.raw.endsWith('\n') !== to.raw.endsWith('\n') &&
      'Only one of the two ends with a line break.',
  ].filter(Boolean);
  return { ...diff, ...(notes.length > 0 && { note: notes.join(' ') }) };
}
