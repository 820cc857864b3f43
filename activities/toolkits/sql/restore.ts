// An undo: lock and compare the rows, write the before-image back, and read it before committing.
import { Conflict, Refused } from '../../../contract/errors.js';
import { groupBy } from '../../../contract/group-by.js';
import { plural } from '../../../contract/text.js';
import type { Receipt, Restored } from './barrier.js';
import { query, type Sql } from './database.js';
import { conflictsOf, differing, isRestored, nameRow, type Standing, standingsOf } from './inspect.js';
import { columnOf, matches, pick, type Session, Values } from './session.js';

/** An updated row that someone has deleted. Only its written columns were kept, so it cannot come back. */
const isLost = ({ before, after, now }: Standing): boolean => before !== null && after !== null && !now;

export function* restore(session: Session, receipt: Receipt, force: boolean): Sql<Restored> {
  if (receipt.before.irreversible) throw new Refused(`it cannot be undone: ${receipt.before.irreversible}`);
  const standings = yield* standingsOf(session, receipt);
  const { edits, dependents } = yield* conflictsOf(session, standings);
  if (!force && edits.length + dependents.length > 0)
    throw new Conflict([...dependents, ...edits].slice(0, 5).join('; '));
  if (dependents.length > 0) throw new Refused(`${dependents.join('; ')}; remove or repoint it, then retry`);

  const open = standings.filter((one) => !isRestored(one) && !isLost(one));
  const deleted = open.filter(({ now }) => !now);
  const groups = [...groupBy(deleted, (one) => one.table)];
  if (groups.length > 0)
    yield* session.dialect.reinsert(
      new Map(groups.map(([table, group]) => [table, group.map((one) => one.before ?? {})])),
    );
  for (const standing of open) yield* putBack(standing);

  const result = yield* standingsOf(session, receipt);
  const wrong = result.find((one, index) => !isRestored(one) && !isLost(standings[index] ?? one));
  if (wrong) {
    const row = nameRow(session, wrong.table, wrong.before ?? wrong.after ?? {});
    throw new Refused(`${row} did not come back as it was, so the undo was rolled back`);
  }
  if (yield* session.schemaChanged()) throw new Conflict('the definition of a table changed during the undo');
  const lost = standings.filter(isLost).length;
  const residue = lost > 0 && `${plural(lost, 'row')} that someone has since deleted could not be changed back`;
  const alreadyBack = standings.flatMap((one) => takenBackIn(session, one));
  return { ...(residue && { residue }), ...(alreadyBack.length > 0 && { alreadyBack }) };
}

/** Names the row if someone has put it back, or else each of its columns that someone has. */
function takenBackIn(session: Session, standing: Standing): string[] {
  const { table, before, after, now } = standing;
  const row = nameRow(session, table, after ?? before ?? {});
  if (!before || !after) return isRestored(standing) ? [row] : [];
  const isBack = (name: string): boolean => now !== undefined && !differing(now, before).includes(name);
  return differing(after, before)
    .filter(isBack)
    .map((name) => `${name} in ${row}`);
}

/** Parents come first, so a child whose key has followed its parent back is simply not matched. */
function* putBack({ table, before, now }: Standing): Sql<void> {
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
