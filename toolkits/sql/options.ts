import { z } from 'zod';
import { type Duration, parseDuration } from '../../contract/common/duration.js';
import { TakebackError } from '../../contract/errors.js';
import { isObject, type Json, type JsonObject } from '../../contract/common/json.js';

export const OPERATIONS = ['select', 'insert', 'update', 'delete', 'soft_delete'] as const;
export type Operation = (typeof OPERATIONS)[number];

export const BARRIER_TABLE = 'takeback_barrier';

/** Returns a `where`. If it reads a value that the saga does not have, the call is refused. */
export type RowFilter = (caller: { user: string; context: JsonObject }) => Record<string, Json | undefined>;

type Scalar = string | number | boolean;

export interface TableOptions {
  /** For the model: what the table holds. */
  description?: string;
  /** The columns that an agent may read, match and write. The default is all of them. */
  columns?: string[];
  /**
   * The default is all, with `soft_delete` in place of `delete` if the table has `softDelete`. With none, an agent
   * cannot name the table, and its other options apply when a foreign key leads to it.
   */
  operations?: Operation[];
  /**
   * The column that marks a row as deleted: it gets the time, or `true` if it is a boolean, or `value`. `live` is what
   * the other rows hold, if that is not NULL.
   */
  softDelete?: string | { column: string; value?: Scalar; live?: Scalar };
  /** The triggers that only change their own row, such as its `updated_at`. They do not make a write irreversible. */
  harmlessTriggers?: string[];
  /** Confines every read and write to the rows that match. `'all'` says that the table needs no filter of its own. */
  rows?: RowFilter | 'all';
}

export interface SqlOptions {
  /** The only tables that an agent can name. */
  tables: string[] | Record<string, TableOptions>;
  /** The prefix of the tools' names. The default is `db`. */
  name?: string;
  /** The most rows that a select returns, and that a write can change and still be undone. The default is 1,000. */
  maxRows?: number;
  /** How long a call can be undone, and its key is remembered. The default is 30 days. */
  keepFor?: Duration;
}

export interface Grant extends TableOptions {
  operations: Operation[];
}

export interface Settings {
  name: string;
  tables: Map<string, Grant>;
  maxRows: number;
  keepFor: number;
}

const DAY = 24 * 3_600_000;
const word = z.string().min(1);
const scalar = z.union([z.string(), z.number(), z.boolean()]);

const table = z
  .strictObject({
    description: z.string().optional(),
    columns: z.array(word).min(1).optional(),
    operations: z.array(z.enum(OPERATIONS)).optional(),
    softDelete: z
      .union([word, z.strictObject({ column: word, value: scalar.optional(), live: scalar.optional() })])
      .optional(),
    harmlessTriggers: z.array(word).optional(),
    rows: z
      .custom<RowFilter | 'all'>(
        (rows) => rows === 'all' || typeof rows === 'function',
        "expected a function such as ({ user }) => ({ customer_id: user }), or 'all'",
      )
      .optional(),
  })
  .refine(({ operations, softDelete }) => softDelete !== undefined || !operations?.includes('soft_delete'), {
    message: 'soft_delete needs softDelete, the column that marks a row',
  });

const shared = z.strictObject({
  name: z
    .string()
    .regex(/^[\w-]+(\.[\w-]+)*$/, 'expected letters, digits, "_", "-" and dots')
    .default('db'),
  tables: z.preprocess(
    (tables) =>
      Array.isArray(tables) ? Object.fromEntries(tables.map((name: string) => [name, {}] as const)) : tables,
    z
      .record(word, table, 'expected a list of table names, or an object of their options')
      .refine((tables) => Object.keys(tables).length > 0, 'name at least one table'),
  ),
  maxRows: z.int().min(1).max(100_000).default(1000),
  keepFor: z.preprocess(
    (given) => parseDuration(given ?? 30 * DAY),
    z
      .number('expected a duration, such as "30d"')
      .min(3_600_000, 'expected at least an hour')
      .max(36_500 * DAY, 'expected at most 100 years'),
  ),
});

/** A string as it is written in a config. */
export const literal = (text: string): string => `'${text.replace(/['\\]/g, '\\$&')}'`;

/** The entry of `tables` that gives a table an option. It gives an agent no new table. */
export function configLine({ tables }: Settings, name: string, option: string): string {
  const key = /^[a-z_]\w*$/i.test(name) ? name : literal(name);
  return `${key}: { ${tables.has(name) ? '' : 'operations: [], '}${option} }`;
}

/** `text` and `handle` are the two ways to name the database, and a handle is known by its `member`. */
export function readOptions(
  toolkit: string,
  options: unknown,
  { text, handle, member }: { text: string; handle: string; member: string },
): Settings {
  const { [text]: address, [handle]: given, ...rest } = isObject(options) ? options : {};
  const parsed = shared.safeParse(rest);
  const faults = (parsed.error?.issues ?? []).map(({ path, message }) => ({ path: path.join('.'), message }));
  if (given === undefined ? typeof address !== 'string' || !address : address !== undefined) {
    faults.push({ path: text, message: `give either ${text}, as text, or ${handle}` });
  } else if (given !== undefined && !(isObject(given) && member in given)) {
    faults.push({ path: handle, message: `expected the driver's ${handle} object` });
  }
  if (!parsed.success || faults.length > 0)
    throw new TakebackError('invalid-config', `The options of ${toolkit}() are not valid.`, { faults });

  const tables = Object.entries(parsed.data.tables).map(([name, own]): [string, Grant] => {
    const unused = own.softDelete === undefined ? 'soft_delete' : 'delete';
    return [name, { ...own, operations: own.operations ?? OPERATIONS.filter((operation) => operation !== unused) }];
  });
  return { ...parsed.data, tables: new Map(tables) };
}
