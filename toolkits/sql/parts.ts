// The rows of a conflict, for a person to compare. A snapshot has only a sample of them, with long values cut short.
import { jsonPart, type StateParts } from '../../contract/ledger/comparison.js';
import type { Receipt } from './barrier.js';
import type { Row, Sql } from './database.js';
import { conflictsOf, differing, isRestored, nameRow, rowStatuses } from './inspect.js';
import { pick, type Session } from './session.js';

const capital = (text: string): string => text.replace(/^./, (first) => first.toUpperCase());

export function* rowParts(session: Session, receipt: Receipt): Sql<StateParts> {
  const statuses = yield* rowStatuses(session, receipt);
  const { dependents } = yield* conflictsOf(session, receipt, statuses);
  const notes = dependents.map((text) => `${capital(text)}. A forced undo cannot write that row.`);
  const open = statuses.filter((status) => !status.foreign && !isRestored(status));
  const parts = open.map(({ table, before, after, now, leftovers = [] }) => {
    const written = after ?? before ?? {};
    const name = capital(nameRow(session, table, written));
    const columns = Object.keys(written).filter((column) => !leftovers.includes(column));
    const show = (row: Row | null | undefined): object | null => (row ? session.show(table, pick(row, columns)) : null);
    const edited = now ? differing(now, pick(written, columns)) : [];
    if (edited.some((column) => !Object.hasOwn(show(now) ?? {}, column)))
      notes.push(`${name} has changed in a column that the config hides.`);
    return jsonPart(name, [before, after, now].map(show), ['rows']);
  });
  return { parts, notes };
}
