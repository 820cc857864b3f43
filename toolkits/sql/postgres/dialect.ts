// Values travel as PostgreSQL's own text, which is exact for every type.
import { Refused } from '../../../contract/errors.js';
import type { Json } from '../../../contract/common/json.js';
import { hexOf } from '../bytes.js';
import { type Cell, type Column, type Dialect, nothing, query, quote, texts } from '../database.js';
import { exists, table } from './catalog.js';
import { protectBarrier } from './privacy.js';
import { pauseTriggers, writeCounts } from './triggers.js';
import { columnOf, listed, Values } from '../session.js';

const textOf = (value: Json): string => (typeof value === 'string' ? value : JSON.stringify(value));

function arrayLiteral(items: Json[]): string {
  const element = (item: Json): string => {
    if (item === null) return 'NULL';
    return Array.isArray(item) ? arrayLiteral(item) : `"${textOf(item).replace(/["\\]/g, '\\$&')}"`;
  };
  return `{${items.map(element).join(',')}}`;
}

function encode(value: Json, { name, type, base }: Column): Cell {
  if (typeof value !== 'object' || base === 'json' || base === 'jsonb') return textOf(value);
  if (base === 'array' && Array.isArray(value)) return arrayLiteral(value);
  const hex = base === 'bytea' ? hexOf(value) : undefined;
  if (hex === undefined) throw new Refused(`${name}: this ${Array.isArray(value) ? 'list' : 'object'} is no ${type}`);
  return `\\x${hex}`;
}

/** Whatever is shown can be written back to give the same value. */
function show(cell: Cell, { base }: Column): Json {
  if (typeof cell !== 'string') return cell;
  if (base === 'bool') return cell === 't';
  if (base === 'bytea') return { hex: cell.slice(2) };
  if (/^(int|float)\d$/.test(base)) return Math.abs(Number(cell)) <= Number.MAX_SAFE_INTEGER ? Number(cell) : cell;
  if (base !== 'json' && base !== 'jsonb') return cell;
  const outsideStrings = cell.replace(/\\./g, '').replace(/"[^"]*"/g, '');
  const value = /[\d.]{16}|\de/i.test(outsideStrings) ? null : (JSON.parse(cell) as Json);
  return value === null || typeof value === 'string' ? cell : value;
}

export const postgresDialect: Dialect = {
  exists,
  table,
  isNamed: (table, name) =>
    name === table.name ||
    table.sql ===
      name
        .split(/\.(.*)/s, 2)
        .map(quote)
        .join('.'),
  encode,
  show,
  exact: () => true,
  *reinsert(groups) {
    // One statement, because foreign keys are checked at its end: rows that refer to each other need no order.
    const values = new Values();
    const inserts = [...groups].map(([into, rows], index) => {
      const names = Object.keys(rows[0] ?? {});
      const columns = names.map((name) => columnOf(into, name)).filter(({ generated }) => !generated);
      const lists = rows.map((row) => columns.map(({ name }) => row[name]));
      const casts = columns.map(({ type }, place) => `CAST(cells ->> ${place} AS ${type})`);
      return `restored_${index} AS (INSERT INTO ${into.sql} (${listed(columns)}) OVERRIDING SYSTEM VALUE
        SELECT ${casts.join(', ')} FROM json_array_elements(${values.add(JSON.stringify(lists))}) AS cells)`;
    });
    yield* query(`WITH ${inserts.join(', ')} SELECT`, values.cells);
  },
  deferForeignKeys: () => nothing(false),
  *hold(name) {
    yield* query('SELECT pg_advisory_xact_lock(hashtextextended($1, 0))', [`takeback:${name}`]);
  },
  protectBarrier() {
    return protectBarrier(this);
  },
  *zone(zone) {
    const text = `SELECT set_config('TimeZone', coalesce($1, current_setting('TimeZone')), true)`;
    return (yield* texts<[string]>(text, [zone ?? null]))[0]?.[0] ?? 'UTC';
  },
  pauseTriggers,
  writeCounts,
  lockRows: 'FOR UPDATE OF t',
  skipLocked: 'FOR UPDATE SKIP LOCKED',
  timeType: 'timestamptz',
};
