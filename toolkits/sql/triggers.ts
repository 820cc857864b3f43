// `harmlessTriggers`: triggers that only stamp their own row. That claim is checked where it can be.
import { Refused } from '../../contract/errors.js';
import { suggest } from '../../contract/common/suggest.js';
import { excerpt } from '../../contract/common/text.js';
import type { Dialect, Obstacle, Sql, Table, WriteCount } from './database.js';
import { writesIn } from './trigger-source.js';

/** The table without the obstacles of the named triggers, unless a trigger's source shows a write to another row. */
export function withHarmless(table: Table, names: string[]): Table {
  const declared = table.triggers
    .filter(({ name }) => names.includes(name))
    .map(({ name, body }) => ({ name, ...writesIn(body, table) }));
  const updating = table.obstacles
    .filter(({ trigger }) => declared.some(({ name, updatesOwnRow }) => name === trigger && updatesOwnRow))
    .flatMap(({ on }) => on);
  const obstacles = table.obstacles.flatMap((obstacle): Obstacle[] => {
    const own = declared.filter(({ name }) => name === obstacle.trigger);
    const elsewhere = own.find((one) => one.elsewhere)?.elsewhere;
    if (elsewhere)
      return [{ ...obstacle, why: `${obstacle.why}, which is declared harmless but writes to ${elsewhere}` }];
    if (own.length > 0) return [];
    // A harmless trigger's own UPDATE fires the table's other triggers.
    return [obstacle.on.includes('update') ? { ...obstacle, on: [...obstacle.on, ...updating] } : obstacle];
  });
  return declared.length > 0 ? { ...table, obstacles, stamped: true, selfUpdating: updating.length > 0 } : table;
}

export function checkTriggerNames({ name, triggers }: Table, names: string[] = []): void {
  const known = [...new Set(triggers.map((trigger) => trigger.name))];
  const unknown = names.find((one) => !known.includes(one));
  if (unknown === undefined) return;
  const hint = suggest(unknown, known) || '; remove it from the config';
  throw new Refused(`harmlessTriggers: ${name} has no trigger ${excerpt(unknown)}${hint}`);
}

/** For each table that some work is meant to write, the most rows that it writes and deletes. */
export type Expected = Map<Table, Pick<WriteCount, 'written' | 'deleted'>>;

export const UNLIMITED = { written: Infinity, deleted: Infinity };

/** Runs `work`, and names the tables in which the database counted more writes than expected. */
export function* watchWrites<T>(dialect: Dialect, expected: Expected, work: Sql<T>): Sql<[T, string[]]> {
  const tables = [...expected.keys()];
  if (!tables.some(({ stamped }) => stamped)) return [yield* work, []];
  const earlier = new Map((yield* dialect.writeCounts()).map((count) => [count.table, count]));
  const result = yield* work;
  const spare = new Map([...expected].map(([{ name }, most]) => [name, { ...most }]));
  const exceeded = new Set<string>();
  for (const { table, root, written, deleted } of yield* dialect.writeCounts()) {
    const left = spare.get(table) ?? spare.get(root) ?? { written: 0, deleted: 0 };
    left.written -= written - (earlier.get(table)?.written ?? 0);
    left.deleted -= deleted - (earlier.get(table)?.deleted ?? 0);
    if (left.written < 0 || left.deleted < 0) exceeded.add(root);
  }
  return [result, [...exceeded].sort()];
}
