// Restores stamps: the columns that harmless triggers write, such as `updated_at`.
// They fire on the undo too, so this is a second write.
import { groupBy } from '../../contract/common/group-by.js';
import { fewOf, plural } from '../../contract/common/text.js';
import { type Receipt, writeLeftovers } from './barrier.js';
import { attempt, type Pause, query, type Row, type Sql, type Table } from './database.js';
import { differing, type RowStatus } from './inspect.js';
import { obstacleTo } from './affected-rows.js';
import { matches, pick, type Session, stored, Values } from './session.js';

/** A table's lock must be taken before its rows' locks, or the undo could deadlock with any other writer. */
export function* lockStampedTables(session: Session, { changes }: Receipt): Sql<void> {
  const names = new Set(changes.flatMap(({ table, before }) => (before ? [table] : [])));
  for (const name of [...names].sort()) {
    const table = yield* session.table(name);
    const { lock = [] } = (table.stamped && (yield* session.dialect.pauseTriggers(table))) || {};
    // Undos wait for each other here, where they keep no other writer waiting.
    if (lock.length > 0) yield* session.dialect.hold(table.sql);
    for (const statement of lock) yield* query(statement);
  }
}

/** If someone has written the row since the call, the stamps are theirs, and must not go backwards. */
function wantedIn({ table, before, now, stamps, untouched }: RowStatus): Row {
  return untouched && now ? pick({ ...now, ...stamps, ...before }, [...table.key, ...stored(table)]) : { ...before };
}

/** For each row, its key and the wanted values that it does not hold. `holds` has what is there instead. */
interface Mismatch {
  key: Row;
  wanted: Row;
  holds: Row;
}

function* mismatchesIn(session: Session, table: Table, rows: Row[]): Sql<Mismatch[]> {
  const found = yield* session.find(table, rows);
  return rows.flatMap((row, index) => {
    const now = found[index];
    const names = now ? differing(now, row).filter((name) => stored(table).includes(name)) : [];
    return now && names.length > 0 ? [{ key: now, wanted: pick(row, names), holds: pick(now, names) }] : [];
  });
}

const sizeOf = (mismatches: Mismatch[]): number =>
  mismatches.reduce((sum, { wanted }) => sum + Object.keys(wanted).length, 0);

/** Call it after the rows are restored, with their statuses from before that. Returns what could not be put back. */
export function* putStampsBack(session: Session, statuses: RowStatus[], notAfter: Date): Sql<string[]> {
  const residues: string[] = [];
  const stamped = statuses.filter(({ table, before }) => table.stamped && before);
  for (const [table, group] of groupBy(stamped, (one) => one.table)) {
    const rows = group.map(wantedIn);
    let mismatches = yield* mismatchesIn(session, table, rows);
    if (mismatches.length === 0) continue;
    const pause = yield* session.dialect.pauseTriggers(table);
    // Even with the triggers on it can work: many leave a column alone when the UPDATE itself sets it.
    if (pause ?? !obstacleTo(table, 'update')) {
      yield* query('SAVEPOINT stamps');
      const rest = (yield* rewrite(session, table, mismatches, pause))
        ? yield* mismatchesIn(session, table, rows)
        : mismatches;
      if (sizeOf(rest) < sizeOf(mismatches)) mismatches = rest;
      else yield* query('ROLLBACK TO SAVEPOINT stamps');
    }
    if (mismatches.length === 0) continue;
    yield* writeLeftovers(session, table, mismatches, notAfter);
    const columns = fewOf([...new Set(mismatches.flatMap(({ wanted }) => Object.keys(wanted)))]);
    residues.push(`a trigger's value stays in ${columns} of ${plural(mismatches.length, 'row')} of ${table.name}`);
  }
  return residues;
}

/** Returns false if the database refuses. The caller must then roll back, which also turns the triggers on again. */
function* rewrite(session: Session, table: Table, mismatches: Mismatch[], pause?: Pause): Sql<boolean> {
  const referenced = table.links.flatMap(({ pairs }) => pairs.map(([, to]) => to));
  if (mismatches.some(({ wanted }) => referenced.some((name) => Object.hasOwn(wanted, name)))) return false;
  for (const statement of pause?.off ?? []) if (!(yield* attempt(statement))) return false;
  for (const mismatch of mismatches) {
    if (pause?.skipsForeignKeys && !(yield* hasParents(session, table, mismatch))) return false;
    const values = new Values();
    const set = values.equal(table, mismatch.wanted).join(', ');
    const text = `UPDATE ${table.strictly} ${table.sql} SET ${set} WHERE ${matches(table, mismatch.key, values)}`;
    if (!(yield* attempt(text, values.cells))) return false;
  }
  for (const statement of pause?.on ?? []) if (!(yield* attempt(statement))) return false;
  return true;
}

/** A stamp such as `updated_by` may refer to a row that is gone by now. */
function* hasParents(session: Session, table: Table, { key, wanted }: Mismatch): Sql<boolean> {
  const row = { ...key, ...wanted };
  for (const { parent: name, pairs } of table.parents) {
    if (!pairs.some(([from]) => Object.hasOwn(wanted, from)) || pairs.some(([from]) => row[from] === null)) continue;
    const parent = yield* session.table(name);
    const values = new Values();
    const tests = values.equal(parent, Object.fromEntries(pairs.map(([from, to]) => [to, row[from] ?? null])));
    const text = `SELECT 1 FROM ${parent.sql} t WHERE ${tests.join(' AND ')} ${session.dialect.lockRows}`;
    if (!(yield* attempt(text, values.cells))?.rows.length) return false;
  }
  return true;
}
