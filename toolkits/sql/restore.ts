// An undo: lock and compare the rows, write the before-image back, and read it before committing.
import { Conflict, Refused } from '../../contract/errors.js';
import { groupBy } from '../../contract/common/group-by.js';
import { fewOf, plural } from '../../contract/common/text.js';
import type { Receipt, Restored } from './barrier.js';
import { query, type Sql } from './database.js';
import { conflictsOf, differing, isRestored, nameRow, type RowStatus, rowStatuses } from './inspect.js';
import { columnOf, matches, pick, type Session, Values } from './session.js';
import { putStampsBack } from './stamps.js';
import { UNLIMITED, watchWrites } from './triggers.js';

/** An updated row that someone has deleted. Only its written columns were kept, so it cannot come back. */
const isLost = ({ before, after, now }: RowStatus): boolean => before !== null && after !== null && !now;

export function* restore(session: Session, receipt: Receipt, force: boolean, notAfter: Date): Sql<Restored> {
  const { statuses, written, elsewhere } = yield* restoreRows(session, receipt, force);
  const stamped = statuses.filter((one) => written.has(one) || (one.untouched && one.stamps));
  const lost = statuses.filter(isLost).length;
  const residue = [
    ...(lost > 0 ? [`${plural(lost, 'row')} that someone has since deleted could not be changed back`] : []),
    ...(elsewhere.length > 0
      ? [`during the undo, a trigger that is declared harmless wrote to ${fewOf(elsewhere)}`]
      : []),
    ...(yield* putStampsBack(session, stamped, notAfter)),
  ].join('; ');
  const alreadyBack = statuses.flatMap((one) => alreadyRestoredIn(session, one));
  return { ...(residue && { residue }), ...(alreadyBack.length > 0 && { alreadyBack }) };
}

interface RestoredRows {
  /** As they were found. */
  statuses: RowStatus[];
  written: Set<RowStatus>;
  /** The other tables that triggers wrote to. */
  elsewhere: string[];
}

/** Restores what the call itself wrote. */
export function* restoreRows(session: Session, receipt: Receipt, force: boolean): Sql<RestoredRows> {
  if (receipt.before.irreversible) throw new Refused(`it cannot be undone: ${receipt.before.irreversible}`);
  const statuses = yield* rowStatuses(session, receipt);
  const { edits, dependents } = yield* conflictsOf(session, receipt, statuses);
  if (!force && edits.length + dependents.length > 0)
    throw new Conflict([...dependents, ...edits].slice(0, 5).join('; '));
  if (dependents.length > 0)
    throw new Refused(`${dependents.join('; ')}; force does not reach that row, so change or remove it, then retry`);

  const open = statuses.filter((one) => !isRestored(one) && !isLost(one));
  // A forced change of a key may carry on to rows that the call did not write.
  const expected = new Map(statuses.map(({ table }) => [table, UNLIMITED]));
  for (const { child } of force ? [...expected.keys()].flatMap(({ links }) => links) : [])
    expected.set(yield* session.table(child), UNLIMITED);
  const [, elsewhere] = yield* watchWrites(session.dialect, expected, writeBack(session, receipt, open));

  const result = yield* rowStatuses(session, receipt);
  // A harmless trigger may have changed the values on their way in. They are put back later, or reported.
  const isBack = (one: RowStatus): boolean => isRestored(one) || !!(one.table.stamped && one.before && one.now);
  const wrong = result.find((one, index) => !isBack(one) && !isLost(statuses[index] ?? one));
  if (wrong) {
    const row = nameRow(session, wrong.table, wrong.before ?? wrong.after ?? {});
    throw new Refused(`${row} did not come back as it was, so the undo was rolled back`);
  }
  if (yield* session.schemaChanged()) throw new Conflict('the definition of a table changed during the undo');
  return { statuses, written: new Set(open), elsewhere };
}

function* writeBack(session: Session, receipt: Receipt, open: RowStatus[]): Sql<void> {
  const deleted = open.filter(({ now }) => !now);
  const groups = [...groupBy(deleted, (one) => one.table)];
  if (groups.length > 0)
    yield* session.dialect.reinsert(
      new Map(groups.map(([table, group]) => [table, group.map((one) => one.before ?? {})])),
    );
  const rekeyed = ({ table, before, now }: RowStatus): boolean =>
    !!before && !!now && differing(now, pick(before, table.key)).length > 0;
  // A child that follows its parent back gets the parent's spelling of a key that ignores case, and not its own. So
  // children go first where the database allows it, and are otherwise written a second time.
  const follows = open.length > 1 && open.some(rekeyed);
  const childrenFirst = follows && (yield* session.dialect.deferForeignKeys());
  for (const status of childrenFirst ? [...open].reverse() : open) yield* putBack(status);
  if (!follows || childrenFirst) return;
  for (const status of (yield* rowStatuses(session, receipt)).filter(rekeyed)) yield* putBack(status);
}

/** Names the row if someone has put it back, or else each of its columns that someone has. */
function alreadyRestoredIn(session: Session, status: RowStatus): string[] {
  const { table, before, after, now } = status;
  const row = nameRow(session, table, after ?? before ?? {});
  if (!before || !after) return isRestored(status) ? [row] : [];
  const isBack = (name: string): boolean => now !== undefined && !differing(now, before).includes(name);
  return differing(after, before)
    .filter(isBack)
    .map((name) => `${name} in ${row}`);
}

/** A child whose key has followed its parent back is simply not matched. */
function* putBack({ table, before, now }: RowStatus): Sql<void> {
  if (!now) return;
  const values = new Values();
  if (!before) {
    yield* query(`DELETE FROM ${table.sql} WHERE ${matches(table, now, values)}`, values.cells);
    return;
  }
  const columns = differing(now, before).filter((name) => !columnOf(table, name).generated);
  const set = values.equal(table, pick(before, columns)).join(', ');
  yield* query(`UPDATE ${table.strictly} ${table.sql} SET ${set} WHERE ${matches(table, now, values)}`, values.cells);
}
