// A policy can call any function and read any table, so the catalog cannot say whether it would accept an undo.
// The database is asked instead: the undo is tried, and rolled back.
import { Conflict, Refused } from '../../contract/errors.js';
import type { Receipt } from './barrier.js';
import { query, type Sql } from './database.js';
import { type AffectedRows, findAffectedRows } from './affected-rows.js';
import type { Request } from './request.js';
import { restoreRows } from './restore.js';
import type { Session } from './session.js';
import { stateBefore } from './state.js';
import { RowHidden, write } from './write.js';

export function needsTrial({ rows, irreversible }: AffectedRows): boolean {
  return irreversible === undefined && rows.some(({ table }) => table.needsTrial);
}

/** Tries a call and its undo, before the call's tier is chosen. `trial` runs a transaction and rolls it back. */
export async function whyUndoFails(
  trial: (work: (session: Session) => Sql<string | undefined>) => Promise<string | undefined>,
  requestIn: (session: Session) => Sql<Request>,
): Promise<string | undefined> {
  let [name, written] = ['', false];
  try {
    return await trial(function* (session) {
      const request = yield* requestIn(session);
      name = request.table.name;
      const visible = yield* findAffectedRows(session.withoutLocks(), request);
      const locked = yield* findAffectedRows(session, request);
      if (locked.count < visible.count) return `row security on ${name} does not let this role lock every row`;
      const receipt = yield* write(session, request, stateBefore(session, request, locked));
      written = true;
      yield* restoreRows(session, receipt, false);
      return undefined;
    });
  } catch (error) {
    if (error instanceof RowHidden) return `row security on ${name} would hide the changed row from its undo`;
    if (!(error instanceof Refused || error instanceof Conflict)) throw error;
    // A call that the database refuses needs no gate: it is refused again when it runs.
    return written ? `the database would refuse its undo: ${error.message}` : undefined;
  }
}

/** Tries the undo again in the call's own transaction, since a policy or what it reads may have changed. */
export function* checkUndo(session: Session, receipt: Receipt): Sql<void> {
  let needed = false;
  for (const { table, before } of receipt.changes) needed ||= !!before && !!(yield* session.table(table)).needsTrial;
  if (!needed) return;
  yield* query('SAVEPOINT trial');
  yield* restoreRows(session, receipt, false);
  yield* query('ROLLBACK TO SAVEPOINT trial');
}
