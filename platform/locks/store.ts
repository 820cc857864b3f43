// What locks need from the server. Every worker sees the same logs.
import type { Change, Table } from './table.js';

/** A log is kept in segments of this many milliseconds, each of which starts with the table so far. */
export const SEGMENT_LENGTH = 20_000;

/** A lock table, as far as its log has been read. */
export interface LockView {
  table: Table;
  /** The server's time at the latest change. */
  now: number;
  /** Where to read on. Absent at the start, and at the end of a segment. */
  cursor?: unknown;
}

export const EMPTY_VIEW: LockView = { table: [], now: 0 };

/** The changes to one lock table, in one order for all workers. */
export interface LockLog {
  /** Resolves to `first` only if the table was empty before this change. */
  append(change: Change): Promise<'first' | 'added'>;
  /** Applies the changes that follow `from`, and waits if there are none yet. */
  read(from: LockView, signal: AbortSignal): Promise<LockView>;
}

export interface LockStore {
  log(name: string): LockLog;
}
