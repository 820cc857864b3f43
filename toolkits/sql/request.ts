// From an agent's arguments to a request, within the columns and rows that the config allows.
import { Refused } from '../../contract/errors.js';
import type { JsonObject } from '../../contract/common/json.js';
import { didYouMean } from '../../contract/common/suggest.js';
import { excerpt } from '../../contract/common/text.js';
import { allOf, conditionsOf, encode, matching, testsIn } from './conditions.js';
import { type Cell, type Column, query, quote, type Row, type Sql, type Table, type Write } from './database.js';
import { allows, filterOf, fixedCells } from './filter.js';
import type { Args, Where } from './input.js';
import { BARRIER_TABLE, type Operation } from './options.js';
import { type Condition, listed, rowOf, type Session, Values } from './session.js';
import { markOf, usableMark } from './soft-delete.js';
import { checkTriggerNames } from './triggers.js';

export interface Request {
  write: Write;
  table: Table;
  /** What an insert or an update writes. */
  cells: Row;
  /** It includes `filter`. */
  where(values: Values): string;
  /** The rows that this user may see and change, if not all. */
  filter?: Where;
}

/** The table that a call names, and the conditions on its rows: the config's, then the call's own. */
function* scopeOf(session: Session, args: Args): Sql<{ table: Table; filter?: Where; conditions: Condition[] }> {
  const { where = {} } = args;
  const table = yield* session.table(args.table);
  if (table.sql.endsWith(quote(BARRIER_TABLE))) throw new Refused(`${BARRIER_TABLE} is takeback's own table`);
  const filter = filterOf(session, table);
  const conditions = conditionsOf(session, where, (name) => granted(session, table, name, 'where'));
  if (!filter || filter === 'all') return { table, conditions };
  // PostgreSQL rejects such a pattern only once a row matches up to its end, and that row may be another user's.
  for (const [operator, pattern] of Object.values(where).flatMap(testsIn)) {
    if (operator === 'like' && (pattern as string).replaceAll('\\\\', '').endsWith('\\'))
      throw new Refused('where: a like pattern may not end with a single backslash');
  }
  return { table, filter, conditions: [matching(session, table, filter), ...conditions] };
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

const whereOf = (conditions: Condition[], values: Values): string =>
  conditions.length > 0 ? `WHERE ${allOf(conditions)(values)}` : '';

export const outsideFilter = ({ name }: Table): string =>
  `it would put a row of ${name} outside the rows that this user may change`;

export function* requestOf(session: Session, operation: Operation, args: Args, startedAt: Date): Sql<Request> {
  const { table, filter, conditions } = yield* scopeOf(session, args);
  const { softDelete, harmlessTriggers } = session.settings.tables.get(args.table) ?? {};
  checkTriggerNames(table, harmlessTriggers);
  if (operation !== 'insert' && Object.keys(args.where ?? {}).length === 0)
    throw new Refused('where: name at least one column');
  const place = args.set ? 'set' : 'values';
  const cells = Object.entries(args.set ?? args.values ?? {}).map(([name, value]): [string, Cell] => {
    const cell = encode(session, value, granted(session, table, name, place));
    // Before the write, in which a unique index could give away what another user has.
    if (filter && allows(session, table, filter, name, cell) === false)
      throw new Refused(`${place}.${name}: ${outsideFilter(table)}`);
    return [name, cell];
  });

  if (operation === 'soft_delete' && softDelete !== undefined) {
    const { column, flag, unmarked } = usableMark(table, markOf(session, table, softDelete));
    cells.push([column.name, encode(session, flag ?? startedAt.toISOString(), column)]);
    // A row that is marked already keeps its mark.
    conditions.push(unmarked);
  }
  return {
    write: operation === 'insert' || operation === 'delete' ? operation : 'update',
    table,
    cells: {
      ...(operation === 'insert' && filter && fixedCells(session, table, filter)),
      ...Object.fromEntries(cells),
    },
    where: (values) => whereOf(conditions, values),
    filter,
  };
}

export function* select(session: Session, args: Args): Sql<JsonObject> {
  const { limit = session.settings.maxRows, offset = 0, orderBy = [] } = args;
  const { table, conditions } = yield* scopeOf(session, args);
  const columns = args.columns?.map((name) => granted(session, table, name, 'columns')) ?? session.visible(table);
  // The key breaks ties, so that pages neither overlap nor skip.
  const order = orderBy
    .map(
      ({ column, descending }) => quote(granted(session, table, column, 'orderBy').name) + (descending ? ' DESC' : ''),
    )
    .concat(table.key.map(quote));
  const { softDelete } = session.settings.tables.get(args.table) ?? {};
  const mark = softDelete === undefined ? undefined : markOf(session, table, softDelete);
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
