// The tools as a model sees them.
import { z } from 'zod';
import type { Json } from '../../contract/common/json.js';
import type { Operation, Settings } from './options.js';

export type Where = Record<string, Json>;

export interface Args {
  table: string;
  where?: Where;
  values?: Record<string, Json>;
  set?: Record<string, Json>;
  columns?: string[];
  orderBy?: { column: string; descending?: boolean }[];
  limit?: number;
  offset?: number;
}

const filled = (object: object): boolean => Object.keys(object).length > 0;

const scalar = z.union([z.string(), z.number(), z.boolean()]);
const value = z.union([scalar, z.null(), z.array(z.unknown()), z.record(z.string(), z.unknown())]);
const row = z.record(z.string(), value);

const comparison = z
  .strictObject({
    eq: value,
    ne: value,
    lt: scalar,
    lte: scalar,
    gt: scalar,
    gte: scalar,
    in: z.array(scalar).min(1).max(1000),
    like: z.string(),
  })
  .partial()
  .refine(filled, 'give at least one of eq, ne, lt, lte, gt, gte, in and like');

export const conditions = z.record(z.string(), z.union([scalar, z.null(), comparison]));
const WHERE =
  'Conditions by column, all of which must hold, such as {"id": 7} or {"price": {"gte": 10}, "note": null}.';
const where = conditions
  .refine(filled, 'name at least one column; a write to every row is refused')
  .meta({ description: `${WHERE} At least one.`, minProperties: 1 });

const VALUES = 'By column. Give a long or exact number as a string, a time as ISO 8601, and bytes as {"hex": "00ff"}.';

export function inputOf(operation: Operation, tables: string[], { maxRows }: Settings): z.ZodType<Args> {
  const table = z.enum(tables);
  const shapes = {
    select: {
      where: conditions.describe(WHERE).optional(),
      columns: z.array(z.string()).min(1).describe('The default is every column.').optional(),
      orderBy: z.array(z.strictObject({ column: z.string(), descending: z.boolean().optional() })).optional(),
      limit: z.int().min(1).max(maxRows).default(Math.min(100, maxRows)),
      offset: z.int().min(0).optional(),
    },
    insert: { values: row.describe(`${VALUES} A column that is left out gets its default.`) },
    update: {
      where,
      set: row.refine(filled, 'name at least one column').meta({ description: VALUES, minProperties: 1 }),
    },
    delete: { where },
    soft_delete: { where },
  };
  return z.strictObject({ table, ...shapes[operation] }) as z.ZodType<Args>;
}

export function outputOf(operation: Operation): z.ZodType {
  const shown = z.record(z.string(), z.unknown());
  if (operation === 'select')
    return z.object({ rows: z.array(shown), more: z.boolean(), columns: z.record(z.string(), z.string()) });
  return operation === 'insert' ? z.object({ row: shown.nullable() }) : z.object({ count: z.int() });
}

const PURPOSES: Record<Operation, string> = {
  select: 'Read rows of a table. Returns the rows, whether there are more, and the name and type of each column.',
  insert: 'Add one row to a table. Returns the row, with its id and defaults.',
  update: 'Change columns of the rows that match. Returns how many matched.',
  delete: 'Delete the rows that match, and whatever the database deletes with them. Returns how many matched.',
  soft_delete: 'Mark the rows that match as deleted, and keep them in the table. Returns how many were marked.',
};

export function descriptionOf(operation: Operation, tables: string[], settings: Settings): string {
  const about = tables.map((name) => {
    const { columns, description, softDelete, rows } = settings.tables.get(name) ?? {};
    const mark = typeof softDelete === 'object' ? softDelete.column : softDelete;
    const hides = operation === 'select' ? `, which is left out unless where names ${mark}` : '';
    const notes = [
      description,
      typeof rows === 'function' && "only this user's rows; a new row gets its owner by itself",
      columns && `columns: ${columns.join(', ')}`,
      mark && `${mark} marks a deleted row${hides}`,
    ];
    return notes.some(Boolean) ? `${name} (${notes.filter(Boolean).join('; ')})` : name;
  });
  return `${PURPOSES[operation]} Tables: ${about.join(', ')}.`;
}
