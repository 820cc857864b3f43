import { declared, type Taking } from '../../contract/typed/toolkit.js';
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

// Only the database knows its columns, so a row may have any.
// eslint-disable-next-line @typescript-eslint/no-explicit-any
type Row = Record<string, any>;
type Where = { table: string; where: Row };
type Select = {
  table: string;
  where?: Row;
  columns?: string[];
  orderBy?: { column: string; descending?: boolean }[];
  limit?: number;
  offset?: number;
};

type SqlTool<Name extends string> =
  | Taking<`${Name}.select`, Select, { rows: Row[]; more: boolean; columns: Record<string, string> }>
  | Taking<`${Name}.insert`, { table: string; values: Row }, { row: Row | null }>
  | Taking<`${Name}.update`, Where & { set: Row }, { count: number }>
  | Taking<`${Name}.delete`, Where, { count: number }>
  | Taking<`${Name}.soft_delete`, Where, { count: number }>;

/** Tools that read and reversibly write rows of PostgreSQL. Nothing connects until the first call. */
export function postgres<Name extends string = 'db'>(
  options: PostgresOptions & { name?: Name },
): SqlTool<NoInfer<Name>>[] {
  const settings = readOptions('postgres', options, { text: 'url', handle: 'pool', member: 'totalCount' });
  const source = options.pool ?? options.url ?? '';
  return declared(withTarget(postgresTarget(source), sqlTools(openPostgres(source), settings)));
}

/** Tools that read and reversibly write rows of SQLite. Nothing is opened until the first call. */
export function sqlite<Name extends string = 'db'>(options: SqliteOptions & { name?: Name }): SqlTool<NoInfer<Name>>[] {
  const settings = readOptions('sqlite', options, { text: 'file', handle: 'database', member: 'inTransaction' });
  const source = options.database ?? options.file;
  return declared(withTarget(sqliteTarget(source), sqlTools(openSqlite(source), settings)));
}
