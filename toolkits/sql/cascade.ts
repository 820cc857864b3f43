// What a foreign key does to the rows that refer to a changed row.
import type { Link, Table } from './database.js';
import type { Request } from './request.js';
import { stored } from './session.js';

export interface Impact {
  table: Table;
  deleted: boolean;
  /** Each written column, and the column of the request that gives its new value, unless it is reset. */
  written: Map<string, string | undefined>;
}

export function impactOf({ table, write, cells }: Request): Impact {
  return { table, deleted: write === 'delete', written: new Map(Object.keys(cells).map((name) => [name, name])) };
}

/** What an impact on a parent does to its children. Nothing, if the database would rather refuse. */
export function cascadeThrough(link: Link, { table, deleted, written }: Impact): Omit<Impact, 'table'> | undefined {
  // A generated column can change with any other, to a value that is not known beforehand.
  const moved = link.pairs.filter(([, to]) => written.has(to) || !stored(table).includes(to));
  const action = deleted ? link.onDelete : moved.length > 0 ? link.onUpdate : 'none';
  if (action === 'none') return undefined;
  if (action === 'reset') {
    const columns = (deleted ? link.resetOnDelete : undefined) ?? link.pairs.map(([from]) => from);
    return { deleted: false, written: new Map(columns.map((from) => [from, undefined])) };
  }
  return { deleted, written: new Map(deleted ? [] : moved.map(([from, to]) => [from, written.get(to)])) };
}
