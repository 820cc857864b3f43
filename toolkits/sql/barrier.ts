// One row for each call, committed with its write: it makes a duplicate do nothing, and holds what the undo needs.
import type { JsonObject } from '../../contract/common/json.js';
import type { Filters } from './enforce-filters.js';
import { query, type Row, type Sql, type Table, texts } from './database.js';
import { BARRIER_TABLE } from './options.js';
import { BATCH, identify, type Session, Values } from './session.js';
import { digestOf, type State } from './state.js';

/** A row that a call changed. An update holds the key and the changed columns alone. */
export interface Change {
  table: string;
  before: Row | null;
  after: Row | null;
  /** The old values of the other columns, which harmless triggers changed. */
  stamps?: Row;
  /** In a table with such triggers, the digest of the whole row as an update left it. */
  left?: string;
}

export interface Receipt {
  /** The table that the call named. */
  table: string;
  result: JsonObject;
  before: State;
  after: State;
  /** Parents first. Empty for an irreversible call. */
  changes: Change[];
  zone: string;
  /** The undo stays within the rows that the call was confined to. */
  filters?: Filters;
}

export interface Restored {
  residue?: string;
  /** The rows that someone else had put back. */
  alreadyBack?: string[];
}

export interface Overwritten {
  table: string;
  row: Row;
}

interface Barrier {
  /** Absent if the undo came first. */
  receipt?: Receipt;
  /** `key` is that of the undo. */
  undone?: Restored & { key?: string };
  /** The values of others that a forced undo wrote over. Only a person reads these. */
  overwritten?: Overwritten[];
}

/** Expired rows that one write clears away. */
const EXPIRED_PER_WRITE = 100;

export function* readBarrier({ dialect }: Session, key: string): Sql<Barrier | undefined> {
  if (!(yield* dialect.exists(BARRIER_TABLE))) return undefined;
  const [row] = yield* texts<[string]>(`SELECT record FROM ${BARRIER_TABLE} WHERE call_key = $1`, [key]);
  return row && (JSON.parse(row[0]) as Barrier);
}

/** Reads it after locking the key against other transactions, until this one ends. */
export function* holdBarrier(session: Session, key: string): Sql<Barrier | undefined> {
  yield* session.dialect.hold(key);
  return yield* readBarrier(session, key);
}

/** Stores the values that triggers wrote during an undo and that it could not restore, so they cause no later conflict. */
export function* writeLeftovers(
  session: Session,
  table: Table,
  rows: { key: Row; holds: Row }[],
  notAfter: Date,
): Sql<void> {
  const records = rows.map(({ key, holds }): [string, Row] => [leftoverKey(table, key), holds]);
  yield* writeRecords(session, records, notAfter);
}

export function* readLeftovers({ dialect }: Session, table: Table, rows: Row[]): Sql<Row[]> {
  // A trial of an undo can come before the first write.
  if (!(yield* dialect.exists(BARRIER_TABLE))) return [];
  const keys = rows.map((row) => leftoverKey(table, row));
  const found = new Map<string, string>();
  for (let start = 0; start < keys.length; start += BATCH) {
    const values = new Values();
    const places = keys.slice(start, start + BATCH).map((key) => values.add(key));
    const text = `SELECT call_key, record FROM ${BARRIER_TABLE} WHERE call_key IN (${places.join(', ')})`;
    for (const [key, record] of yield* texts<[string, string]>(text, values.cells)) found.set(key, record);
  }
  return keys.map((key) => JSON.parse(found.get(key) ?? '{}') as Row);
}

// No call's key has a colon.
const leftoverKey = (table: Table, row: Row): string => `stamps:${digestOf(identify(table, row))}`;

export function* writeBarrier(session: Session, key: string, barrier: Barrier, notAfter: Date): Sql<void> {
  yield* writeRecords(session, [[key, barrier]], notAfter);
}

function* writeRecords(session: Session, records: [string, Barrier | Row][], notAfter: Date): Sql<void> {
  const { dialect, settings } = session;
  yield* createTable(session);
  yield* dialect.protectBarrier();
  for (const [key, record] of records) {
    yield* query(
      `INSERT INTO ${BARRIER_TABLE} (call_key, record, expires_at) VALUES ($1, $2, $3)
      ON CONFLICT (call_key) DO UPDATE SET record = excluded.record, expires_at = excluded.expires_at`,
      [key, JSON.stringify(record), new Date(notAfter.getTime() + settings.keepFor).toISOString()],
    );
  }
  yield* query(
    `DELETE FROM ${BARRIER_TABLE} WHERE call_key IN
      (SELECT call_key FROM ${BARRIER_TABLE} WHERE expires_at < $1 LIMIT ${EXPIRED_PER_WRITE} ${dialect.skipLocked})`,
    [new Date().toISOString()],
  );
}

/** It looks first, since even IF NOT EXISTS needs the right to create. */
function* createTable({ dialect }: Session): Sql<void> {
  if (yield* dialect.exists(BARRIER_TABLE)) return;
  yield* dialect.hold(BARRIER_TABLE);
  if (yield* dialect.exists(BARRIER_TABLE)) return;
  yield* query(
    `CREATE TABLE ${BARRIER_TABLE}
      (call_key text PRIMARY KEY, record text NOT NULL, expires_at ${dialect.timeType} NOT NULL)`,
  );
  yield* query(`CREATE INDEX ${BARRIER_TABLE}_expiry ON ${BARRIER_TABLE} (expires_at)`);
}
