// From a `where` to SQL. A name is only ever looked up in the catalog, and a value is always a parameter.
import { Refused } from '../../contract/errors.js';
import { isObject, type Json } from '../../contract/common/json.js';
import { excerpt } from '../../contract/common/text.js';
import { type Cell, type Column, quote, type Table } from './database.js';
import type { Where } from './input.js';
import { columnOf, type Condition, type Session } from './session.js';

const SIGNS = { eq: '=', lt: '<', lte: '<=', gt: '>', gte: '>=', like: 'LIKE' };

export function encode({ dialect }: Session, value: Json, column: Column): Cell {
  if (Number.isInteger(value) && !Number.isSafeInteger(value))
    throw new Refused(`${column.name}: ${excerpt(value)} may have lost digits as a number; give it as a string`);
  return value === null ? null : dialect.encode(value, column);
}

/** Each operator of one column's test, with its operand. */
export const testsIn = (test: Json): [string, Json][] => Object.entries(isObject(test) ? test : { eq: test });

export function compare(session: Session, column: Column, operator: string, operand: Json): Condition {
  const name = (alias = ''): string => alias + quote(column.name);
  if (operand === null) return (_, alias) => `${name(alias)} IS ${operator === 'ne' ? 'NOT ' : ''}NULL`;
  if (operator === 'in') {
    const cells = (operand as Json[]).map((item) => encode(session, item, column));
    return (values, alias) => `${name(alias)} IN (${cells.map((cell) => values.add(cell)).join(', ')})`;
  }
  const cell = encode(session, operand, column);
  if (operator === 'ne') return (values, alias) => `(${name(alias)} <> ${values.add(cell)} OR ${name(alias)} IS NULL)`;
  return (values, alias) => `${name(alias)} ${SIGNS[operator as keyof typeof SIGNS]} ${values.add(cell)}`;
}

export function conditionsOf(session: Session, where: Where, columnNamed: (name: string) => Column): Condition[] {
  return Object.entries(where).flatMap(([name, test]) =>
    testsIn(test).map(([operator, operand]) => compare(session, columnNamed(name), operator, operand)),
  );
}

export function allOf(conditions: Condition[]): Condition {
  return (values, alias) => conditions.map((condition) => condition(values, alias)).join(' AND ');
}

/** For a `where` from the config, which may name hidden columns. */
export function matching(session: Session, table: Table, where: Where): Condition {
  return allOf(conditionsOf(session, where, (name) => columnOf(table, name)));
}
