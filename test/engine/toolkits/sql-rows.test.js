// `rows`: an agent that works for one customer neither sees nor changes the rows of another.
import { Conflict, Refused } from 'takeback';
import { describe, expect, test } from 'vitest';
import { inMemory } from '../../support/in-memory.js';
import { withoutPostgres } from '../../support/postgres.js';
import { usePostgres, useSqlite } from '../../support/toolkits/sql-databases.js';
import { by, prepared, step } from '../../support/toolkits/sql-shared.js';

const SCHEMA = `
  CREATE TABLE cards (id integer PRIMARY KEY, tenant integer, UNIQUE (tenant, id));
  CREATE TABLE orders (id integer PRIMARY KEY, tenant integer, code text UNIQUE, total integer, deleted_at text,
    card integer REFERENCES cards, follows integer REFERENCES orders ON DELETE CASCADE);
  CREATE TABLE lines (id integer PRIMARY KEY, "order" integer REFERENCES orders ON DELETE CASCADE);
  INSERT INTO cards VALUES (1, 7), (2, 8);
  INSERT INTO orders (id, tenant, code, total) VALUES (1, 7, 'mine', 10), (2, 8, 'secret', 20), (3, 7, 'also', 30);`;

const rows = ({ context }) => ({ tenant: context.tenant });
const ALL = ['select', 'insert', 'update', 'delete', 'soft_delete'];
const me = { user: 'ana', context: { tenant: '7' } };
const any = { id: { gt: 0 } };

function rowsTests(create) {
  async function shop({ sql = '', orders, tables, maxRows } = {}) {
    const db = await create(SCHEMA + sql);
    const own = { rows, operations: ALL, softDelete: 'deleted_at', ...orders };
    const tools = db.toolkit({ tables: { orders: own, ...tables }, maxRows });
    const call = (operation, args, caller = me) => prepared(tools, step(operation, 'orders', args), caller);
    const run = async (...given) => (await call(...given)).run();
    const refuses = async (operation, args, why, caller) => {
      const start = await db.dump();
      const error = await run(operation, args, caller).catch((error) => error);
      expect(error).toBeInstanceOf(Refused);
      expect(error.message).toMatch(why);
      expect(await db.dump()).toEqual(start);
      return error.message;
    };
    return { db, tools, call, run, refuses };
  }

  test("a saga reads, counts, changes and undoes its user's rows only", async () => {
    const { db, tools } = await shop({ orders: { columns: ['id', 'code', 'total'] } });
    const start = await db.dump();
    const { takeback, ops } = await inMemory({ tools });
    const steps = [
      step('select', 'orders', { columns: ['id'] }),
      step('select', 'orders', { where: { code: 'secret' } }),
      step('update', 'orders', { where: any, set: { total: 0 } }),
      step('insert', 'orders', { values: { id: 4 } }),
      step('soft_delete', 'orders', { where: { id: { in: [2, 4] } } }),
      step('delete', 'orders', { where: { id: { lt: 3 } } }),
    ];
    const handle = await takeback.start({ steps }, me);
    const ledger = await handle.wait();
    expect(ledger.steps.map(({ result }) => result.rows ?? result.count ?? result.row.id)).toEqual([
      [{ id: 1 }, { id: 3 }],
      [],
      2,
      4,
      1,
      1,
    ]);
    expect(await db.all('SELECT id, tenant, total FROM orders WHERE deleted_at IS NULL ORDER BY id')).toEqual([
      [2, 8, 20],
      [3, 7, 0],
    ]);
    expect(await db.all('SELECT tenant FROM orders WHERE id = 4')).toEqual([[7]]);
    await ops.undo(handle.id, by);
    expect((await handle.wait()).status).toBe('undone');
    expect(await db.dump()).toEqual(start);
  });

  test('no where widens the filter, and no set or insert leaves it', async () => {
    const { run, refuses } = await shop();
    expect((await run('select', { where: { tenant: { ne: 7 } } })).rows).toEqual([]);
    expect(await run('delete', { where: { tenant: 8 } })).toEqual({ count: 0 });
    expect(await run('update', { where: { id: 1 }, set: { tenant: 7 } })).toEqual({ count: 1 });
    for (const tenant of [8, null]) {
      await refuses('update', { where: { id: 1 }, set: { tenant } }, /outside the rows/);
      await refuses('insert', { values: { id: 9, tenant, code: 'secret' } }, /outside the rows/);
    }
    expect(await refuses('insert', { values: { id: 2 } }, /unique/i)).not.toMatch(/secret/);
    await refuses('select', { where: { code: { like: 'sec\\' } } }, /backslash/);
  });

  test('the database checks a filter that is not an equality, also for an irreversible call', async () => {
    const { call, refuses } = await shop({ orders: { rows: () => ({ total: { gte: 20 } }) }, maxRows: 1 });
    expect((await call('update', { where: any, set: { total: 1 } })).before).toMatchObject({
      count: 2,
      irreversible: expect.any(String),
    });
    await refuses('update', { where: any, set: { total: 1 } }, /outside the rows/);
    await refuses('insert', { values: { id: 9 } }, /outside the rows/);
  });

  test.each([
    [rows, {}, /needs context.tenant/],
    [rows, { context: { tenant: null } }, /needs context.tenant/],
    [rows, { context: { tenant: { ne: null } } }, /no valid condition for tenant/],
    [({ context }) => ({ tenant: context?.org?.id ?? null }), { context: { org: {} } }, /needs context.org.id/],
    [({ user }) => ({ code: { like: `${user}%` } }), { context: { tenant: 7 } }, /needs user/],
    [() => ({ tenant: undefined }), me, /no valid condition for tenant/],
    [() => ({}), me, /at least one condition/],
    [async () => ({ tenant: 7 }), me, /not a promise/],
    [() => ({ tennant: 7 }), me, /has no column "tennant"/],
  ])('a filter that lacks a value refuses reads and writes (%#)', async (rows, caller, why) => {
    const { refuses } = await shop({ orders: { rows } });
    await refuses('select', {}, why, caller);
    await refuses('delete', { where: any }, why, caller);
  });

  test("a foreign key cannot name another customer's row, which looks like a missing one", async () => {
    const { tools, run, refuses } = await shop({ tables: { lines: {} } });
    for (const column of ['card', 'follows']) {
      const theirs = await refuses('update', { where: { id: 1 }, set: { [column]: 2 } }, /no such row/);
      expect(await refuses('insert', { values: { id: 9, [column]: 2 } }, /no such row/)).toBe(theirs);
      expect(await refuses('insert', { values: { id: 9, [column]: 99 } }, /no such row/)).toBe(theirs);
    }
    expect(await run('update', { where: { id: 3 }, set: { card: 1, follows: 1 } })).toEqual({ count: 1 });
    await expect(prepared(tools, step('insert', 'lines', { values: { id: 1, order: 2 } }), me)).rejects.toThrow(
      /no such row/,
    );
  });

  test('a parent that is declared shared can be named', async () => {
    const { run } = await shop({ tables: { cards: { operations: [], rows: 'all' } } });
    expect(await run('update', { where: { id: 1 }, set: { card: 2 } })).toEqual({ count: 1 });
  });

  test("a cascade to another customer's row is refused at any depth, also for an irreversible call", async () => {
    const sql = 'UPDATE orders SET follows = 1 WHERE id = 3; UPDATE orders SET follows = 3 WHERE id = 2';
    const { db, refuses } = await shop({ sql });
    await refuses('delete', { where: { id: 1 } }, /cascade to orders would leave/);
    await db.trigger('orders', 'DELETE');
    await refuses('delete', { where: { id: 1 } }, /cascade to orders would leave/);
  });

  test('a cascade to a table with no filter is refused until the config says whose rows they are', async () => {
    const sql = 'INSERT INTO lines VALUES (1, 1)';
    await (await shop({ sql })).refuses('delete', { where: { id: 1 } }, "lines: { operations: [], rows: 'all' }");
    const { db, call } = await shop({ sql, tables: { lines: { operations: [], rows: 'all' } } });
    const start = await db.dump();
    const { before, run, undo } = await call('delete', { where: { id: 1 } });
    expect([before.cascades, await run(), await undo()]).toEqual([{ lines: 1 }, { count: 1 }, {}]);
    expect(await db.dump()).toEqual(start);
  });

  test('a cascade may not clear the column that the filter tests', async () => {
    const sql = `CREATE TABLE refunds (id integer PRIMARY KEY, tenant integer, card integer,
      FOREIGN KEY (tenant, card) REFERENCES cards (tenant, id) ON DELETE SET NULL); INSERT INTO refunds VALUES (1, 7, 1)`;
    const { tools } = await shop({ sql, tables: { cards: { rows }, refunds: { rows } } });
    await expect(prepared(tools, step('delete', 'cards', { where: any }), me)).rejects.toThrow(/would leave/);
    const point = (card) => prepared(tools, step('update', 'refunds', { where: any, set: { card } }), me);
    await expect(point(2)).rejects.toThrow(/no such row/);
    expect(await (await point(1)).run()).toEqual({ count: 1 });
  });

  test.each([
    ['update', { set: { total: 11 } }, 'UPDATE orders SET tenant = 8, total = 4242 WHERE id = 1'],
    ['delete', {}, 'INSERT INTO orders (id, tenant, total) VALUES (1, 8, 4242)'],
  ])("the undo of %s neither shows nor writes a row that is now another customer's", async (operation, args, sql) => {
    const { db, call } = await shop();
    const { run, undo, hook } = await call(operation, { where: { id: 1 }, ...args });
    await run();
    await db.exec(sql);
    const theirs = await db.dump();
    const { digest, ...found } = await hook('snapshot');
    expect(found).toEqual({
      conflicts: [
        'the row of orders with id 1 is now outside the rows filter (a forced undo cannot write that row either, so change it by hand and retry, or keep the step)',
      ],
      rows: [],
    });
    await expect(undo()).rejects.toThrow(Conflict);
    await expect(undo({ force: true })).rejects.toThrow(Refused);
    expect(await db.dump()).toEqual(theirs);
  });
}

describe.skipIf(withoutPostgres('rows on PostgreSQL'))('PostgreSQL', () => rowsTests(usePostgres()));
describe('SQLite', () => rowsTests(useSqlite()));
