// SQL that reads, checks and restores a table's rows. A row is PostgreSQL's own text for it, which loses nothing.
import { eachOf, identityOf, type Query, type Table, valueOf } from './postgres-catalog.js';

/** The text of each row, by the text of its key. */
export type Rows = Record<string, string>;
export type State = { identity: string; rows: Rows };

/** Each check and the write see the same rows: a change by someone else in between fails the transaction. */
export const REPEATABLE_READ = ['SET TRANSACTION ISOLATION LEVEL REPEATABLE READ', 'SET CONSTRAINTS ALL IMMEDIATE'];
/** In the error of a transaction that one of these checks has failed. */
export const CHECK_FAILED = 'takeback: the rows have changed';

export const keyText = ({ key }: Table, alias: string): string =>
  `json_build_array(${key.map(({ column }) => `${alias}.${column}::text`).join(', ')})::text`;
export const rowText = (alias: string): string => `ROW(${alias}.*)::text`;

const columnsOf = (alias: string, columns: string[]): string => columns.map((each) => `${alias}.${each}`).join(', ');
const keyOf = ({ key }: Table, alias: string): string =>
  `(${key.map(({ column }) => `${alias}.${column}`).join(', ')})`;

function among(table: Table, alias: string, keys: string[]): string {
  const values = table.key.map(({ type }, index) => `(k::json ->> ${index})::${type}`);
  return `${keyOf(table, alias)} IN (SELECT ${values.join(', ')} FROM ${eachOf(keys)} keys (k))`;
}

const withKeys = (table: Table, keys: string[]): string => `${table.name} t WHERE ${among(table, 't', keys)}`;

/** `from` is a table and a condition. */
export const stateIn = (query: Query, table: Table, alias: string, from: string): Promise<State> =>
  valueOf(
    query,
    `json_build_object('identity', ${identityOf(table.name)},
      'rows', (SELECT coalesce(json_object_agg(${keyText(table, alias)}, ${rowText(alias)}), '{}') FROM ${from}))`,
  );

export const stateAt = (query: Query, table: Table, keys: string[]): Promise<State> =>
  stateIn(query, table, 't', withKeys(table, keys));

/** An expression that is 0 if the condition holds, and fails the transaction if not. */
export const zeroIf = (condition: string): string =>
  `(CASE WHEN ${condition} THEN '0' ELSE '${CHECK_FAILED}' END)::int`;
const check = (condition: string): string => `SELECT 1 WHERE ${zeroIf(condition)} = 1`;

/** Statements that fail unless `name` is this table, and its rows with these keys are exactly `rows`. */
export function mustHold(table: Table, name: string, keys: string[], rows: Rows): string[] {
  const expected = Object.values(rows);
  const isExpected = `${rowText('t')} IN ${eachOf(expected)}`;
  return [
    check(`${identityOf(name)} = '${table.identity}'`),
    check(
      `(SELECT count(*) = ${expected.length} AND bool_and(${isExpected}) IS NOT FALSE FROM ${withKeys(table, keys)})`,
    ),
  ];
}

/** A condition: deleting the rows with these keys would change no other row. */
export function cascadesNowhere(table: Table, keys: string[]): string {
  const conditions = table.cascades.map(({ table: name, child, parent }) => {
    const others = name === table.name ? `AND NOT ${among(table, 'child', keys)}` : '';
    return `NOT EXISTS (SELECT FROM ${name} child WHERE (${columnsOf('child', child)})
      IN (SELECT ${columnsOf('t', parent)} FROM ${withKeys(table, keys)}) ${others})`;
  });
  return conditions.join(' AND ') || 'true';
}

/** A statement that fails if deleting these rows would change others. */
export const mustCascadeNowhere = (table: Table, keys: string[]): string[] =>
  table.cascades.length > 0 ? [check(cascadesNowhere(table, keys))] : [];

/** The statements that turn the rows `now` into the rows `wanted`. */
export function restoring(table: Table, now: Rows, wanted: Rows): string[] {
  const { name, inserted, updated } = table;
  const source = (keys: string[]): string =>
    `(SELECT (r::${name}).* FROM ${eachOf(keys.map((key) => wanted[key] ?? ''))} texts (r)) was`;
  const extra = Object.keys(now).filter((key) => !(key in wanted));
  const missing = Object.keys(wanted).filter((key) => !(key in now));
  const changed = Object.keys(wanted).filter((key) => key in now && now[key] !== wanted[key]);
  const statements: string[] = [];
  if (extra.length > 0) statements.push(...mustCascadeNowhere(table, extra), `DELETE FROM ${withKeys(table, extra)}`);
  if (changed.length > 0)
    statements.push(`UPDATE ${name} t SET ${updated.map((each) => `${each} = was.${each}`).join(', ')}
      FROM ${source(changed)} WHERE ${keyOf(table, 't')} = ${keyOf(table, 'was')}`);
  if (missing.length > 0)
    statements.push(`INSERT INTO ${name} (${inserted.join(', ')}) OVERRIDING SYSTEM VALUE
      SELECT ${columnsOf('was', inserted)} FROM ${source(missing)}`);
  return statements;
}
