// One transaction's view of the tables, and the statements that address rows by key.
import { Refused } from '../../contract/errors.js';
import { canonical, type JsonObject } from '../../contract/common/json.js';
import type { Identity } from '../../contract/ledger/ledger.js';
import { excerpt } from '../../contract/common/text.js';
import {
  type Cell,
  type Column,
  type Dialect,
  type Link,
  query,
  quote,
  type Row,
  type Sql,
  type Table,
} from './database.js';
import type { Grant, Settings } from './options.js';
import { withHarmless } from './triggers.js';

/** Keys in one statement: well within SQLite's depth of expressions, and both limits on parameters. */
export const BATCH = 200;

/** Gathers a statement's values, so that none becomes SQL text. */
export class Values {
  readonly cells: Cell[] = [];

  add(cell: Cell): string {
    return `$${this.cells.push(cell)}`;
  }

  /** `"a" = $1` for each column, which must be one of the table's. */
  equal(table: Table, row: Row, alias = ''): string[] {
    return Object.entries(row).map(
      ([name, cell]) => `${alias}${quote(columnOf(table, name).name)} = ${this.add(cell)}`,
    );
  }
}

/** SQL for a test of one row. `alias`, such as `t.`, goes before each column. */
export type Condition = (values: Values, alias?: string) => string;

export function columnOf(table: Table, name: string): Column {
  const column = table.columns.find((column) => column.name === name);
  if (!column) throw new Refused(`${table.name} has no column ${excerpt(name)}`);
  return column;
}

export const pick = (row: Row, names: Iterable<string>): Row =>
  Object.fromEntries([...names].map((name) => [name, row[name] ?? null]));

export const keyOf = (table: Table, row: Row): Row => pick(row, table.key);

export const identify = (table: Table, row: Row): string => canonical([table.name, keyOf(table, row)]);

export const listed = (columns: Column[], alias = ''): string =>
  columns.map(({ name }) => alias + quote(name)).join(', ');

export const rowOf = (columns: Column[], cells: Cell[]): Row =>
  Object.fromEntries(columns.map(({ name }, index) => [name, cells[index] ?? null]));

/** The columns that a row is made of. The database works out the others. */
export const stored = (table: Table): string[] =>
  table.columns.filter(({ generated }) => !generated).map(({ name }) => name);

export class Session {
  readonly #tables = new Map<string, Table>();

  constructor(
    readonly dialect: Dialect,
    readonly settings: Settings,
    /** Whether the rows that it reads stay locked until it ends. */
    readonly locks: boolean,
    readonly caller: Identity,
  ) {}

  withoutLocks(): Session {
    return new Session(this.dialect, this.settings, false, this.caller);
  }

  /** The config's entries for a table. */
  grantsOf(table: Table): Grant[] {
    return [...this.settings.tables].flatMap(([name, grant]) => (this.dialect.isNamed(table, name) ? [grant] : []));
  }

  *#describe(name: string): Sql<Table | undefined> {
    const table = yield* this.dialect.table(name);
    return (
      table &&
      withHarmless(
        table,
        this.grantsOf(table).flatMap(({ harmlessTriggers = [] }) => harmlessTriggers),
      )
    );
  }

  *table(name: string): Sql<Table> {
    const found = this.#tables.get(name) ?? (yield* this.#describe(name));
    if (!found) throw new Refused(`the database has no table ${excerpt(name)}; give its exact name, without quotes`);
    // A table can go by two names, with and without its schema.
    const table = this.#tables.get(found.name) ?? found;
    this.#tables.set(name, table).set(table.name, table);
    return table;
  }

  /** Whether a table has changed since it was read. Asked after the write, whose locks then hold it still. */
  *schemaChanged(): Sql<boolean> {
    for (const table of new Set(this.#tables.values())) {
      if (canonical(yield* this.#describe(table.name)) !== canonical(table)) return true;
    }
    return false;
  }

  /** The columns that the config lets an agent see. No other value leaves the database. */
  visible(table: Table): Column[] {
    const grants = [...this.settings.tables].filter(
      ([name, { operations }]) => this.#tables.get(name) === table && operations.length > 0,
    );
    return table.columns.filter(({ name }) => grants.some(([, { columns }]) => columns?.includes(name) ?? true));
  }

  show(table: Table, row: Row): JsonObject {
    const columns = this.visible(table).filter(({ name }) => Object.hasOwn(row, name));
    return Object.fromEntries(
      columns.map((column) => [column.name, this.dialect.show(row[column.name] ?? null, column)]),
    );
  }

  /** Whole rows of `table`, which is `t` in the clauses. */
  *select(table: Table, clauses: string, values: Values): Sql<Row[]> {
    const text = `SELECT ${listed(table.columns, 't.')} FROM ${table.sql} t ${clauses} ${this.#lock}`;
    return (yield* query(text, values.cells)).rows.map((cells) => rowOf(table.columns, cells));
  }

  /** The row that now has each one's key, as the database compares keys. */
  *find(table: Table, rows: Row[], also?: Condition): Sql<(Row | undefined)[]> {
    const found = rows.map((): Row | undefined => undefined);
    for (let start = 0; start < rows.length; start += BATCH) {
      const values = new Values();
      const tests = rows.slice(start, start + BATCH).map((row) => matches(table, row, values, 't.'));
      const which = tests.map((test, index) => `WHEN ${test} THEN '${start + index}'`).join(' ');
      const text = `SELECT CASE ${which} END, ${listed(table.columns, 't.')} FROM ${table.sql} t
        WHERE ${anyOf(tests, values, also)} ${this.#lock}`;
      for (const [index, ...cells] of (yield* query(text, values.cells)).rows)
        found[Number(index)] = rowOf(table.columns, cells);
    }
    return found;
  }

  /** Rows that refer to `rows` through `link`: all of them, or at least `limit`. */
  *children(parent: Table, rows: Row[], link: Link, limit: number, also?: Condition): Sql<Row[]> {
    const child = yield* this.table(link.child);
    // The parent's column stands first, so that its collation decides, as it does for the foreign key.
    const on = link.pairs.map(([from, to]) => `p.${quote(to)} = t.${quote(from)}`).join(' AND ');
    let found: Row[] = [];
    for (let start = 0; start < rows.length && found.length < limit; start += BATCH) {
      const values = new Values();
      const tests = rows.slice(start, start + BATCH).map((row) => matches(parent, row, values, 'p.'));
      const clauses = `JOIN ${parent.sql} p ON ${on} WHERE ${anyOf(tests, values, also)} ${inKeyOrder(child)} LIMIT ${limit}`;
      found = found.concat(yield* this.select(child, clauses, values));
    }
    return found;
  }

  get #lock(): string {
    return this.locks ? this.dialect.lockRows : '';
  }
}

function anyOf(tests: string[], values: Values, also?: Condition): string {
  return `(${tests.join(' OR ')})${also ? ` AND ${also(values, 't.')}` : ''}`;
}

export function matches(table: Table, row: Row, values: Values, alias = ''): string {
  return `(${values.equal(table, keyOf(table, row), alias).join(' AND ')})`;
}

export function inKeyOrder({ key }: Table): string {
  return key.length > 0 ? `ORDER BY ${key.map((name) => `t.${quote(name)}`).join(', ')}` : '';
}
