// Turns the three versions of a state into diffs that a person can read.
import { isUtf8 } from 'node:buffer';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { BlobRef } from '../../contract/blobs.js';
import { decodeText } from '../../contract/common/charset.js';
import { canonical, type Json } from '../../contract/common/json.js';
import { clip, fewOf, plural } from '../../contract/common/text.js';
import {
  type ComparedPart,
  type Comparison,
  type Diff,
  NOT_KNOWN,
  type StatePart,
  type StateParts,
  type Version,
} from '../../contract/ledger/comparison.js';
import { formatBytes } from '../../contract/limits.js';
import { splitContent, withoutBytes } from './content.js';
import { type Budget, diffTexts, type MaskedText } from './lines.js';
import { maskSettings } from './mask-text.js';

/** The most of one version that is held in memory. */
export const MAX_COMPARED_BYTES = 16 * 1024 * 1024;
const MOST_PARTS = 50;
const MOST_CHARACTERS = 600_000;

export interface Comparing {
  /** Masks the secret fields of a snapshot, and the secret values in it. */
  maskState: (state: Json) => Json;
  maskText: (text: string) => string;
  readBlob: (ref: BlobRef) => Promise<Buffer>;
}

/** A version that has been read. With no `text`, `about` says why. */
interface Loaded {
  id: string;
  about: string;
  text?: MaskedText;
}

function idOf(version: Version): string {
  if (version.kind === 'json') return canonical(version.value);
  if (version.kind === 'bytes') return `${version.content.$blob} ${version.mode}`;
  return version.kind === 'other' ? `${version.about} ${version.id}` : version.kind;
}

function textIn(bytes: Buffer): string | undefined {
  const isUnicode = isUtf8(bytes) && !bytes.includes(0);
  const text = isUnicode ? bytes.toString() : decodeText(bytes).text;
  // eslint-disable-next-line no-control-regex
  return !isUnicode && /[\0-\x08\x0e-\x1a\ufffd]/.test(text) ? undefined : text;
}

function maskAt({ maskState }: Comparing, value: Json, at: string[] = []): Json {
  const masked = maskState(at.reduceRight((inner, key): Json => ({ [key]: inner }), value));
  return at.reduce((outer, key) => (outer as Record<string, Json>)[key] ?? outer, masked);
}

async function load(version: Version, part: StatePart, comparing: Comparing): Promise<Loaded> {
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
      if (version.content.bytes > MAX_COMPARED_BYTES) return { id, about: `too large to compare, ${size}` };
      const bytes = await version.read().catch(() => undefined);
      if (!bytes) return { id, about: `content not available, ${size}` };
      const raw = textIn(bytes);
      if (raw === undefined) return { id, about: `binary, ${size}` };
      const lines = raw.split('\n').length - (raw === '' || raw.endsWith('\n') ? 1 : 0);
      const masked = comparing.maskText(maskSettings(raw));
      return { id, about: `${plural(lines, 'line')}, ${size}`, text: { raw, masked } };
    }
  }
}

function diffOf(from: Loaded, to: Loaded, budget: Budget): Diff {
  if (from.id === to.id) return { hunks: [], note: 'No change.' };
  const note = `From: ${from.about}. To: ${to.about}.`;
  if (!from.text || !to.text) return { hunks: [], note: `No lines to compare. ${note}` };
  const diff = diffTexts(from.text, to.text, budget);
  return diff.hunks.length > 0 || diff.more ? diff : { ...diff, note: diff.note ?? `The lines are the same. ${note}` };
}

async function comparePart(part: StatePart, comparing: Comparing, budget: Budget): Promise<ComparedPart> {
  // A large part takes a while, and the worker has heartbeats to send meanwhile.
  const inTurn = async <T>(task: () => T): Promise<Awaited<T>> => (await yieldToEventLoop(), await task());
  const before = await inTurn(() => load(part.before, part, comparing));
  const left = await inTurn(() => load(part.left, part, comparing));
  const now = await inTurn(() => load(part.now, part, comparing));
  return {
    name: clip(comparing.maskText(part.name), 300),
    versions: { before: before.about, left: left.about, now: now.about },
    since: await inTurn(() => diffOf(left, now, budget)),
    undo: await inTurn(() => diffOf(now, before, budget)),
    byAgent: await inTurn(() => diffOf(before, left, budget)),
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
    .flatMap((part) => splitContent(part, (value, at) => maskAt(comparing, value, at), comparing.readBlob))
    .filter(({ left, now }) => idOf(left) !== idOf(now));
  const notes = given.some(isChanged) ? own : [...own, ...notesOnTheRest(given)];
  const budget = { left: MOST_CHARACTERS };
  const parts: ComparedPart[] = [];
  for (const part of changed.slice(0, MOST_PARTS)) parts.push(await comparePart(part, comparing, budget));
  const shown = notes.slice(0, MOST_PARTS).map((note) => clip(comparing.maskText(note), 500));
  return { parts, more: changed.length - parts.length + notes.length - shown.length, notes: shown };
}
