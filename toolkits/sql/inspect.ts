// Compares the rows as they are now with what a call found and what it left.
import { groupBy } from '../../contract/common/group-by.js';
import { type JsonObject, sameJson } from '../../contract/common/json.js';
import { excerpt } from '../../contract/common/text.js';
import { type Change, type Overwritten, readLeftovers, type Receipt } from './barrier.js';
import { matching } from './conditions.js';
import type { Row, Sql, Table } from './database.js';
import { obstacleTo } from './affected-rows.js';
import { identify, keyOf, pick, type Session, stored } from './session.js';
import { digestOf, sample, type State } from './state.js';

export interface RowStatus extends Omit<Change, 'table'> {
  table: Table;
  now: Row | undefined;
  /** The row is outside the call's `rows` filter now, so it is neither shown nor written. */
  foreign?: boolean;
  /** The columns that still hold what a trigger wrote during an earlier undo. */
  leftovers?: string[];
  /** In a table with harmless triggers: nothing but undos has written the row since the call. */
  untouched?: boolean;
}

interface Conflicts {
  /** What force may write over. */
  edits: string[];
  /** Rows of others that the undo would change, delete or orphan. Force does not reach these. */
  dependents: string[];
}

/** A forced undo is refused while there is such a row. */
const NO_FORCE = 'a forced undo cannot write that row either, so change it by hand and retry, or keep the step';

export const differing = (now: Row, image: Row): string[] =>
  Object.keys(image).filter((name) => !sameJson(now[name], image[name]));

export const rowDigest = (table: Table, row: Row): string => digestOf(pick(row, stored(table)));

/** Whether what the call itself wrote is back. Stamps do not count. */
export function isRestored({ before, after, now, leftovers = [] }: RowStatus): boolean {
  if (!before || !now) return !before && !now;
  return differing(now, before).every((name) => !after && leftovers.includes(name));
}

/** An update that set a column to the value that it had still fires the triggers. */
export const onlyStamped = ({ before, after }: RowStatus): boolean => sameJson(before, after);

export function* rowStatuses(session: Session, { changes, zone, filters = {} }: Receipt): Sql<RowStatus[]> {
  yield* session.dialect.zone(zone);
  const statuses: RowStatus[] = [];
  for (const change of changes) statuses.push({ ...change, table: yield* session.table(change.table), now: undefined });
  for (const [table, group] of groupBy(statuses, (one) => one.table)) {
    // A row whose key the call changed may be under either one.
    for (const side of ['after', 'before'] as const) {
      const sought = group.filter((one) => one[side] && !one.now);
      const keys = sought.map((one) => one[side] ?? {});
      const found = yield* session.find(table, keys);
      sought.forEach((one, index) => (one.now = found[index]));
    }
    const present = group.filter((one) => one.now);
    const rows = present.map(({ now }) => now ?? {});
    const filter = Object.hasOwn(filters, table.name) ? filters[table.name] : undefined;
    const mine = filter ? yield* session.find(table, rows, matching(session, table, filter)) : rows;
    const leftovers = table.stamped ? yield* readLeftovers(session, table, rows) : [];
    for (const [index, one] of present.entries()) {
      const [now = {}, left = {}] = [rows[index], leftovers[index]];
      one.foreign = !mine[index];
      one.leftovers = Object.keys(left).filter((name) => sameJson(now[name], left[name]));
      one.untouched = !one.foreign && !!one.left && (one.left === rowDigest(table, now) || one.leftovers.length > 0);
    }
  }
  return statuses;
}

export function nameRow(session: Session, table: Table, row: Row): string {
  const key = Object.entries(session.show(table, keyOf(table, row)));
  if (key.length === 0) return `a row of ${table.name}`;
  return `the row of ${table.name} with ${key.map(([name, value]) => `${name} ${excerpt(value, 40)}`).join(' and ')}`;
}

function editsOf(session: Session, status: RowStatus): string[] {
  const { table, before, after, now, leftovers = [] } = status;
  const row = nameRow(session, table, after ?? before ?? {});
  if (!now) return before && after ? [`${row} has been deleted`] : [];
  if (!after) return [`${row} exists again, with other values`];
  // A column that someone has already put back is no obstacle.
  const edited = differing(now, after).filter(
    (name) => !leftovers.includes(name) && (!before || !sameJson(now[name], before[name])),
  );
  const [found, left] = [session.show(table, now), session.show(table, after)];
  return edited.map((name) =>
    Object.hasOwn(found, name)
      ? `in ${row}, ${name} is now ${excerpt(found[name], 60)}, and the call left ${excerpt(left[name], 60)}`
      : `in ${row}, ${name} has changed`,
  );
}

export function* conflictsOf(session: Session, { filters }: Receipt, statuses: RowStatus[]): Sql<Conflicts> {
  const unrestored = statuses.filter((one) => !isRestored(one));
  const open = unrestored.filter(({ foreign }) => !foreign);
  const edits = open.flatMap((one) => editsOf(session, one));
  const dependents = unrestored
    .filter(({ foreign }) => foreign)
    .map(
      ({ table, before, after }) => `${nameRow(session, table, after ?? before ?? {})} is now outside the rows filter`,
    );
  const own = new Set(statuses.flatMap(({ table, now }) => (now ? [identify(table, now)] : [])));
  for (const [table, group] of groupBy(open, (one) => one.table)) {
    const obstacles = group.map(({ before, after }) => obstacleTo(table, before && after ? 'update' : 'delete'));
    const obstacle = obstacles.find(Boolean);
    if (obstacle) edits.push(`since the call, ${obstacle}`);

    for (const link of table.links) {
      // The rows that the undo would remove, or whose referenced columns it would change.
      const leaving = group.filter(
        ({ before, now }) => now && (!before || link.pairs.some(([, to]) => differing(now, before).includes(to))),
      );
      if (leaving.length === 0) continue;
      const removes = leaving.some(({ before }) => !before);
      const child = yield* session.table(link.child);
      // Under a rows filter, a new row that refers to a changed key may be another user's.
      const into = removes || Object.keys(filters ?? {}).length > 0 ? dependents : edits;
      if (child.opaque) {
        // Without an action, the database itself refuses the undo if there is such a row.
        if ((removes ? link.onDelete : link.onUpdate) !== 'none') into.push(child.opaque);
        continue;
      }
      const rows = leaving.map(({ now }) => now ?? {});
      const children = yield* session.children(table, rows, link, own.size + 1);
      if (children.some((row) => !own.has(identify(child, row))))
        into.push(
          `a row of ${child.name} that the call did not write now refers to a row of ${table.name} that it did`,
        );
    }
  }
  return { edits, dependents };
}

/** The snapshot once a call has happened: its `before`, its `after`, or else what was found. */
export function* stateNow(session: Session, receipt: Receipt): Sql<State> {
  const statuses = yield* rowStatuses(session, receipt);
  const isBack = statuses.every(isRestored) && (statuses.length === 0 || !statuses.every(onlyStamped));
  if (isBack && !receipt.before.irreversible) return receipt.before;
  const { edits, dependents } = yield* conflictsOf(session, receipt, statuses);
  const conflicts = [...dependents, ...edits];
  const table = yield* session.table(receipt.table);
  const differences = differencesOf(session, table, statuses);
  if (conflicts.length === 0) return { ...receipt.after, ...differences };
  const found = statuses.map(overwritable);
  const rows = found.flatMap((row, index) => (row && statuses[index]?.table === table ? [row] : []));
  // The messages shorten values and omit hidden ones. A forced undo applies to one exact state, so the digest has them all.
  const digest = digestOf([conflicts, found]);
  const shown = [...dependents.map((text) => `${text} (${NO_FORCE})`), ...edits];
  return { conflicts: shown.slice(0, 20), rows: sample(session, table, rows), ...differences, digest };
}

/** Left out unless every difference can be shown whole. */
function differencesOf(session: Session, table: Table, statuses: RowStatus[]): Pick<State, 'differences'> {
  const open = statuses.filter((one) => !isRestored(one));
  if (open.length === 0 || open.some((one) => one.table !== table || one.foreign || !one.before)) return {};
  const rows = open.flatMap(({ before, now }) =>
    now ? [pick(now, [...table.key, ...differing(now, before ?? {})])] : [],
  );
  const shown = rows.map((row): JsonObject => session.show(table, row));
  const isWhole = shown.every((row, index) => Object.keys(row).length === Object.keys(rows[index] ?? {}).length);
  if (!isWhole || !sameJson(shown, sample(session, table, rows))) return {};
  return { differences: rows.length < open.length ? [...shown, null] : shown };
}

/** What the row holds now in the columns that the undo would write. */
function overwritable({ before, after, now, foreign }: RowStatus): Row | null {
  return now && !foreign ? pick(now, Object.keys(after ?? before ?? {})) : null;
}

/** The values of others that a forced undo would write over. */
export function* editedRows(session: Session, receipt: Receipt): Sql<Overwritten[]> {
  return (yield* rowStatuses(session, receipt)).flatMap((one) => {
    const row = overwritable(one);
    return row && !isRestored(one) && editsOf(session, one).length > 0 ? [{ table: one.table.name, row }] : [];
  });
}
