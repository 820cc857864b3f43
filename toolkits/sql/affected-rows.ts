// Every row that a write would change, by itself or through foreign keys; or why that cannot be known.
import { jsonBytes } from '../../contract/common/json.js';
import { formatBytes } from '../../contract/limits.js';
import { plural } from '../../contract/common/text.js';
import { cascadeThrough, type Impact, impactOf } from './cascade.js';
import { enforceRowFilters, type Filters } from './enforce-filters.js';
import { type Row, type Sql, type Table, texts, type Write } from './database.js';
import type { Request } from './request.js';
import { identify, inKeyOrder, pick, type Session, stored, Values } from './session.js';

const MAX_IMAGE_BYTES = 16 * 1024 * 1024;

export interface AffectedRow extends Impact {
  row: Row;
}

export interface AffectedRows {
  /** The number of rows that the request itself matches. They come first in `rows`. */
  count: number;
  rows: AffectedRow[];
  irreversible?: string;
  filters?: Filters;
}

/** The key of a row, and the columns that the write may change. */
export function imageOf({ table, row, deleted, written }: AffectedRow): Row {
  return pick(row, [...table.key, ...(deleted ? stored(table) : written.keys())]);
}

export function obstacleTo(table: Table, write: Write, hasRows = true): string | undefined {
  const obstacle = table.obstacles.find(({ on, always }) => on.includes(write) && (hasRows || always));
  return obstacle?.why ?? (hasRows && table.key.length === 0 ? `${table.name} has no primary key` : undefined);
}

export function* findAffectedRows(session: Session, request: Request): Sql<AffectedRows> {
  const { table, write } = request;
  const filters = yield* enforceRowFilters(session, request);
  if (write === 'insert') return { count: 1, rows: [], filters, irreversible: yield* insertObstacle(session, table) };

  const { maxRows } = session.settings;
  const values = new Values();
  const rows = yield* session.select(
    table,
    `${request.where(values)} ${inKeyOrder(table)} LIMIT ${maxRows + 1}`,
    values,
  );
  const impact = impactOf(request);
  const reached = rows.map((row) => ({ ...impact, row }));
  const irreversible =
    obstacleTo(table, write) ??
    (rows.length > maxRows ? tooMany(maxRows) : undefined) ??
    (yield* followCascades(session, impact, reached)) ??
    imageObstacle(session, reached);
  const count = rows.length > maxRows ? yield* countOf(request) : rows.length;
  return { count, rows: reached, irreversible, filters };
}

const tooMany = (maxRows: number): string => `it changes more than ${plural(maxRows, 'row')}`;

function* countOf(request: Request): Sql<number> {
  const values = new Values();
  const text = `SELECT CAST(count(*) AS text) FROM ${request.table.sql} ${request.where(values)}`;
  return Number((yield* texts(text, values.cells))[0]?.[0]);
}

/** The undo of an insert is a delete, which must be seen to take nothing else with it. */
function* insertObstacle(session: Session, table: Table): Sql<string | undefined> {
  let obstacle = obstacleTo(table, 'insert');
  for (const { child: name, onDelete } of table.links.filter(({ onDelete }) => onDelete !== 'none')) {
    const child = yield* session.table(name);
    obstacle ??= child.opaque ?? obstacleTo(child, onDelete === 'cascade' ? 'delete' : 'update', false);
  }
  return obstacle;
}

/** Adds the rows that foreign keys carry the write to, parents first. Returns a reason if it has to stop. */
function* followCascades(session: Session, first: Impact, reached: AffectedRow[]): Sql<string | undefined> {
  const { maxRows } = session.settings;
  const known = new Map(reached.map((one) => [identify(one.table, one.row), one]));
  const levels = reached.length > 0 ? [{ ...first, rows: reached.map(({ row }) => row) }] : [];
  for (const level of levels) {
    for (const link of level.table.links) {
      const impact = cascadeThrough(link, level);
      if (!impact) continue;
      const table = yield* session.table(link.child);
      if (table.opaque) return table.opaque;
      const children = yield* session.children(level.table, level.rows, link, maxRows + 1);
      const obstacle = obstacleTo(table, impact.deleted ? 'delete' : 'update', children.length > 0);
      if (obstacle) return obstacle;

      const rows = children.filter((row) => {
        const id = identify(table, row);
        const one = known.get(id) ?? { table, row, deleted: false, written: new Map() };
        const news = impact.deleted || [...impact.written.keys()].some((name) => !one.written.has(name));
        if (one.deleted || !news) return false;
        Object.assign(one, { deleted: impact.deleted, written: new Map([...impact.written, ...one.written]) });
        if (!known.has(id)) reached.push(one);
        known.set(id, one);
        return true;
      });
      if (reached.length > maxRows) return tooMany(maxRows);
      if (rows.length > 0) levels.push({ ...impact, table, rows });
    }
  }
  return undefined;
}

function imageObstacle({ dialect }: Session, reached: AffectedRow[]): string | undefined {
  let bytes = 0;
  for (const one of reached) {
    const { table, row, deleted, written } = one;
    const image = imageOf(one);
    bytes += jsonBytes(image);
    if (bytes > MAX_IMAGE_BYTES) return `it changes more than ${formatBytes(MAX_IMAGE_BYTES)} of data`;
    if (table.key.some((name) => row[name] === null)) return `a row of ${table.name} has a null in its primary key`;
    if (!deleted && table.key.some((name) => written.has(name) && written.get(name) === undefined))
      return `it resets the primary key of a row of ${table.name}`;
    if (!Object.values(image).every((cell) => dialect.exact(cell)))
      return `a row of ${table.name} holds text that may not be valid Unicode`;
  }
  return undefined;
}
