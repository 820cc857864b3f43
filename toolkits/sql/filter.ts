// A table's `rows` option: which rows belong to the saga's user.
import { messageOf, Refused } from '../../contract/errors.js';
import { isObject, type Json, type JsonObject, sameJson } from '../../contract/common/json.js';
import type { Identity } from '../../contract/ledger/ledger.js';
import { encode, testsIn } from './conditions.js';
import type { Cell, Row, Table } from './database.js';
import { conditions, type Where } from './input.js';
import type { RowFilter } from './options.js';
import { columnOf, type Session } from './session.js';

/** The table's `rows` option, under any name that the config has for the table. */
export function rowsOptionOf(session: Session, table: Table): RowFilter | 'all' | undefined {
  const options = session.grantsOf(table).flatMap(({ rows }) => rows ?? []);
  return options.find((rows) => rows !== 'all') ?? options[0];
}

export function filterOf(session: Session, table: Table): Where | 'all' | undefined {
  const rows = rowsOptionOf(session, table);
  return typeof rows === 'function' ? evaluate(rows, session.caller, `the rows filter of ${table.name}`) : rows;
}

/** Reading a missing value refuses the call, before the function can turn it into NULL, "undefined" or no condition. */
function evaluate(rows: RowFilter, { user, context = {} }: Identity, place: string): Where {
  const views = new WeakSet<object>();
  const strict = (object: JsonObject, path: string): JsonObject => {
    const view = new Proxy(object, {
      get(target, name): unknown {
        const value = Reflect.get(target, name) as Json | undefined;
        if (typeof name === 'symbol') return value;
        if (value === undefined || value === null || value === '')
          throw new Refused(`${place} needs ${path}${name}, and this saga has none; pass it to start() or open()`);
        return isObject(value) ? strict(value, `${path}${name}.`) : value;
      },
    });
    views.add(view);
    return view;
  };

  let where: unknown;
  try {
    where = rows(strict(structuredClone({ user: user ?? null, context }), '') as Parameters<RowFilter>[0]);
  } catch (error) {
    throw error instanceof Refused ? error : new Refused(`${place} failed: ${messageOf(error)}`);
  }
  const tests = Object.entries(isObject(where) ? where : {});
  if (tests.length === 0)
    throw new Refused(`${place} must return at least one condition, such as { customer_id: user }, and not a promise`);
  for (const [name, test] of tests) {
    // An object from the context would be read as operators, and { ne: null } matches every customer.
    const parts = isObject(test) && !views.has(test) ? Object.values(test) : [test];
    if (
      parts.some((part) => part === undefined || (isObject(part) && views.has(part))) ||
      !conditions.safeParse({ [name]: test }).success
    )
      throw new Refused(`${place} gave no valid condition for ${name}`);
  }
  return Object.fromEntries(tests) as Where;
}

/** The columns of a filter that mean the same in another table. A table's own id does not. */
export function portableColumns({ key }: Table, columns: string[]): string[] {
  return columns.filter((name) => key.length !== 1 || key[0] !== name);
}

export const hasColumn = (table: Table, name: string): boolean => table.columns.some((one) => one.name === name);

/** The values that the filter fixes, which an insert gets without naming them. */
export function fixedCells(session: Session, table: Table, filter: Where): Row {
  const fixed = Object.entries(filter).flatMap(([name, test]) => {
    const column = columnOf(table, name);
    const equal = testsIn(test).filter(([operator]) => operator === 'eq' && !column.generated);
    return equal.map(([, value]): [string, Cell] => [name, encode(session, value, column)]);
  });
  return Object.fromEntries(fixed);
}

/** Whether the filter lets a column hold the value. Undefined if only the database can tell. */
export function allows(session: Session, table: Table, filter: Where, name: string, cell: Cell): boolean | undefined {
  if (!Object.hasOwn(filter, name)) return true;
  const column = columnOf(table, name);
  // A context may hold as text what the column holds as a number.
  const plain = (one: Cell): Cell => (isObject(one) && 'integer' in one ? one.integer : one);
  const isCell = (value: Json): boolean => sameJson(plain(encode(session, value, column)), plain(cell));
  const verdicts = testsIn(filter[name] ?? null).map(([operator, operand]) => {
    if (operator === 'eq') return isCell(operand);
    return operator === 'in' ? (operand as Json[]).some(isCell) : undefined;
  });
  return verdicts.includes(false) ? false : verdicts.every(Boolean) || undefined;
}
