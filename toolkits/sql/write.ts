// A call: lock and read the rows, write, and read what changed.
import { Refused, Unavailable } from '../../contract/errors.js';
import { groupBy } from '../../contract/common/group-by.js';
import { sameJson } from '../../contract/common/json.js';
import { fewOf } from '../../contract/common/text.js';
import type { Change, Receipt } from './barrier.js';
import { cascadeThrough, impactOf } from './cascade.js';
import { matching } from './conditions.js';
import { checkParents } from './enforce-filters.js';
import { query, type Row, type Sql } from './database.js';
import { rowDigest } from './inspect.js';
import { imageOf, type AffectedRows, type AffectedRow, findAffectedRows } from './affected-rows.js';
import { outsideFilter, type Request } from './request.js';
import { columnOf, listed, pick, rowOf, type Session, stored, Values } from './session.js';
import { digestOf, sample, type State, stateBefore } from './state.js';
import { type Expected, UNLIMITED, watchWrites } from './triggers.js';

// The engine prepares the call again, so guards and gates see the rows as they are now.
const moved = (what: string): Error => new Unavailable(`${what} changed after the call was prepared`);

/** The write went through, but this role can no longer lock the row, so no undo could reach it. */
export class RowHidden extends Refused {}

export function* write(session: Session, request: Request, prepared: State): Sql<Receipt> {
  const { table } = request;
  // Row security may let this role delete a row that it cannot lock. No before-image is kept then, so none is needed.
  const reader = prepared.failedTrial ? session.withoutLocks() : session;
  const reach = yield* findAffectedRows(reader, request);
  const found = stateBefore(session, request, reach);
  if (reach.irreversible !== undefined && reach.irreversible !== prepared.irreversible)
    throw new Refused(`since it was prepared, it has become irreversible: ${reach.irreversible}`);
  if (found.digest !== prepared.digest) throw moved('the rows');

  const before = prepared.failedTrial ? prepared : found;
  const captures = before.irreversible === undefined;
  const expected: Expected = captures ? expectedOf(request, reach) : new Map<never, never>();
  const [{ count, row }, elsewhere] = yield* watchWrites(session.dialect, expected, send(session, request, captures));
  // The rows that were read are locked, so any further row was added since, and has no before-image.
  if (request.write !== 'insert' && count > reach.count) throw moved('the rows');
  if (elsewhere.length > 0)
    throw new Refused(
      `a trigger that is declared harmless made further writes to ${fewOf(elsewhere)}, which no undo would take back, ` +
        'so the call was rolled back; remove the trigger from harmlessTriggers',
    );
  if (request.write === 'insert' && row) yield* checkParents(session, request, row);
  if (yield* session.schemaChanged()) throw new Refused('the definition of a table changed while it was written');

  let changes: Change[] = [];
  let result: Receipt['result'] = { count: captures || table.uncounted ? reach.count : count };
  if (request.write === 'insert') {
    const [made] = captures && row ? yield* session.find(table, [row]) : [row];
    if (captures && !made) throw new Refused(`values: give the primary key of ${table.name}`);
    if (captures && made) changes = [{ table: table.name, before: null, after: pick(made, allOf(request)) }];
    result = { row: made ? session.show(table, made) : null };
  } else if (captures) changes = yield* changesTo(session, reach.rows, row ?? {});

  const left = changes.flatMap((change) => (change.table === table.name && change.after ? [change.after] : []));
  const digest = captures && changes.length === 0 ? before.digest : digestOf(['after', changes]);
  const matched = reach.rows.slice(0, reach.count);
  const changed = captures && request.write === 'update' && changedBy(session, request, matched, row ?? {});
  const after = { rows: sample(session, table, left), ...changed, digest };
  const zone = yield* session.dialect.zone();
  return { table: table.name, result, before, after, changes, zone, filters: reach.filters };
}

/** A cascade, or a trigger's UPDATE of its own row, can write one row several times. */
function expectedOf(request: Request, { count, rows }: AffectedRows): Expected {
  const { table, write } = request;
  const most = { written: write === 'delete' ? 0 : count, deleted: write === 'insert' ? 0 : count };
  const cascaded = rows.slice(count).map((one) => one.table);
  const isExact =
    !table.selfUpdating &&
    !table.links.some((link) => link.child === table.name && cascadeThrough(link, impactOf(request)));
  return new Map([[table, isExact ? most : UNLIMITED], ...cascaded.map((child) => [child, UNLIMITED] as const)]);
}

/** An update can match rows that already hold its values. `set` is those values, as the database keeps them. */
function changedBy(
  session: Session,
  { table, cells }: Request,
  matched: AffectedRow[],
  set: Row,
): Pick<State, 'count' | 'columns'> {
  const names = Object.keys(cells);
  const differs = ({ row }: AffectedRow, name: string): boolean => !sameJson(row[name], set[name]);
  return {
    count: matched.filter((one) => names.some((name) => differs(one, name))).length,
    columns: Object.keys(session.show(table, set)).filter((name) => matched.some((one) => differs(one, name))),
  };
}

const allOf = ({ table }: Request): string[] => [...table.key, ...stored(table)];

/** `row` is what was written, as the database keeps it. */
function* send(session: Session, request: Request, captures: boolean): Sql<{ count: number; row?: Row }> {
  const { table, cells, write, filter } = request;
  const values = new Values();
  const written = Object.keys(cells).map((name) => columnOf(table, name));
  const returned = write === 'insert' ? table.columns : captures ? written : [];
  let text: string;
  if (write === 'insert') {
    const places = Object.values(cells).map((cell) => values.add(cell));
    const given = places.length > 0 ? `(${listed(written)}) VALUES (${places.join(', ')})` : 'DEFAULT VALUES';
    text = `INSERT ${table.strictly} INTO ${table.sql} ${given}`;
  } else if (write === 'update') {
    text = `UPDATE ${table.strictly} ${table.sql} SET ${values.equal(table, cells).join(', ')} ${request.where(values)}`;
  } else text = `DELETE FROM ${table.sql} ${request.where(values)}`;
  const inside = filter && write !== 'delete' ? matching(session, table, filter)(values) : undefined;
  const outputs = [listed(returned), inside && `CASE WHEN ${inside} THEN 'inside' END`].filter(Boolean);
  if (outputs.length > 0) text += ` RETURNING ${outputs.join(', ')}`;
  const { count, rows } = yield* query(text, values.cells);
  if (inside && rows.some((cells) => cells.at(-1) === null)) throw new Refused(outsideFilter(table));
  return { count, row: rows[0] && rowOf(returned, rows[0]) };
}

/** Reads each row again, so that the record holds what the database did and not what it was expected to do. */
function* changesTo(session: Session, reached: AffectedRow[], set: Row): Sql<Change[]> {
  const now = new Map<AffectedRow, Row | undefined>();
  for (const [table, group] of groupBy(reached, (one) => one.table)) {
    const expected = group.map(({ row, written }) => {
      const known = [...written].flatMap(([name, from]) => (from === undefined ? [] : [[name, set[from] ?? null]]));
      return { ...row, ...(Object.fromEntries(known) as Row) };
    });
    const found = yield* session.find(table, expected);
    group.forEach((one, index) => now.set(one, found[index]));
  }
  return reached.flatMap((one): Change[] => {
    const { table, row, deleted, written } = one;
    const after = now.get(one);
    if (!after && deleted) return [{ table: table.name, before: imageOf(one), after: null }];
    if (after && deleted)
      throw new Refused(`a row of ${table.name} was not deleted, as when row security forbids it, so nothing was`);
    if (!after) throw new RowHidden(`a row of ${table.name} could not be found after the write, so it was rolled back`);
    const changed = stored(table).filter((name) => !sameJson(row[name], after[name]));
    if (changed.length === 0) return [];
    const stamps = table.stamped ? changed.filter((name) => !written.has(name)) : [];
    const kept = [...table.key, ...changed.filter((name) => !stamps.includes(name))];
    const change = { table: table.name, before: pick(row, kept), after: pick(after, kept) };
    return [table.stamped ? { ...change, stamps: pick(row, stamps), left: rowDigest(table, after) } : change];
  });
}
