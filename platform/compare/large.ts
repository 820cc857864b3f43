// A line diff of texts that are too large to hold. One read notes a hash for each block of a text.
// A second read takes only the blocks that differ, with one block on each side so that a mask sees all of a secret.
import { hash } from 'node:crypto';
import type { Diff } from '../../contract/ledger/comparison.js';
import { align } from './align.js';
import { type Budget, diffTexts, MOST_LINES } from './lines.js';

export interface Outline {
  open: () => AsyncIterable<string> | Iterable<string>;
  /** `line` is how many line breaks come before the block. */
  blocks: { key: string; line: number; length: number }[];
  lines: number;
}

/** In characters. The least is more than the longest private key that is masked. */
const BLOCK = { least: 24_000, most: 256_000, toLineEnd: 4000 };
const MOST_HELD = 2_000_000;

export class OutOfTime extends Error {}

/** Where a block ends depends on the text just before, so one insertion does not shift all the later blocks. */
function blockEnd(text: string, start: number): number {
  const last = Math.min(start + BLOCK.most, text.length);
  let at = start + BLOCK.least;
  for (let rolling = 0; at < last; at++) {
    rolling = ((rolling << 1) + Math.imul(text.charCodeAt(at), 0x9e3779b1)) | 0;
    if (Math.imul(rolling, 0x85ebca6b) >>> 17 === 1) break;
  }
  const toLineEnd = text.slice(at, at + BLOCK.toLineEnd).indexOf('\n');
  const isHalfCharacter = (text.codePointAt(at - 1) ?? 0) > 0xffff;
  return Math.min(at + (toLineEnd >= 0 ? toLineEnd + 1 : Number(isHalfCharacter)), text.length);
}

async function* blocksOf(open: Outline['open'], deadline: number): AsyncGenerator<string, undefined> {
  let [held, start] = ['', 0];
  function* cut(keep: number): Generator<string> {
    while (held.length - start > keep) yield held.slice(start, (start = blockEnd(held, start)));
    [held, start] = [held.slice(start), 0];
  }
  for await (const piece of open()) {
    if (performance.now() > deadline) throw new OutOfTime();
    held += piece;
    if (held.length > MOST_HELD) yield* cut(BLOCK.most + BLOCK.toLineEnd);
  }
  yield* cut(0);
}

export async function outlineOf(open: Outline['open'], deadline: number): Promise<Outline> {
  const blocks: Outline['blocks'] = [];
  let [line, isEnded] = [0, true];
  for await (const block of blocksOf(open, deadline)) {
    blocks.push({ key: hash('sha256', block, 'base64'), line, length: block.length });
    for (let at = -1; (at = block.indexOf('\n', at + 1)) >= 0;) line++;
    isEnded = block.endsWith('\n');
  }
  return { open, blocks, lines: line + Number(!isEnded) };
}

type Span = [start: number, end: number];

/** The blocks that differ, in each text. Two places that would share a neighbour are one. */
function placesOf(from: Outline, to: Outline): [Span, Span][] {
  const places: [Span, Span][] = [];
  let [old, fresh] = [0, 0];
  for (const { added, removed, value } of align(from.blocks, to.blocks)) {
    const here: [Span, Span] = [[old, old], [fresh, fresh]]; // prettier-ignore
    if (!added) old += value.length;
    if (!removed) fresh += value.length;
    if (!added && !removed) continue;
    if (here[0][0] - (places.at(-1)?.[0][1] ?? -2) >= 2) places.push(here);
    const place = places.at(-1) as [Span, Span];
    [place[0][1], place[1][1]] = [old, fresh];
  }
  return places;
}

/** Reads a text forwards, one span after another. */
class Reader {
  readonly #blocks: Outline['blocks'];
  readonly #texts: AsyncGenerator<string, undefined>;
  #next = 0;

  constructor({ open, blocks }: Outline, deadline: number) {
    [this.#blocks, this.#texts] = [blocks, blocksOf(open, deadline)];
  }

  isTooLong([start, end]: Span): boolean {
    return this.#blocks.slice(start, end).reduce((sum, { length }) => sum + length, 0) > MOST_HELD;
  }

  async read([start, end]: Span, isCut: boolean): Promise<{ raw: string; linesBefore: number }> {
    const [first, last] = [Math.max(start - 1, 0), Math.min(isCut ? end : end + 1, this.#blocks.length)];
    let raw = '';
    for (; this.#next < last && !(isCut && raw.length > MOST_HELD); this.#next++) {
      const { value = '' } = await this.#texts.next();
      if (this.#next < first) continue;
      if (hash('sha256', value, 'base64') !== this.#blocks[this.#next]?.key) throw new Error('it has changed');
      raw += value;
    }
    return { raw, linesBefore: this.#blocks[first]?.line ?? 0 };
  }

  async close(): Promise<void> {
    await this.#texts.return(undefined);
  }
}

export async function diffOutlines(
  [from, to]: [Outline, Outline],
  mask: (text: string) => string,
  budget: Budget,
  deadline: number,
): Promise<Diff> {
  const readers = [new Reader(from, deadline), new Reader(to, deadline)] as const;
  const [hunks, notes] = [[] as Diff['hunks'], new Set<string>()];
  const linesIn = ([start, end]: Span): string =>
    `${(to.blocks[start]?.line ?? to.lines - 1) + 1} to ${to.blocks[end]?.line ?? to.lines}`;
  const leftOut: Span[] = [];
  let [more, isFull] = [0, false];
  for (const [old, fresh] of placesOf(from, to)) {
    const isCut = readers[0].isTooLong(old) || readers[1].isTooLong(fresh);
    const texts = isFull
      ? undefined
      : await Promise.all([readers[0].read(old, isCut), readers[1].read(fresh, isCut)]).catch(() => undefined);
    if (!texts || isCut) leftOut.push(fresh);
    if (!texts) {
      isFull = true;
      continue;
    }
    const [older, newer] = texts;
    const diff = diffTexts({ ...older, masked: mask(older.raw) }, { ...newer, masked: mask(newer.raw) }, budget, isCut);
    hunks.push(...diff.hunks);
    if (diff.note) notes.add(diff.note);
    more += diff.more ?? 0;
    isFull = hunks.flat().length >= 2 * MOST_LINES || (more > 0 && diff.hunks.length === 0);
  }
  await Promise.all(readers.map((reader) => reader.close()));
  // The last range stands for all the rest.
  const ranges = leftOut
    .slice(0, 10)
    .map(([start, end], at) => linesIn([start, at < 9 ? end : (leftOut.at(-1)?.[1] ?? end)]));
  if (ranges.length > 0) notes.add(`Not all changes are shown or counted in lines ${ranges.join(', ')}.`);
  return { hunks, ...(more > 0 && { more }), ...(notes.size > 0 && { note: [...notes].join(' ') }) };
}
