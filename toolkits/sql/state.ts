// What the ledger holds of the rows. The whole before-image stays in the database, on the barrier row.
import { groupBy } from '../../contract/common/group-by.js';
import { shortHash } from '../../contract/common/hash.js';
import { canonical, jsonBytes, type JsonObject, sameJson } from '../../contract/common/json.js';
import { truncate } from '../../contract/common/text.js';
import type { Row, Table, Write } from './database.js';
import { imageOf, type AffectedRows } from './affected-rows.js';
import type { Request } from './request.js';
import type { Session } from './session.js';

export interface State {
  /** What stands in the way of the undo. */
  conflicts?: string[];
  /** The key and the written columns of the rows that the call names, as far as the config lets them be seen. */
  rows: JsonObject[];
  /** Before the call, the number of rows that it matches. After it, the number of those that it changed. */
  count?: number;
  /** After an update, the columns that it changed. */
  columns?: string[];
  /** The number of further rows that foreign keys reach, by table. */
  cascades?: Record<string, number>;
  irreversible?: string;
  /** It is irreversible because a trial of its undo failed. The digest is the same as without the trial. */
  failedTrial?: true;
  /** Before the call, the kind of write. */
  write?: Write;
  /** Before an undo, the key and the values of each row that is not as the call found it. `null` is a row that is gone. */
  differences?: (JsonObject | null)[];
  /** Covers every value that the write may change, also hidden ones. Two states are the same if their digests are. */
  digest: string;
}

const SAMPLE_BYTES = 48 * 1024;
const SAMPLE_VALUE_LENGTH = 500;

export const digestOf = (value: unknown): string => shortHash(canonical(value));

/** Two states are also the same if all that differs from this call's `before` is as another call's `before` has it. */
export function sameState(now: State, other: State): boolean {
  if (now.digest === other.digest) return true;
  if (!now.differences || !other.write) return false;
  const holds = (row: JsonObject, part: JsonObject): boolean =>
    Object.entries(part).every(([name, value]) => Object.hasOwn(row, name) && sameJson(row[name], value));
  return now.differences.every((part) =>
    part ? other.rows.some((row) => holds(row, part)) : other.write === 'insert',
  );
}

/** As many rows as fit a preview, with long values cut short. */
export function sample(session: Session, table: Table, rows: Row[]): JsonObject[] {
  const shown: JsonObject[] = [];
  let bytes = 0;
  for (const row of rows) {
    const values = Object.entries(session.show(table, row)).map(([name, value]) => {
      const text = typeof value === 'string' ? value : JSON.stringify(value);
      return [name, text.length > SAMPLE_VALUE_LENGTH ? truncate(text, SAMPLE_VALUE_LENGTH) : value] as const;
    });
    bytes += jsonBytes(values);
    if (bytes > SAMPLE_BYTES) break;
    shown.push(Object.fromEntries(values));
  }
  return shown;
}

export function stateBefore(
  session: Session,
  { table, write }: Request,
  { count, rows, irreversible }: AffectedRows,
): State {
  const images = rows.map(imageOf);
  const cascades = [...groupBy(rows.slice(count), (one) => one.table.name)];
  return {
    rows: sample(session, table, images.slice(0, count)),
    count,
    write,
    ...(cascades.length > 0 && { cascades: Object.fromEntries(cascades.map(([name, { length }]) => [name, length])) }),
    ...(irreversible !== undefined && { irreversible }),
    digest: digestOf([count, irreversible, images]),
  };
}
