// Values keep their storage class, so that 1, 1.0, '1' and x'31' each come back as they were.
import type { Json } from '../../../contract/common/json.js';
import { hexOf } from '../bytes.js';
import { type Cell, type Dialect, nothing, query, type Sql } from '../database.js';
import { columnOf, listed, Values } from '../session.js';
import { exists, pauseTriggers, table } from './catalog.js';

function encode(value: Json): Cell {
  if (typeof value === 'string') return value;
  if (typeof value === 'boolean') return { integer: value ? '1' : '0' };
  if (typeof value === 'number') return Number.isInteger(value) ? { integer: String(value) } : { real: String(value) };
  const hex = hexOf(value);
  return hex === undefined ? JSON.stringify(value) : { hex };
}

function show(cell: Cell): Json {
  if (cell === null || typeof cell === 'string' || 'hex' in cell) return cell;
  const text = 'integer' in cell ? cell.integer : cell.real;
  return Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER ? Number(text) : text;
}

function* deferForeignKeys(): Sql<boolean> {
  yield* query('PRAGMA defer_foreign_keys = ON');
  return true;
}

export const sqliteDialect: Dialect = {
  exists,
  table,
  isNamed: (table, name) => name.toLowerCase() === table.name.toLowerCase(),
  encode,
  show,
  // SQLite lets text hold any bytes, and the driver reads a broken sequence as this character.
  exact: (cell) => typeof cell !== 'string' || !cell.includes('\ufffd'),
  *reinsert(groups) {
    // Until the commit, so that rows which refer to each other need no order.
    yield* deferForeignKeys();
    for (const [into, rows] of groups) {
      for (const row of rows) {
        const values = new Values();
        const names = Object.keys(row);
        const columns = names.map((name) => columnOf(into, name)).filter(({ generated }) => !generated);
        const places = columns.map(({ name }) => values.add(row[name] ?? null)).join(', ');
        yield* query(`INSERT ${into.strictly} INTO ${into.sql} (${listed(columns)}) VALUES (${places})`, values.cells);
      }
    }
  },
  deferForeignKeys,
  // BEGIN IMMEDIATE has taken the one write lock already.
  hold: () => nothing(undefined),
  // Whoever can read the file can read every table.
  protectBarrier: () => nothing(undefined),
  zone: () => nothing(''),
  pauseTriggers,
  // A trigger's source shows all that it writes.
  writeCounts: () => nothing([]),
  lockRows: '',
  skipLocked: '',
  timeType: 'text',
};
