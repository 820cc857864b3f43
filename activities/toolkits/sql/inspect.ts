// How the rows stand now, against what a call found and what it left.
import { groupBy } from '../../../contract/group-by.js';
import { sameJson } from '../../../contract/json.js';
import { excerpt } from '../../../contract/text.js';
import type { Change, Overwritten, Receipt } from './barrier.js';
import type { Row, Sql, Table } from './database.js';
import { hazardOf } from './reach.js';
import { identify, keyOf, pick, type Session } from './session.js';
import { digestOf, sample, type State } from './state.js';

export interface Standing extends Omit<Change, 'table'> {
  table: Table;
  now: Row | undefined;
}

interface Conflicts {
  /** What force may write over. */
  edits: string[];
  /** Rows of others that removing an inserted row would delete or orphan. Force does not reach these. */
  dependents: string[];
}

export const differing = (now: Row, image: Row): string[] =>
  Object.keys(image).filter((name) => !sameJson(now[name], image[name]));

export function isRestored({ before, now }: Standing): boolean {
  return before ? now !== undefined && differing(now, before).length === 0 : now === undefined;
}

export function* standingsOf(session: Session, { changes, zone }: Receipt): Sql<Standing[]> {
  yield* session.dialect.zone(zone);
  const standings: Standing[] = [];
  for (const change of changes)
    standings.push({ ...change, table: yield* session.table(change.table), now: undefined });
  for (const [table, group] of groupBy(standings, (one) => one.table)) {
    // A row whose key the call changed may be under either one.
    for (const side of ['after', 'before'] as const) {
      const sought = group.filter((one) => one[side] && !one.now);
      const keys = sought.map((one) => one[side] ?? {});
      const found = yield* session.find(table, keys);
      sought.forEach((one, index) => (one.now = found[index]));
    }
  }
  return standings;
}

export function nameRow(session: Session, table: Table, row: Row): string {
  const key = Object.entries(session.show(table, keyOf(table, row)));
  if (key.length === 0) return `a row of ${table.name}`;
  return `the row of ${table.name} with ${key.map(([name, value]) => `${name} ${excerpt(value, 40)}`).join(' and ')}`;
}

function editsOf(session: Session, standing: Standing): string[] {
  const { table, before, after, now } = standing;
  const row = nameRow(session, table, after ?? before ?? {});
  if (!now) return before && after ? [`${row} has been deleted`] : [];
  if (!after) return [`${row} exists again, with other values`];
  // A column that someone has already put back is no obstacle.
  const edited = differing(now, after).filter((name) => !before || !sameJson(now[name], before[name]));
  const [found, left] = [session.show(table, now), session.show(table, after)];
  return edited.map((name) =>
    Object.hasOwn(found, name)
      ? `in ${row}, ${name} is now ${excerpt(found[name], 60)}, and the call left ${excerpt(left[name], 60)}`
      : `in ${row}, ${name} has changed`,
  );
}

export function* conflictsOf(session: Session, standings: Standing[]): Sql<Conflicts> {
  const open = standings.filter((one) => !isRestored(one));
  const edits = open.flatMap((one) => editsOf(session, one));
  const dependents: string[] = [];
  const own = new Set(standings.flatMap(({ table, now }) => (now ? [identify(table, now)] : [])));
  for (const [table, group] of groupBy(open, (one) => one.table)) {
    const hazards = group.map(({ before, after }) => hazardOf(table, before && after ? 'update' : 'delete'));
    const hazard = hazards.find(Boolean);
    if (hazard) edits.push(`since the call, ${hazard}`);

    for (const link of table.links) {
      // The rows that the undo would remove, or whose referenced columns it would change.
      const leaving = group.filter(
        ({ before, now }) => now && (!before || link.pairs.some(([, to]) => differing(now, before).includes(to))),
      );
      if (leaving.length === 0) continue;
      const removes = leaving.some(({ before }) => !before);
      const child = yield* session.table(link.child);
      const into = removes ? dependents : edits;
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
  const standings = yield* standingsOf(session, receipt);
  if (standings.every(isRestored) && !receipt.before.irreversible) return receipt.before;
  const { edits, dependents } = yield* conflictsOf(session, standings);
  const conflicts = [...dependents, ...edits];
  if (conflicts.length === 0) return receipt.after;
  const table = yield* session.table(receipt.table);
  const found = standings.map(atStake);
  const rows = found.flatMap((row, index) => (row && standings[index]?.table === table ? [row] : []));
  // A conflict's words cut values short and leave hidden ones out, and force is bound to the exact state.
  const digest = digestOf([conflicts, found]);
  return { conflicts: conflicts.slice(0, 20), rows: sample(session, table, rows), digest };
}

/** What the row holds now in the columns that the undo would write. */
function atStake({ before, after, now }: Standing): Row | null {
  return now ? pick(now, Object.keys(after ?? before ?? {})) : null;
}

/** The values of others that a forced undo would write over. */
export function* editedRows(session: Session, receipt: Receipt): Sql<Overwritten[]> {
  return (yield* standingsOf(session, receipt)).flatMap((one) => {
    const row = atStake(one);
    return row && !isRestored(one) && editsOf(session, one).length > 0 ? [{ table: one.table.name, row }] : [];
  });
}
