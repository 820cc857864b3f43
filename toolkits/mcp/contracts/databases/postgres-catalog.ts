// What a statement can do, as PostgreSQL itself tells it through a server's SQL tool.
import { calledIn, isQuery, sqlOf, type Token, withoutExplain, type Write } from './sql-statement.js';

/** Runs one statement in a read-only transaction, and gives its rows. Throws `Refused` if the database rejects it. */
export type Query = (sql: string) => Promise<Record<string, unknown>[]>;

/** Names are quoted for SQL, except in `fixed` and `unique`. */
export interface Table {
  name: string;
  /** Of the database, the table and its columns. A stored row fits no other. */
  identity: string;
  key: { column: string; type: string }[];
  inserted: string[];
  updated: string[];
  /** Columns that an undo cannot set, or whose change spreads to other tables. */
  fixed: string[];
  unique: string[];
  /** The foreign keys through which a delete changes other rows: `child` and `parent` are lists of columns. */
  cascades: { table: string; child: string[]; parent: string[] }[];
  /** Why a write to it cannot be undone, if so. */
  obstacle: string | null;
}

/** Text as an SQL value. In hex, no setting and no reader of SQL can take any of it for syntax. */
export const literal = (text: string): string =>
  `(SELECT convert_from(decode('${Buffer.from(text).toString('hex')}', 'hex'), 'UTF8'))`;

export const eachOf = (texts: string[]): string =>
  `(SELECT json_array_elements_text(${literal(JSON.stringify(texts))}::json))`;

/** The value of an SQL expression. It travels as JSON text in one row, which no row limit or driver changes. */
export async function valueOf<Value>(query: Query, expression: string): Promise<Value> {
  const [row] = await query(`SELECT coalesce(to_json(${expression})::text, 'null') AS value`);
  return JSON.parse(row?.value as string) as Value;
}

/** Built-in or compiled functions that are marked volatile, and change nothing. */
const HARMLESS = [
  ...['random', 'gen_random_uuid', 'uuid_generate_v4', 'uuidv4', 'uuidv7', 'clock_timestamp', 'timeofday'],
  ...['pg_relation_size', 'pg_total_relation_size', 'pg_table_size', 'pg_indexes_size', 'pg_database_size'],
  'pg_is_in_recovery',
];

/**
 * The functions that the statement calls and that may have effects. A read-only transaction does not stop all of them:
 * `pg_terminate_backend` works in one. The plan shows those behind views, policies and column defaults.
 */
export async function effectsOf(query: Query, tokens: Token[], allowed: string[] = []): Promise<string[]> {
  const plan = (await query(`EXPLAIN (VERBOSE, COSTS OFF) ${sqlOf(tokens)}`)).map((row) => row['QUERY PLAN']).join(' ');
  return valueOf(
    query,
    `ARRAY(SELECT DISTINCT proname FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = prolang
      WHERE provolatile = 'v' AND prorettype <> 'trigger'::regtype AND 'internal'::regtype <> ALL (proargtypes)
        AND NOT (lanname IN ('internal', 'c') AND proname::text IN ${eachOf([...HARMLESS, ...allowed])})
        AND (proname::text IN ${eachOf(calledIn(tokens))} OR strpos(${literal(plan)}, quote_ident(proname) || '(') > 0))`,
  );
}

/** Why a statement may do more than read, or nothing if it only reads. */
export async function whyNotReadOnly(query: Query, tokens: Token[]): Promise<string | undefined> {
  if (tokens[0]?.word === 'show') return undefined;
  const inner = withoutExplain(tokens);
  if (!isQuery(inner)) return 'takeback has no undo for this kind of statement';
  const [effect] = await effectsOf(query, inner);
  return effect && `it calls ${effect}(), which may have effects`;
}

/** An expression for the `identity` of the table with this name. */
export const identityOf = (name: string): string =>
  `(SELECT md5(concat(current_database(), ' ', string_agg(concat_ws(' ', attrelid, attnum, atttypid, atttypmod), ',' ORDER BY attnum)))
    FROM pg_catalog.pg_attribute WHERE attrelid = to_regclass(${literal(name)}) AND attnum > 0 AND NOT attisdropped)`;

/** The bits of `pg_trigger.tgtype` for a statement and for its undo, and the privilege that the undo needs. */
const UNDOING = {
  insert: { events: 4 | 8, privilege: 'DELETE' },
  delete: { events: 4 | 8, privilege: 'INSERT' },
  update: { events: 16, privilege: 'UPDATE' },
};

export function tableOf(query: Query, { table, verb }: Pick<Write, 'table' | 'verb'>): Promise<Table | null> {
  const { events, privilege } = UNDOING[verb];
  const columns = (select: string, where: string): string =>
    `ARRAY(SELECT ${select} FROM pg_catalog.pg_attribute
      WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND (${where}) ORDER BY attnum)`;
  const indexed = (where: string): string =>
    `EXISTS (SELECT FROM pg_catalog.pg_index WHERE indrelid = c.oid AND ${where})`;
  const isKey = indexed('indisprimary AND attnum = ANY (indkey)');
  const foreignKeys = `pg_catalog.pg_constraint JOIN pg_catalog.pg_class child ON child.oid = conrelid WHERE confrelid = c.oid`;
  const cascading = `${foreignKeys} AND confdeltype IN ('c', 'n', 'd')`;
  const namesOf = (relation: string, numbers: string): string =>
    `ARRAY(SELECT quote_ident(attname) FROM unnest(${numbers}) WITH ORDINALITY n (number, place)
      JOIN pg_catalog.pg_attribute ON attrelid = ${relation} AND attnum = number ORDER BY place)`;
  const spreads = `EXISTS (SELECT FROM ${foreignKeys} AND confupdtype IN ('c', 'n', 'd') AND attnum = ANY (confkey))`;
  return valueOf(
    query,
    `(SELECT json_build_object(
      'name', concat(relnamespace::regnamespace, '.', quote_ident(relname)),
      'identity', ${identityOf(table)},
      'key', ${columns(`json_build_object('column', quote_ident(attname), 'type', format_type(atttypid, atttypmod))`, isKey)},
      'inserted', ${columns('quote_ident(attname)', `attgenerated = ''`)},
      'updated', ${columns('quote_ident(attname)', `attgenerated = '' AND attidentity <> 'a' AND NOT ${isKey}`)},
      'fixed', ${columns('attname', `attgenerated <> '' OR attidentity = 'a' OR ${isKey} OR ${spreads}`)},
      'unique', ${columns('attname', indexed('(indisunique OR indisexclusion) AND (attnum = ANY (indkey) OR indexprs IS NOT NULL)'))},
      'cascades', ARRAY(SELECT json_build_object(
        'table', concat(child.relnamespace::regnamespace, '.', quote_ident(child.relname)),
        'child', ${namesOf('conrelid', 'conkey')}, 'parent', ${namesOf('confrelid', 'confkey')}) FROM ${cascading} ORDER BY conname),
      'obstacle', CASE
        WHEN relkind <> 'r' OR relhassubclass OR relpersistence = 't' THEN 'is not an ordinary table'
        WHEN NOT ${indexed('indisprimary')} THEN 'has no primary key'
        WHEN relhasrules OR relrowsecurity THEN 'has rules or row-level security'
        WHEN EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal AND tgtype & ${events} > 0)
          THEN 'has a trigger'
        WHEN EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE conrelid = c.oid AND NOT convalidated)
          THEN 'has a constraint that old rows may not meet'
        WHEN cardinality(${columns('attname', `attgenerated <> '' AND (${isKey} OR ${spreads})`)}) > 0 THEN 'has a generated key'
        WHEN NOT (has_table_privilege(c.oid, 'SELECT') AND has_table_privilege(c.oid, '${privilege}'))
          THEN 'does not grant this role SELECT and ${privilege}'
        WHEN EXISTS (SELECT FROM ${cascading} AND (child.relrowsecurity OR NOT has_table_privilege(conrelid, 'SELECT')))
          THEN 'cascades to rows that this role cannot see'
      END)
    FROM pg_catalog.pg_class c WHERE c.oid = to_regclass(${literal(table)}))`,
  );
}
