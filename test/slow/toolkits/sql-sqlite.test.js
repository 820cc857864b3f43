import { existsSync } from 'node:fs';
import { Refused, Unavailable } from 'takeback';
import { postgres, sqlite } from 'takeback/sql';
import { describe, expect, test } from 'vitest';
import { useSqlite } from '../../support/toolkits/sql-databases.js';
import { birthday, prepared, saga, sharedTests, SHOP, step } from '../../support/toolkits/sql-shared.js';

describe('SQLite', () => {
  const create = useSqlite();
  sharedTests('sqlite', create);

  test('exact values come back, with their storage classes and the original id', async () => {
    const db = await create(`
      CREATE TABLE things (id INTEGER PRIMARY KEY, a, b, c, d, e, bytes BLOB, twice GENERATED ALWAYS AS (a * 2) STORED);
      INSERT INTO things VALUES (9007199254740993, 1.0, 1, '123456789012345678901234567890', 0.1 + 0.2, 9e999, x'00ff');
      INSERT INTO things (id) VALUES (9007199254740992)`);
    const start = await db.dump();
    const where = { id: '9007199254740993' };
    const { ledger, undo } = await saga(
      db.toolkit({ tables: ['things'] }),
      step('select', 'things', { where }),
      step('update', 'things', { where, set: { a: 1, b: '1', bytes: { hex: '01' }, e: { deep: [true] } } }),
      step('insert', 'things', { values: { a: 4 } }),
      step('delete', 'things', { where }),
    );
    expect(ledger.steps[0].result.rows).toMatchObject([{ ...where, d: 0.1 + 0.2, bytes: { hex: '00ff' } }]);
    expect(ledger.steps[2].result.row).toMatchObject({ id: '9007199254740994', twice: 8 });
    expect((await undo()).status).toBe('undone');
    expect(await db.dump()).toEqual(start);
  });

  test('ON CONFLICT REPLACE deletes no row unseen, and broken text is not promised back', async () => {
    const db = await create(`CREATE TABLE tags (id INTEGER PRIMARY KEY, name TEXT UNIQUE ON CONFLICT REPLACE);
      INSERT INTO tags VALUES (1, 'a'), (2, CAST(x'ff' AS TEXT))`);
    const tools = db.toolkit({ tables: ['tags'] });
    const { run } = await prepared(tools, step('insert', 'tags', { values: { name: 'a' } }));
    await expect(run()).rejects.toThrow(Refused);
    const { before } = await prepared(tools, step('delete', 'tags', { where: { id: 2 } }));
    expect(before.irreversible).toMatch(/valid Unicode/);
  });

  test('a write through a view counts the rows that it matched', async () => {
    const db = await create(`CREATE TABLE tags (id INTEGER PRIMARY KEY); INSERT INTO tags VALUES (1), (2), (3);
      CREATE VIEW shown AS SELECT id FROM tags;
      CREATE TRIGGER through INSTEAD OF DELETE ON shown BEGIN DELETE FROM tags WHERE id = old.id; END`);
    const { run } = await prepared(
      db.toolkit({ tables: ['shown'] }),
      step('delete', 'shown', { where: { id: { in: [1, 2] } } }),
    );
    expect(await run()).toEqual({ count: 2 });
    expect(await db.all('SELECT id FROM tags')).toHaveLength(1);
  });

  test("the application's connection is shared, but never its transaction", async () => {
    const { database, all, toolkit } = await create(SHOP);
    const own = await prepared(sqlite({ database, tables: ['people'] }), birthday);
    const other = await prepared(toolkit({ tables: ['people'] }), birthday);
    database.exec('BEGIN IMMEDIATE');
    await expect(own.run()).rejects.toThrow(Unavailable);
    await expect(other.run()).rejects.toThrow(Unavailable);
    database.exec('ROLLBACK');
    await own.run();
    expect(await all('SELECT age FROM people WHERE id = 1')).toEqual([[31]]);
  });

  test('a missing file is named, and not created', async () => {
    const file = `${(await create('')).file}.typo`;
    await expect(prepared(sqlite({ file, tables: ['people'] }), birthday)).rejects.toThrow(/typo could not be opened/);
    expect(existsSync(file)).toBe(false);
  });
});

test('bad options are refused at once, each with its place', () => {
  const tables = { people: { operations: ['soft_delete'] }, teams: { colums: [] } };
  expect(() => postgres({ url: undefined, tables, keepFor: 'ever' })).toThrow(
    expect.objectContaining({
      code: 'invalid-config',
      faults: ['tables.people', 'tables.teams', 'keepFor', 'url'].map((path) => ({
        path,
        message: expect.any(String),
      })),
    }),
  );
});
