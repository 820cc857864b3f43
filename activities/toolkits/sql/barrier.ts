// One row for each call, committed with its write: it makes a duplicate do nothing, and holds what the undo needs.
import type { JsonObject } from '../../../contract/json.js';
import { query, type Row, type Sql, texts } from './database.js';
import { BARRIER_TABLE } from './options.js';
import type { Session } from './session.js';
import type { State } from './state.js';

/** A row that a call changed. An update holds the key and the changed columns alone. */
export interface Change {
  table: string;
  before: Row | null;
  after: Row | null;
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
const SWEEP = 100;

export function* readBarrier({ dialect }: Session, key: string): Sql<Barrier | undefined> {
  if (!(yield* dialect.exists(BARRIER_TABLE))) return undefined;
  const [row] = yield* texts<[string]>(`SELECT record FROM ${BARRIER_TABLE} WHERE call_key = $1`, [key]);
  return row && (JSON.parse(row[0]) as Barrier);
}

/** Reads it once no other transaction is at work on the key, and keeps them out until this one ends. */
export function* holdBarrier(session: Session, key: string): Sql<Barrier | undefined> {
  yield* session.dialect.hold(key);
  return yield* readBarrier(session, key);
}

export function* writeBarrier(session: Session, key: string, barrier: Barrier, notAfter: Date): Sql<void> {
  const { dialect, settings } = session;
  yield* createTable(session);
  yield* dialect.protectBarrier();
  yield* query(
    `INSERT INTO ${BARRIER_TABLE} (call_key, record, expires_at) VALUES ($1, $2, $3)
      ON CONFLICT (call_key) DO UPDATE SET record = excluded.record, expires_at = excluded.expires_at`,
    [key, JSON.stringify(barrier), new Date(notAfter.getTime() + settings.keepFor).toISOString()],
  );
  yield* query(
    `DELETE FROM ${BARRIER_TABLE} WHERE call_key IN
      (SELECT call_key FROM ${BARRIER_TABLE} WHERE expires_at < $1 LIMIT ${SWEEP} ${dialect.skipLocked})`,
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
