// How a table with `softDelete` marks a deleted row.
import { Refused } from '../../contract/errors.js';
import type { Json } from '../../contract/common/json.js';
import { compare } from './conditions.js';
import type { Column, Table } from './database.js';
import type { TableOptions } from './options.js';
import { columnOf, type Condition, type Session } from './session.js';

interface Mark {
  column: Column;
  /** The value that marks a row. Without one, the call's time does. */
  flag?: Json;
  /** Matches the rows that are not deleted. Absent if the config does not say how to tell. */
  unmarked?: Condition;
}

const NUMBER = /^((tiny|small|medium|big)?int(eger|\d)?|numeric|decimal|real|float\d?|double|bit)\b/i;

export function markOf(session: Session, table: Table, option: NonNullable<TableOptions['softDelete']>): Mark {
  const { column: name, value, live } = typeof option === 'string' ? { column: option } : option;
  const column = columnOf(table, name);
  const flag = value ?? (/^bool/i.test(column.base) || undefined);
  if (live !== undefined) return { column, flag, unmarked: compare(session, column, 'eq', live) };
  if (flag !== undefined) return { column, flag, unmarked: compare(session, column, 'ne', flag) };
  return column.filled ? { column } : { column, unmarked: compare(session, column, 'eq', null) };
}

/** Refuses unless the config says both which rows are live and what marks one. */
export function usableMark(table: Table, mark: Mark): Mark & { unmarked: Condition } {
  const { column, flag, unmarked } = mark;
  const option = (rest: string): string => `in the config, set softDelete: { column: '${column.name}', ${rest} }`;
  if (flag === undefined && NUMBER.test(column.base))
    throw new Refused(
      `${column.name} holds numbers, so a time cannot mark a row of ${table.name}; ${option('value: 1')}`,
    );
  if (unmarked) return { ...mark, unmarked };
  throw new Refused(
    `${column.name} has a default or is NOT NULL, so NULL does not mean that a row of ${table.name} is live; ` +
      `${option("live: '…'")} with what a live row holds, or give the mark itself as value`,
  );
}
