// Two sagas on the same rows, undone in any order, and undos that have little or nothing to do.
import { describe, expect, test } from 'vitest';
import { unique } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';
import { withoutPostgres } from '../../support/postgres.js';
import { usePostgres, useSqlite } from '../../support/toolkits/sql-databases.js';
import { by, prepared, SHOP, step } from '../../support/toolkits/sql-shared.js';

function putBackTests(create) {
  async function shop() {
    const db = await create(SHOP);
    const { takeback, ops } = await inMemory({ tools: db.toolkit({ tables: ['people'] }) });
    const run = async (operation, args) => (await takeback.start([step(operation, 'people', args)])).wait();
    const undo = ({ id }, options) => ops.undo(id, { ...by, ...options }).then(() => takeback.get(id).wait());
    const ages = async () => (await db.all('SELECT age FROM people WHERE id < 3 ORDER BY id')).flat();
    return { db, takeback, run, undo, ages, start: await db.dump() };
  }
  const uncertain = { status: 'partly-undone', steps: [{ state: 'kept' }], remaining: [{ certain: false }] };
  const undone = { status: 'undone', remaining: [], steps: [{ undo: { verified: true } }] };

  test.each([
    ['inserted', ['insert', { values: { id: 9, name: 'Ed' } }], ['delete', { where: { id: 9 } }]],
    ['deleted', ['delete', { where: { id: 3 } }], ['insert', { values: { id: 3, name: 'Di', team: 'pool' } }]],
    ['updated', ['update', { where: { id: 1 }, set: { age: 31 } }], ['update', { where: { id: 1 }, set: { age: 30 } }]],
  ])(
    'a row that A %s and B put back is not counted as undone, and A can be undone after B',
    async (_, first, second) => {
      const { db, run, undo, start } = await shop();
      const a = await run(...first);
      const leftByA = await db.dump();
      const b = await run(...second);
      expect(await undo(a)).toMatchObject(uncertain);
      expect(await undo(a)).toMatchObject(uncertain);
      expect(await db.dump()).toEqual(start);
      expect(await undo(b)).toMatchObject(undone);
      expect(await db.dump()).toEqual(leftByA);
      expect(await undo(a)).toMatchObject(undone);
      expect(await db.dump()).toEqual(start);
    },
  );

  test.each([
    ['one of two rows', { where: { team: 'red' }, set: { age: 1 } }, [1, 40]],
    ['one of two columns', { where: { id: 1 }, set: { age: 1, name: 'Al' } }, [1, 40]],
  ])('if B put back %s, the undo of A restores the rest, and finishes after the undo of B', async (_, args, left) => {
    const { db, run, undo, ages, start } = await shop();
    const a = await run('update', args);
    const b = await run('update', { where: { id: 1 }, set: { age: 30 } });
    expect(await undo(a)).toMatchObject(uncertain);
    expect(await db.dump()).toEqual(start);
    expect([(await undo(b)).status, await ages()]).toEqual(['undone', left]);
    expect(await undo(a)).toMatchObject(undone);
    expect(await db.dump()).toEqual(start);
  });

  test('the undo of an update names only what the update changed', async () => {
    const { db, takeback, ages } = await shop();
    const live = await takeback.open(unique('chat'));
    const update = (where, set) => live.call('db.update', { table: 'people', where, set });
    await update({ team: 'red' }, { age: 30, team: 'red' });
    expect((await live.undo()).message).toBe('Undone: change age back in 1 row of people.');

    for (const where of [{ id: 1 }, { id: 99 }]) {
      const { id } = await update(where, { age: 30 });
      await db.exec('UPDATE people SET age = 10 WHERE id = 1');
      const { message } = await live.undo({ step: id });
      expect([message, await ages()]).toEqual([expect.stringMatching(/changed nothing/), [10, 40]]);
    }
  });

  test('force is bound to the whole value that was found, and the barrier keeps what it wrote over', async () => {
    const { db, run, undo } = await shop();
    const a = await run('update', { where: { id: 1 }, set: { name: 'Al' } });
    const rename = (end) =>
      db.exec(`UPDATE people SET name = '${'x'.repeat(100)}${end}${'x'.repeat(100)}' WHERE id = 1`);
    const name = async () => (await db.all('SELECT name FROM people WHERE id = 1'))[0][0];
    await rename('seen');
    expect((await undo(a)).stuck.cause).toBe('conflict');
    await rename('anew');
    expect((await undo(a, { force: true })).stuck?.cause).toBe('conflict');
    const theirs = await name();
    expect([(await undo(a, { force: true })).status, await name()]).toEqual(['undone', 'Bo']);
    const [[record]] = await db.all('SELECT record FROM takeback_barrier');
    expect(JSON.parse(record).overwritten).toMatchObject([{ table: 'people', row: { name: theirs } }]);
  });

  const setAge = (age, more) => step('update', 'people', { where: { id: 1 }, set: { age, ...more } });
  test.each([
    ['an update', [setAge(31, { name: 'Al' }), setAge(32)], 'UPDATE people SET age = 31 WHERE id = 1'],
    ['an update to the first value', [setAge(31), setAge(30)], 'UPDATE people SET age = 31 WHERE id = 1'],
    [
      'a delete',
      [setAge(31), step('delete', 'people', { where: { id: 1 } })],
      "INSERT INTO people VALUES (1, 'Bo', 31, 'red')",
    ],
    [
      'an update of a new row',
      [
        step('insert', 'people', { values: { id: 9, age: 1 } }),
        step('update', 'people', { where: { id: 9 }, set: { age: 2 } }),
      ],
      'UPDATE people SET age = 1 WHERE id = 9',
    ],
  ])('%s that a person put back is left alone once the step before it is undone', async (_, steps, putBack) => {
    const { db, takeback, undo, start } = await shop();
    const saga = await (await takeback.start(steps)).wait();
    await db.exec(putBack);
    const kept = { status: 'partly-undone', steps: [{ state: 'undone' }, { state: 'kept' }] };
    expect(await undo(saga)).toMatchObject(kept);
    expect(await undo(saga)).toMatchObject(kept);
    expect(await db.dump()).toEqual(start);
  });

  test('a sentinel time marks the live rows, and a column of numbers never gets a time', async () => {
    const db = await create(`CREATE TABLE notes (id integer PRIMARY KEY, gone integer,
        deleted_at timestamp NOT NULL DEFAULT '1970-01-01 00:00:00');
      INSERT INTO notes (id, gone) VALUES (1, 0); INSERT INTO notes VALUES (2, 1, '2020-01-01 00:00:00')`);
    const call = (softDelete, operation = 'soft_delete') =>
      prepared(
        db.toolkit({ tables: { notes: { softDelete } } }),
        step(operation, 'notes', { where: { id: { gt: 0 } } }),
      );
    await expect(call('gone')).rejects.toThrow("softDelete: { column: 'gone', value: 1 }");
    await expect(call('deleted_at')).rejects.toThrow("softDelete: { column: 'deleted_at', live: ");

    const start = await db.dump();
    const sentinel = { column: 'deleted_at', live: '1970-01-01 00:00:00' };
    const live = async () => (await (await call(sentinel, 'select')).run()).rows.map(({ id }) => id);
    expect(await live()).toEqual([1]);
    const { run, undo } = await call(sentinel);
    expect([await run(), await live()]).toEqual([{ count: 1 }, []]);
    await undo();
    expect(await db.dump()).toEqual(start);
  });

  test('a select leaves out soft-deleted rows unless it asks about the mark', async () => {
    const db = await create(SHOP);
    const tools = db.toolkit({ tables: { teams: { softDelete: 'deleted_at' } } });
    const run = async (operation, args) => (await prepared(tools, step(operation, 'teams', args))).run();
    await run('soft_delete', { where: { code: 'red' } });
    const codes = async (where) => (await run('select', { where })).rows.map(({ code }) => code);
    expect([await codes(), await codes({ deleted_at: { ne: null } })]).toEqual([['pool'], ['red']]);
  });

  test('a soft delete on a column with a default is refused until the config gives the mark', async () => {
    const db = await create(`CREATE TABLE notes (id integer PRIMARY KEY, is_deleted integer DEFAULT 0);
      INSERT INTO notes (id) VALUES (1)`);
    const remove = (softDelete) =>
      prepared(db.toolkit({ tables: { notes: { softDelete } } }), step('soft_delete', 'notes', { where: { id: 1 } }));
    await expect(remove('is_deleted')).rejects.toThrow("softDelete: { column: 'is_deleted', value: 1 }");
    expect(await (await remove({ column: 'is_deleted', value: 1 })).run()).toEqual({ count: 1 });
    expect(await db.all('SELECT is_deleted FROM notes')).toEqual([[1]]);
  });
}

describe.skipIf(withoutPostgres('two sagas on PostgreSQL'))('PostgreSQL', () => putBackTests(usePostgres()));
describe('SQLite', () => putBackTests(useSqlite()));
