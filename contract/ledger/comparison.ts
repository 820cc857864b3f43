// A stuck step's state in three versions: before the call, as the call left it, and now. Nothing here is stored in a ledger.
import type { BlobRef } from '../blobs.js';
import type { Json } from '../common/json.js';
import type { Stuck } from './stuck.js';
import type { Time } from './track.js';

export interface DiffLine {
  sign: '+' | '-' | ' ';
  /** With secrets masked. A very long line comes in several pieces, which have the same `number`. */
  text: string;
  /** In the older version for a `-` line, and otherwise in the newer one. */
  number: number;
}

export interface Diff {
  /** Each run of changed lines, with a few unchanged ones around it. */
  hunks: DiffLine[][];
  /** How many more changed lines there are. */
  more?: number;
  /** What the lines do not show, or why there are none. */
  note?: string;
}

/** In `versions`: nobody saw this version, as when a person said that the call happened. */
export const NOT_KNOWN = 'not known';

/** How `versions` begins for content that was not kept. */
export const NOT_AVAILABLE = 'content not available';

/** Whether only the `undo` diff can show someone else's change, because what the call left cannot be read. */
export const lacksLeft = ({ versions: { left } }: ComparedPart): boolean =>
  left === NOT_KNOWN || left.startsWith(NOT_AVAILABLE);

/** What a comparison with no parts and no notes means. */
export const NO_OTHER_CHANGE =
  "takeback can read no change of someone else's: each part is as the call left it, or as it was before the call.";

/** One file, row or value. */
export interface ComparedPart {
  name: string;
  /** A few words on each version, such as "12 lines", "binary, 2 KB" or "does not exist". */
  versions: { before: string; left: string; now: string };
  /** From before the call to what the call left. */
  byAgent: Diff;
  /** From what the call left to now: someone else's change. */
  since: Diff;
  /** From now to before the call: what a forced undo would change. */
  undo: Diff;
}

export interface Comparison {
  step: string;
  /** When the state that is shown as "now" was read. */
  readAt?: Time;
  /** Set if no worker has just read the state, and says why. Any parts are then as the saga last found them. */
  notRead?: string;
  /** Names the state that was read. An undo with `force` and this `seen` overwrites that state and no other. */
  seen?: string;
  /** The parts that are neither as the call left them, nor as they were before it. */
  parts: ComparedPart[];
  /** How many more such parts there are. */
  more: number;
  /** Changes that have no diff, such as a git branch that has moved. */
  notes: string[];
}

/** Whether someone has to judge the step's state in order to repair it. */
export const needsComparison = ({ cause, found, step }: Stuck): boolean =>
  step !== undefined && (cause === 'conflict' || found !== undefined);

/** One version of a part, as a tool gives it. */
export type Version =
  | { kind: 'json'; value: Json }
  /** `read` rejects if the content was not kept. `open` streams content that is not in memory already. */
  | { kind: 'bytes'; content: BlobRef; mode?: number; read: () => Promise<Buffer>; open?: () => AsyncIterable<Buffer> }
  /** Two with the same `about` and `id` are equal. */
  | { kind: 'other'; about: string; id?: string }
  | { kind: 'absent' }
  | { kind: 'unknown' };

export interface StatePart {
  name: string;
  /** The fields of the snapshot that lead to this JSON. A name in a tool's `secrets` may include them. */
  at?: string[];
  before: Version;
  left: Version;
  now: Version;
}

export interface StateParts {
  parts: StatePart[];
  notes?: string[];
}

/** `undefined` is a state that is not known, and `null` one that does not exist. */
export function jsonVersion(value: unknown): Version {
  if (value === undefined) return { kind: 'unknown' };
  return value === null ? { kind: 'absent' } : { kind: 'json', value: value as Json };
}

/** One part that is JSON in each version. */
export function jsonPart(name: string, [before, left, now]: unknown[], at?: string[]): StatePart {
  return { name, at, before: jsonVersion(before), left: jsonVersion(left), now: jsonVersion(now) };
}
