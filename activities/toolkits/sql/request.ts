// From an agent's arguments to SQL. A name is only ever looked up in the catalog, and a value is always a parameter.
import { Refused } from '../../../contract/errors.js';
import { isObject, type Json, type JsonObject } from '../../../contract/json.js';
import { didYouMean } from '../../../contract/suggest.js';
import { excerpt } from '../../../contract/text.js';
import { type Cell, type Column, query, quote, type Row, type Sql, type Table, type Write } from './database.js';
import type { Args } from './input.js';
import { BARRIER_TABLE, type Operation } from './options.js';
import { columnOf, listed, rowOf, type Session, Values } from './session.js';

export interface Request {
  write: Write;
  table: Table;
  /** What an insert or an update writes. */
  cells: Row;
  where(values: Values): string;
}

type Condition = (values: Values) => string;

const SIGNS = { eq: '=', lt: '<', lte: '<=', gt: '>', gte: '>=', like: 'LIKE' };

function* tableOf(session: Session, args: Args): Sql<Table> {
  const table = yield* session.table(args.table);
  if (table.sql.endsWith(quote(BARRIER_TABLE))) throw new Refused(`${BARRIER_TABLE} is takeback's own table`);
  return table;
}

/** A hidden column gets the same answer as a missing one. */
function granted(session: Session, table: Table, name: string, place: string): Column {
  const columns = session.visible(table);
  const column = columns.find((column) => column.name === name);
  if (column) return column;
  const names = columns.map((column) => column.name);
  const hint = didYouMean(name, names) || `; it has ${names.join(', ')}`;
  throw new Refused(`${place}: ${table.name} has no column ${excerpt(name)}${hint}`);
}

function encode({ dialect }: Session, value: Json, column: Column): Cell {
  if (Number.isInteger(value) && !Number.isSafeInteger(value))
    throw new Refused(`${column.name}: ${excerpt(value)} may have lost digits as a number; give it as a string`);
  return value === null ? null : dialect.encode(value, column);
}

function compare(session: Session, column: Column, operator: string, operand: Json): Condition {
  const name = quote(column.name);
  if (operand === null) return () => `${name} IS ${operator === 'ne' ? 'NOT ' : ''}NULL`;
  if (operator === 'in') {
    const cells = (operand as Json[]).map((item) => encode(session, item, column));
    return (values) => `${name} IN (${cells.map((cell) => values.add(cell)).join(', ')})`;
  }
  const cell = encode(session, operand, column);
  if (operator === 'ne') return (values) => `(${name} <> ${values.add(cell)} OR ${name} IS NULL)`;
  return (values) => `${name} ${SIGNS[operator as keyof typeof SIGNS]} ${values.add(cell)}`;
}

function conditionsOf(session: Session, table: Table, { where = {} }: Args): Condition[] {
  return Object.entries(where).flatMap(([name, test]) => {
    const column = granted(session, table, name, 'where');
    const tests = Object.entries(isObject(test) ? test : { eq: test });
    return tests.map(([operator, operand]) => compare(session, column, operator, operand));
  });
}

const whereOf = (conditions: Condition[], values: Values): string =>
  conditions.length > 0 ? `WHERE ${conditions.map((condition) => condition(values)).join(' AND ')}` : '';

interface Mark {
  column: Column;
  /** The value that marks a row. Without one, any time does. */
  flag?: Json;
  /** Matches the rows that are not deleted. Absent if the config does not say how to tell. */
  unmarked?: Condition;
}

/** How the table marks a deleted row, if it has `softDelete`. */
function markOf(session: Session, table: Table, args: Args): Mark | undefined {
  const mark = session.settings.tables.get(args.table)?.softDelete;
  if (mark === undefined) return undefined;
  const column = columnOf(table, typeof mark === 'string' ? mark : mark.column);
  const flag = typeof mark === 'string' ? /^bool/i.test(column.base) || undefined : mark.value;
  if (flag !== undefined) return { column, flag, unmarked: compare(session, column, 'ne', flag) };
  return column.filled ? { column } : { column, unmarked: compare(session, column, 'eq', null) };
}

export function* requestOf(session: Session, operation: Operation, args: Args, startedAt: Date): Sql<Request> {
  const table = yield* tableOf(session, args);
  const conditions = conditionsOf(session, table, args);
  if (operation !== 'insert' && conditions.length === 0) throw new Refused('where: name at least one column');
  const cells = Object.entries(args.set ?? args.values ?? {}).map(([name, value]): [string, Cell] => {
    const column = granted(session, table, name, args.set ? 'set' : 'values');
    return [column.name, encode(session, value, column)];
  });

  const mark = operation === 'soft_delete' ? markOf(session, table, args) : undefined;
  if (mark) {
    const { column, flag, unmarked } = mark;
    if (!unmarked)
      throw new Refused(
        `${column.name} has a default or is NOT NULL, so a time cannot mark a deleted row of ${table.name}; ` +
          `give the mark in the config, as softDelete: { column: '${column.name}', value: 1 }`,
      );
    cells.push([column.name, encode(session, flag ?? startedAt.toISOString(), column)]);
    // A row that is marked already keeps its mark.
    conditions.push(unmarked);
  }
  return {
    write: operation === 'insert' || operation === 'delete' ? operation : 'update',
    table,
    cells: Object.fromEntries(cells),
    where: (values) => whereOf(conditions, values),
  };
}

export function* select(session: Session, args: Args): Sql<JsonObject> {
  const { limit = session.settings.maxRows, offset = 0, orderBy = [] } = args;
  const table = yield* tableOf(session, args);
  const columns = args.columns?.map((name) => granted(session, table, name, 'columns')) ?? session.visible(table);
  // The key breaks ties, so that pages neither overlap nor skip.
  const order = orderBy
    .map(
      ({ column, descending }) => quote(granted(session, table, column, 'orderBy').name) + (descending ? ' DESC' : ''),
    )
    .concat(table.key.map(quote));
  const conditions = conditionsOf(session, table, args);
  const mark = markOf(session, table, args);
  if (mark?.unmarked && !Object.hasOwn(args.where ?? {}, mark.column.name)) conditions.push(mark.unmarked);
  const values = new Values();
  const { rows } = yield* query(
    `SELECT ${listed(columns)} FROM ${table.sql} ${whereOf(conditions, values)}
      ${order.length > 0 ? `ORDER BY ${order.join(', ')}` : ''}
      LIMIT ${values.add(String(limit + 1))} OFFSET ${values.add(String(offset))}`,
    values.cells,
  );
  return {
    rows: rows.slice(0, limit).map((cells) => session.show(table, rowOf(columns, cells))),
    more: rows.length > limit,
    columns: Object.fromEntries(columns.map(({ name, type }) => [name, type])),
  };
}
