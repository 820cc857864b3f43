// Turns the three versions of a state into diffs that a person can read.
import { isUtf8 } from 'node:buffer';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { decodeChunks, decodeText } from '../../contract/common/charset.js';
import { canonical, type Json } from '../../contract/common/json.js';
import { clip, fewOf, plural } from '../../contract/common/text.js';
import {
  type ComparedPart,
  type Comparison,
  type Diff,
  NOT_AVAILABLE,
  NOT_KNOWN,
  type StatePart,
  type StateParts,
  type Version,
} from '../../contract/ledger/comparison.js';
import { formatBytes } from '../../contract/limits.js';
import { COMPARE_WAIT } from '../../contract/protocol/compare.js';
import { type BlobReader, splitContent, withoutBytes } from './content.js';
import { diffOutlines, type Outline, outlineOf, OutOfTime } from './large.js';
import { type Budget, diffTexts, type MaskedText } from './lines.js';
import { maskSettings } from './mask-text.js';

/** A larger version is streamed. */
const MOST_HELD_BYTES = 16 * 1024 * 1024;
const MOST_PARTS = 50;
const MOST_NAMED = 500;
/** Each kind of diff has its own room, so that the agent's change never crowds out someone else's. */
const MOST_CHARACTERS = { since: 300_000, undo: 200_000, byAgent: 150_000 };
const TIME_TO_READ = COMPARE_WAIT.total - 7000;
const PIECE_BYTES = 65_536;
// eslint-disable-next-line no-control-regex
const BINARY = /[\0-\x08\x0e-\x1a\ufffd]/;

export interface Comparing extends BlobReader {
  /** Masks the secret fields of a snapshot, and the secret values in it. */
  maskState: (state: Json) => Json;
  maskText: (text: string) => string;
  /** Whether the tool names secret fields. They are found only in JSON that is read whole. */
  hasSecretFields?: boolean;
}

type Reading = Comparing & { deadline: number };
type Budgets = Record<keyof typeof MOST_CHARACTERS, Budget>;

/** A version that has been read. With no `text` or `outline`, `about` says why. */
interface Loaded {
  id: string;
  about: string;
  text?: MaskedText;
  outline?: Outline;
}

function idOf(version: Version): string {
  if (version.kind === 'json') return canonical(version.value);
  if (version.kind === 'bytes') return `${version.content.$blob} ${version.mode}`;
  return version.kind === 'other' ? `${version.about} ${version.id}` : version.kind;
}

function textIn(bytes: Buffer): string | undefined {
  const isUnicode = isUtf8(bytes) && !bytes.includes(0);
  const text = isUnicode ? bytes.toString() : decodeText(bytes).text;
  return !isUnicode && BINARY.test(text) ? undefined : text;
}

function maskAt({ maskState }: Comparing, value: Json, at: string[] = []): Json {
  const masked = maskState(at.reduceRight((inner, key): Json => ({ [key]: inner }), value));
  return at.reduce((outer, key) => (outer as Record<string, Json>)[key] ?? outer, masked);
}

async function* piecesOf({ open, read }: Extract<Version, { kind: 'bytes' }>): AsyncGenerator<Buffer> {
  for await (const bytes of open?.() ?? [await read()])
    for (let at = 0; at < bytes.length; at += PIECE_BYTES)
      yield await yieldToEventLoop(bytes.subarray(at, at + PIECE_BYTES));
}

/** The outline of a text, or why there is none. */
async function outlineOrWhy(version: Extract<Version, { kind: 'bytes' }>, reading: Reading): Promise<Outline | string> {
  const open = (): AsyncIterable<string> => decodeChunks(piecesOf(version));
  try {
    for await (const start of open()) {
      if (BINARY.test(start)) return 'binary';
      if (reading.hasSecretFields && /^\s*[[{]/.test(start)) return 'too large to mask its secret fields';
      break;
    }
    return await outlineOf(open, reading.deadline);
  } catch (error) {
    return error instanceof OutOfTime ? 'too large to read in time' : NOT_AVAILABLE;
  }
}

async function load(version: Version, part: StatePart, comparing: Reading): Promise<Loaded> {
  const id = idOf(version);
  switch (version.kind) {
    case 'unknown':
      return { id, about: NOT_KNOWN };
    case 'absent':
      return { id, about: 'does not exist', text: { raw: '', masked: '' } };
    case 'other':
      return { id, about: clip(comparing.maskText(version.about), 200) };
    case 'json': {
      const sorted = JSON.parse(id) as Json;
      const layOut = (value: Json): string => JSON.stringify(value, withoutBytes, 2);
      const text = { raw: layOut(sorted), masked: maskSettings(layOut(maskAt(comparing, sorted, part.at))) };
      return { id, about: `JSON, ${formatBytes(Buffer.byteLength(id))}`, text };
    }
    case 'bytes': {
      const modes = new Set([part.before, part.left, part.now].flatMap((each) => ('mode' in each ? [each.mode] : [])));
      const size = formatBytes(version.content.bytes) + (modes.size > 1 ? `, mode ${version.mode?.toString(8)}` : '');
      if (version.content.bytes > MOST_HELD_BYTES) {
        const outline = await outlineOrWhy(version, comparing);
        if (typeof outline === 'string') return { id, about: `${outline}, ${size}` };
        return { id, about: `${plural(outline.lines, 'line')}, ${size}`, outline };
      }
      const bytes = await version.read().catch(() => undefined);
      if (!bytes) return { id, about: `${NOT_AVAILABLE}, ${size}` };
      const raw = textIn(bytes);
      if (raw === undefined) return { id, about: `binary, ${size}` };
      const lines = raw.split('\n').length - (raw === '' || raw.endsWith('\n') ? 1 : 0);
      const masked = comparing.maskText(maskSettings(raw));
      return { id, about: `${plural(lines, 'line')}, ${size}`, text: { raw, masked } };
    }
  }
}

async function linesBetween(from: Loaded, to: Loaded, budget: Budget, reading: Reading): Promise<Diff | undefined> {
  if (from.text && to.text) return diffTexts(from.text, to.text, budget);
  if (![from, to].every(({ text, outline }) => text ?? outline)) return undefined;
  const outlined = async ({ text, outline }: Loaded): Promise<Outline> =>
    outline ?? outlineOf(() => [text?.raw ?? ''], Infinity);
  const mask = (text: string): string => reading.maskText(maskSettings(text));
  return diffOutlines([await outlined(from), await outlined(to)], mask, budget, reading.deadline);
}

async function diffOf(from: Loaded, to: Loaded, budget: Budget, reading: Reading): Promise<Diff> {
  if (from.id === to.id) return { hunks: [], note: 'No change.' };
  const note = `From: ${from.about}. To: ${to.about}.`;
  const diff = await linesBetween(from, to, budget, reading);
  if (!diff) return { hunks: [], note: `No lines to compare. ${note}` };
  return diff.hunks.length > 0 || diff.more ? diff : { ...diff, note: diff.note ?? `The lines are the same. ${note}` };
}

/** It takes at most an equal share of each budget, which `sharing` parts have still to draw on. */
async function comparePart(
  part: StatePart,
  reading: Reading,
  budgets: Budgets,
  sharing: number,
): Promise<ComparedPart> {
  // A large part takes a while, and the worker has heartbeats to send meanwhile.
  const inTurn = async <T>(task: () => T): Promise<Awaited<T>> => (await yieldToEventLoop(), await task());
  const left = await inTurn(() => load(part.left, part, reading));
  const now = await inTurn(() => load(part.now, part, reading));
  async function diff(from: Loaded, to: Loaded, budget: Budget): Promise<Diff> {
    const share = { left: budget.left / sharing };
    budget.left -= share.left;
    const made = await inTurn(() => diffOf(from, to, share, reading));
    budget.left += share.left;
    return made;
  }
  // Someone else's change comes first, in case time runs out.
  const since = await diff(left, now, budgets.since);
  const before = await inTurn(() => load(part.before, part, reading));
  return {
    name: clip(reading.maskText(part.name), 300),
    versions: { before: before.about, left: left.about, now: now.about },
    since,
    undo: await diff(now, before, budgets.undo),
    byAgent: await diff(before, left, budgets.byAgent),
  };
}

/** With no diff to show, a person would take these parts to hold the call's effect still. */
function notesOnTheRest(parts: StatePart[]): string[] {
  const unread = parts.filter(({ now }) => now.kind === 'unknown');
  const asBefore = parts.filter((part) => !unread.includes(part) && idOf(part.now) !== idOf(part.left));
  const note = (text: string, some: StatePart[]): string[] =>
    some.length > 0 ? [`${text}: ${fewOf(some.map(({ name }) => name))}.`] : [];
  return [...note('Now as it was before the call', asBefore), ...note('Cannot be read now', unread)];
}

/** Leaves out each part that is as the call left it, or as it was before. An undo takes nothing from anyone there. */
export async function compareParts(
  { parts: given, notes: own = [] }: StateParts,
  comparing: Comparing,
): Promise<Pick<Comparison, 'parts' | 'more' | 'notes'>> {
  const isChanged = ({ before, left, now }: StatePart): boolean => ![before, left].map(idOf).includes(idOf(now));
  const changed = given
    .filter(isChanged)
    .flatMap((part) => splitContent(part, (value, at) => maskAt(comparing, value, at), comparing))
    .filter(({ left, now }) => idOf(left) !== idOf(now));
  const notes = given.some(isChanged) ? own : [...own, ...notesOnTheRest(given)];
  const reading = { ...comparing, deadline: performance.now() + TIME_TO_READ };
  const { since, undo, byAgent } = MOST_CHARACTERS;
  const budgets = { since: { left: since }, undo: { left: undo }, byAgent: { left: byAgent } };
  const [compared, rest] = [changed.slice(0, MOST_PARTS), changed.slice(MOST_PARTS, MOST_PARTS + MOST_NAMED)];
  const parts: ComparedPart[] = [];
  for (const part of compared) parts.push(await comparePart(part, reading, budgets, compared.length - parts.length));
  const shown = notes.slice(0, MOST_PARTS).map((note) => clip(comparing.maskText(note), 500));
  const more = changed.length - parts.length + notes.length - shown.length;
  const names = rest.map(({ name }) => clip(comparing.maskText(name), 100));
  if (names.length > 0) shown.push(`Also changed, with no diff here: ${names.join(', ')}.`);
  return { parts, more, notes: shown };
}
