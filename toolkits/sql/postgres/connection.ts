// Transactions on PostgreSQL, and what each failure says about them.
import { messageOf, Refused, Unavailable } from '../../../contract/errors.js';
import type { Deadline } from '../../shared/deadline.js';
import { type Answer, type Cell, type Database, endOf, type Mode, type Sql, type Statement } from '../database.js';
import { checkTime, lazily, loadDriver, refusalOf } from '../driver.js';
import { postgresDialect } from './dialect.js';

/** A `Pool` of the `pg` package. */
export interface PostgresPool {
  connect(): Promise<unknown>;
  readonly totalCount: number;
}

interface Client {
  query(query: object): Promise<{ rows?: Cell[][]; rowCount?: number | null }>;
  on(event: 'error', listener: () => void): void;
  off(event: 'error', listener: () => void): void;
  release(destroy: boolean): void;
}

/** A write locks each row as it reads it, so it must see the latest commit; a read sees one moment. */
const BEGIN: Record<Mode, string> = {
  read: 'BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY',
  settle: 'BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY',
  write: 'BEGIN ISOLATION LEVEL READ COMMITTED',
  trial: 'BEGIN ISOLATION LEVEL READ COMMITTED',
};

/** Every value has one exact text, and a worker that freezes lets go of its locks. */
const SETTINGS = `SELECT set_config('DateStyle', 'ISO', true), set_config('IntervalStyle', 'iso_8601', true),
  set_config('extra_float_digits', '3', true), set_config('bytea_output', 'hex', true),
  set_config('statement_timeout', $1, true), set_config('idle_in_transaction_session_timeout', $1, true)`;

/** The driver's own parsers round numbers and times. */
const AS_TEXT = { getTypeParser: () => (text: string) => text };

const ignore = (): void => {};

export function openPostgres(source: string | PostgresPool): Database {
  const open = lazily(async (): Promise<PostgresPool> => {
    if (typeof source !== 'string') return source;
    const { Pool } = await loadDriver('pg', () => import('pg'));
    const options = { connectionString: source, allowExitOnIdle: true, connectionTimeoutMillis: 10_000 };
    // The pool drops an idle connection that breaks.
    return new Pool(options).on('error', ignore);
  });
  return {
    dialect: postgresDialect,
    async transact(mode, deadline, work) {
      const pool = await open();
      const client = (await pool.connect().catch(beforeCommit)) as Client;
      let held = true;
      const release = (destroy: boolean): void => {
        if (held) client.release(destroy);
        held = false;
      };
      const abandon = (): void => release(true);
      client.on('error', ignore);
      deadline.signal.addEventListener('abort', abandon);
      try {
        return await transact(client, mode, deadline, work);
      } catch (error) {
        if (held) await send(client, { text: 'ROLLBACK', values: [] }).catch(abandon);
        throw error;
      } finally {
        deadline.signal.removeEventListener('abort', abandon);
        if (held) client.off('error', ignore);
        release(false);
      }
    },
  };
}

async function send(client: Client, { text, values }: Statement): Promise<Answer> {
  const { rows = [], rowCount } = await client.query({ text, values, rowMode: 'array', types: AS_TEXT });
  return { rows, count: rowCount ?? 0 };
}

async function transact<T>(client: Client, mode: Mode, deadline: Deadline, work: Sql<T>): Promise<T> {
  const ask = (statement: Statement): Promise<Answer> => {
    checkTime(deadline);
    return send(client, statement)
      .catch(beforeCommit)
      .catch((error: unknown) => refusalOf(statement, error));
  };
  await ask({ text: BEGIN[mode], values: [] });
  const left = Math.min(Math.max(deadline.notAfter.getTime() - Date.now(), 1), 2 ** 31 - 1);
  await ask({ text: SETTINGS, values: [String(left)] });
  let next = work.next();
  while (!next.done) next = work.next(await ask(next.value));
  checkTime(deadline);
  await send(client, { text: endOf(mode), values: [] }).catch(mode === 'write' ? atCommit : beforeCommit);
  return next.value;
}

/** The SQLSTATE, if the server gave the error. */
function stateOf(error: unknown): string | undefined {
  const { severity, code } = Object(error) as { severity?: string; code?: string };
  return severity === undefined ? undefined : code;
}

/** No COMMIT was sent, so nothing has happened, whatever went wrong. The error's detail may hold hidden values. */
function beforeCommit(error: unknown): never {
  const state = stateOf(error);
  const isTransient = state === undefined || /^(08|25|40|53|55P03|57|58)/.test(state);
  const { code } = Object(error) as { code?: string };
  const message = (error instanceof AggregateError && code) || messageOf(error);
  throw isTransient ? new Unavailable(`PostgreSQL: ${message}`) : new Refused(message);
}

/** Only a deferred constraint or a serialization failure shows that the COMMIT did nothing. */
function atCommit(error: unknown): never {
  if (/^(22|23|P0|40001|40P01)/.test(stateOf(error) ?? '')) beforeCommit(error);
  throw new Error(`COMMIT got no answer: ${messageOf(error)}`);
}
