// Keeps a write from reaching another user's rows through foreign keys, in either direction.
import { Refused } from '../../contract/errors.js';
import { canonical } from '../../contract/common/json.js';
import { plural } from '../../contract/common/text.js';
import { cascadeThrough, type Impact, impactOf } from './cascade.js';
import { matching } from './conditions.js';
import { query, quote, type Row, type Sql, type Table } from './database.js';
import { allows, filterOf, hasColumn, portableColumns } from './filter.js';
import type { Where } from './input.js';
import { configLine } from './options.js';
import type { Request } from './request.js';
import { type Condition, type Session, Values } from './session.js';

/** The filter of each table that a write changes. */
export type Filters = Record<string, Where>;

/** The most rows that are followed to check a cascade, unless `maxRows` is higher. */
const CHECKED_ROWS = 10_000;

const usesFilters = ({ settings }: Session): boolean =>
  [...settings.tables.values()].some(({ rows }) => typeof rows === 'function');

/** Refuses a write that would leave the filters. It does so for an irreversible write too. */
export function* enforceRowFilters(session: Session, request: Request): Sql<Filters | undefined> {
  if (!usesFilters(session)) return undefined;
  yield* checkParents(session, request, request.cells);
  const filters = request.write === 'insert' ? {} : yield* checkCascades(session, request);
  return { ...filters, ...(request.filter && { [request.table.name]: request.filter }) };
}

/** A table with no `rows` of its own is filtered by the columns that it has in common with `filter`. */
function inherited(from: Table, filter: Where, to: Table): Where {
  const common = portableColumns(from, Object.keys(filter)).filter((name) => hasColumn(to, name));
  return Object.fromEntries(common.map((name) => [name, filter[name] ?? null]));
}

/** Another user's row gets the same answer as a missing one. */
export function* checkParents(session: Session, request: Request, cells: Row): Sql<void> {
  const { table, write } = request;
  if (!usesFilters(session)) return;
  for (const { parent: name, pairs } of table.parents) {
    const given = pairs.map(([from]) => from).filter((from) => Object.hasOwn(cells, from));
    const kept = pairs.map(([from]) => from).filter((from) => !given.includes(from));
    if (given.length === 0 || given.some((from) => cells[from] === null)) continue;
    // The columns that get their defaults are checked after the insert.
    if (write === 'insert' && kept.length > 0) continue;
    const parent = yield* session.table(name);
    const own = filterOf(session, parent);
    const filter = own ?? inherited(table, request.filter ?? {}, parent);
    if (filter === 'all' || Object.keys(filter).length === 0) continue;

    const values = new Values();
    const keys = pairs.map(
      ([from, to]) => `p.${quote(to)} = ${given.includes(from) ? values.add(cells[from] ?? null) : `t.${quote(from)}`}`,
    );
    const mine = [...keys, matching(session, parent, filter)(values, 'p.')].join(' AND ');
    const tests = [
      `NOT EXISTS (SELECT 1 FROM ${parent.sql} p WHERE ${mine})`,
      ...kept.map((from) => `t.${quote(from)} IS NOT NULL`),
    ];
    const rows = write === 'insert' ? 'WHERE' : `FROM ${table.sql} t ${request.where(values)} AND`;
    if ((yield* query(`SELECT 1 ${rows} ${tests.join(' AND ')} LIMIT 1`, values.cells)).rows.length === 0) continue;
    const hint = own ? '' : `; if all users share its rows, add ${configLine(session.settings, name, "rows: 'all'")}`;
    throw new Refused(`${given.join(', ')}: ${name} has no such row that this user may refer to${hint}`);
  }
}

interface CascadeLevel extends Impact {
  rows: Row[];
  /** The nearest table above these rows that has a filter. */
  source?: { table: Table; filter: Where };
}

function* checkCascades(session: Session, request: Request): Sql<Filters> {
  const { table, filter } = request;
  const first = impactOf(request);
  if (!table.links.some((link) => cascadeThrough(link, first))) return {};
  const limit = Math.max(session.settings.maxRows, CHECKED_ROWS);
  const values = new Values();
  const matched = yield* session.select(table, `${request.where(values)} LIMIT ${limit + 1}`, values);
  const levels: CascadeLevel[] = [{ ...first, rows: matched, source: filter && { table, filter } }];
  const seen = new Set<string>();
  const filters: Filters = {};

  for (const level of levels) {
    if (level.rows.length > limit || seen.size > limit)
      throw new Refused(`it reaches more than ${plural(limit, 'row')}, too many to check against the rows filter`);
    for (const link of level.rows.length > 0 ? level.table.links : []) {
      const impact = cascadeThrough(link, level);
      if (!impact) continue;
      const child = yield* session.table(link.child);
      // The referenced columns are unique, so they find the parents even in a table that has no key.
      const parent = { ...level.table, key: link.pairs.map(([, to]) => to) };
      const children = child.opaque ? undefined : yield* session.children(parent, level.rows, link, limit + 1);
      if (children?.length === 0) continue;
      const where = filterBelow(session, level, child);
      if (!children && (where ?? level.source))
        throw new Refused(`its cascade cannot be checked against the rows filter: ${child.opaque}`);

      if (where) {
        const inside = matching(session, child, where);
        const outside: Condition = (values, alias) => `(${inside(values, alias)}) IS NOT TRUE`;
        const staysInside = [...impact.written].every(([name, from]) =>
          from ? allows(session, child, where, name, request.cells[from] ?? null) : !Object.hasOwn(where, name),
        );
        if (!staysInside || (yield* session.children(parent, level.rows, link, 1, outside)).length > 0)
          throw new Refused(`its cascade to ${child.name} would leave the rows that this user may change`);
        filters[child.name] = where;
      }
      const rows = (children ?? []).filter((row) => {
        const id = canonical([child.name, row, impact.deleted, [...impact.written.keys()]]);
        return !seen.has(id) && seen.add(id);
      });
      levels.push({ ...impact, table: child, rows, source: where ? { table: child, filter: where } : level.source });
    }
  }
  return filters;
}

/** A child with no `rows` of its own takes the filter from above, if it has all of that filter's columns. */
export function canInherit(from: Table, columns: string[], child: Table): boolean {
  return portableColumns(from, columns).filter((name) => hasColumn(child, name)).length === columns.length;
}

function filterBelow(session: Session, { source }: CascadeLevel, child: Table): Where | undefined {
  const own = filterOf(session, child);
  if (own ?? !source) return own === 'all' ? undefined : own;
  if (source && canInherit(source.table, Object.keys(source.filter), child)) return source.filter;
  throw new Refused(
    `its cascade reaches ${child.name}, which has no rows filter. Give it one in the config or, if its rows belong ` +
      `to the row that they refer to, add ${configLine(session.settings, child.name, "rows: 'all'")}`,
  );
}
