import type { Tool } from '../../contract/tool.js';
import { withTarget, postgresTarget, sqliteTarget } from '../shared/targets.js';
import { readOptions, type SqlOptions } from './options.js';
import { openPostgres, type PostgresPool } from './postgres/connection.js';
import { openSqlite, type SqliteDatabase } from './sqlite/connection.js';
import { sqlTools } from './tools.js';

export type { RowFilter, SqlOptions, TableOptions } from './options.js';

// `url` may be undefined so that an environment variable fits. One that is not set is an error.
export type PostgresOptions = SqlOptions &
  ({ url: string | undefined; pool?: undefined } | { pool: PostgresPool; url?: undefined });

export type SqliteOptions = SqlOptions &
  ({ file: string; database?: undefined } | { database: SqliteDatabase; file?: undefined });

/** Tools that read and reversibly write rows of PostgreSQL. Nothing connects until the first call. */
export function postgres(options: PostgresOptions): Tool[] {
  const settings = readOptions('postgres', options, { text: 'url', handle: 'pool', member: 'totalCount' });
  const source = options.pool ?? options.url ?? '';
  return withTarget(postgresTarget(source), sqlTools(openPostgres(source), settings));
}

/** Tools that read and reversibly write rows of SQLite. Nothing is opened until the first call. */
export function sqlite(options: SqliteOptions): Tool[] {
  const settings = readOptions('sqlite', options, { text: 'file', handle: 'database', member: 'inTransaction' });
  const source = options.database ?? options.file;
  return withTarget(sqliteTarget(source), sqlTools(openSqlite(source), settings));
}
