// Transactions on SQLite, and what each failure says about them.
import { resolve } from 'node:path';
import type Driver from 'better-sqlite3';
import { messageOf, Refused, Unavailable } from '../../../contract/errors.js';
import type { Deadline } from '../../shared/deadline.js';
import { type Answer, type Cell, type Database, endOf, type Mode, type Sql, type Statement } from '../database.js';
import { checkTime, lazily, loadDriver, refusalOf } from '../driver.js';
import { sqliteDialect } from './dialect.js';

/** A `Database` of the `better-sqlite3` package. */
export interface SqliteDatabase {
  prepare(source: string): unknown;
  readonly inTransaction: boolean;
}

/** Waiting for a lock blocks the event loop, so it is short, and the engine's retries do the rest. */
const BUSY_TIMEOUT = 500;

export function openSqlite(source: string | SqliteDatabase): Database {
  const given = typeof source === 'string' ? resolve(source) : source;
  const open = lazily(async (): Promise<Driver.Database> => {
    if (typeof given !== 'string') return given as Driver.Database;
    const Connection = await loadDriver('better-sqlite3', () => import('better-sqlite3'), 'better-sqlite3@12');
    try {
      const connection = new Connection(given, { fileMustExist: true, timeout: BUSY_TIMEOUT });
      connection.pragma('foreign_keys = ON');
      return connection;
    } catch (error) {
      throw new Refused(`${given} could not be opened: ${messageOf(error).split('\n')[0]}`);
    }
  });
  return {
    dialect: sqliteDialect,
    transact: async (mode, deadline, work) => transact(await open(), mode, deadline, work),
  };
}

function transact<T>(connection: Driver.Database, mode: Mode, deadline: Deadline, work: Sql<T>): T {
  if (connection.inTransaction) throw new Unavailable('the application has a transaction open on the connection');
  const ask = (statement: Statement, failure = beforeCommit): Answer => {
    checkTime(deadline);
    try {
      return send(connection, statement);
    } catch (error) {
      return refusalOf(statement, failure(error));
    }
  };
  ask({ text: mode === 'read' ? 'BEGIN' : 'BEGIN IMMEDIATE', values: [] });
  try {
    let next = work.next();
    while (!next.done) next = work.next(ask(next.value));
    ask({ text: endOf(mode), values: [] }, mode === 'write' ? atCommit : beforeCommit);
    return next.value;
  } finally {
    if (connection.inTransaction) connection.exec('ROLLBACK');
  }
}

function send(connection: Driver.Database, { text, values }: Statement): Answer {
  const statement = connection.prepare(text).safeIntegers();
  const named = values.length > 0 ? [Object.fromEntries(values.map((cell, index) => [index + 1, bind(cell)]))] : [];
  if (!statement.reader) return { rows: [], count: statement.run(...named).changes };
  const rows = (statement.raw().all(...named) as unknown[][]).map((row) => row.map(cellOf));
  return { rows, count: rows.length };
}

function bind(cell: Cell): unknown {
  if (cell === null || typeof cell === 'string') return cell;
  if ('hex' in cell) return Buffer.from(cell.hex, 'hex');
  return 'integer' in cell ? BigInt(cell.integer) : Number(cell.real);
}

function cellOf(value: unknown): Cell {
  if (typeof value === 'bigint') return { integer: String(value) };
  if (typeof value === 'number') return { real: Object.is(value, -0) ? '-0' : String(value) };
  return Buffer.isBuffer(value) ? { hex: value.toString('hex') } : (value as string | null);
}

const codeOf = (error: unknown): string => String((Object(error) as { code?: unknown }).code);

function beforeCommit(error: unknown): Error {
  const isTransient = /^SQLITE_(BUSY|LOCKED|FULL|IOERR|NOMEM)/.test(codeOf(error));
  return isTransient ? new Unavailable(`SQLite: ${messageOf(error)}`) : new Refused(messageOf(error));
}

/** These two leave the transaction open, to be rolled back. After any other, the commit may be on the disk. */
function atCommit(error: unknown): Error {
  if (/^SQLITE_(BUSY|CONSTRAINT)/.test(codeOf(error))) return beforeCommit(error);
  return new Error(`COMMIT failed: ${messageOf(error)}`);
}
