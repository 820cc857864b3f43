// What the SQL toolkit must do on every database.
import { randomUUID } from 'node:crypto';
import { Conflict, Refused, Unavailable } from 'takeback';
import { expect, test } from 'vitest';
import { inMemory } from '../in-memory.js';
import { toolkitContract } from './contract.js';

export const by = { by: 'Ana', reason: 'on call' };

export const SHOP = `
  CREATE TABLE teams (code text PRIMARY KEY, name text NOT NULL UNIQUE, secret text, deleted_at text);
  CREATE TABLE projects (
    team text REFERENCES teams ON DELETE CASCADE ON UPDATE CASCADE, number integer, title text,
    PRIMARY KEY (team, number));
  CREATE TABLE tasks (
    id integer PRIMARY KEY, team text, project integer, parent integer REFERENCES tasks ON DELETE CASCADE,
    FOREIGN KEY (team, project) REFERENCES projects ON DELETE CASCADE ON UPDATE CASCADE);
  CREATE TABLE people (
    id integer PRIMARY KEY, name text, age integer CHECK (age >= 0),
    team text REFERENCES teams (code) ON DELETE SET NULL ON UPDATE SET NULL);
  CREATE TABLE desks (
    id integer PRIMARY KEY, team text DEFAULT 'pool' REFERENCES teams ON DELETE SET DEFAULT ON UPDATE SET DEFAULT);
  INSERT INTO teams VALUES ('red', 'Red', 'hunter2', NULL), ('pool', 'Pool', NULL, NULL);
  INSERT INTO projects VALUES ('red', 1, 'Moon'), ('red', 2, 'Mars'), ('pool', 1, 'Chores');
  INSERT INTO tasks VALUES (1, 'red', 1, NULL), (2, NULL, NULL, 1), (3, NULL, NULL, 2), (4, 'pool', 1, NULL);
  UPDATE tasks SET parent = 3 WHERE id = 1;
  INSERT INTO people VALUES (1, 'Bo', 30, 'red'), (2, 'Cy', 40, 'red'), (3, 'Di', NULL, 'pool');
  INSERT INTO desks VALUES (1, 'red');`;

export const step = (operation, table, args) => ({ tool: `db.${operation}`, args: { table, ...args } });
export const birthday = step('update', 'people', { where: { id: 1 }, set: { age: 31 } });
const disband = step('delete', 'teams', { where: { code: 'red' } });
const rename = step('update', 'teams', { where: { code: 'red' }, set: { code: 'blue' } });
const found = step('insert', 'teams', { values: { code: 'new', name: 'New' } });

/** Runs the steps as a real saga. */
export async function saga(tools, ...steps) {
  const { takeback, ops } = await inMemory({ tools });
  const handle = await takeback.start({ steps });
  const then = (decision) => decision.then(() => handle.wait());
  const ledger = await handle.wait();
  return {
    ledger,
    undo: (options) => then(ops.undo(handle.id, { ...by, ...options })),
    approve: () => then(ops.approve(handle.id, { gate: ledger.gates[0].code, ...by })),
  };
}

/** One prepared call, whose hooks a test can call in any order, as a network might. */
export async function prepared(tools, { tool: name, args }, caller) {
  const tool = tools.find((tool) => tool.name === name);
  const key = randomUUID();
  const { signal } = new AbortController();
  const known = { ...caller, key, startedAt: new Date(), signal, args: tool.input.parse(args) };
  const hook = (name, more) => tool[name]({ ...known, notAfter: new Date(Date.now() + 30_000), ...more });
  if (tool.snapshot) known.before = await hook('snapshot');
  return {
    hook,
    before: known.before,
    run: async (more) => (known.result = await hook('run', { wrote() {}, ...more })),
    undo: (more) => hook('undo', { key: `${key}-undo`, forwardKey: key, force: false, ...more }),
    verify: () => hook('verifyUndo', { key: `${key}-undo`, forwardKey: key, force: false }),
  };
}

export function sharedTests(name, create) {
  async function shop(options, more = '') {
    const db = await create(SHOP + more);
    const tools = db.toolkit({ tables: ['teams', 'people', 'tasks'], ...options });
    return { db, tools, start: await db.dump(), call: (step) => prepared(tools, step) };
  }

  toolkitContract(name, async () => {
    const { db, tools } = await shop({ tables: { teams: {}, people: { softDelete: { column: 'age', value: 0 } } } });
    const steps = [
      step('select', 'people', { where: { age: { gt: 35 } } }),
      found,
      rename,
      step('soft_delete', 'people', { where: { id: { in: [1, 3] } } }),
      step('delete', 'teams', { where: { code: 'blue' } }),
    ];
    return { config: { tools }, plan: { steps }, observe: db.dump };
  });

  test('a delete comes back with its CASCADE, SET NULL and SET DEFAULT rows, through levels and a cycle', async () => {
    const { db, tools, start } = await shop();
    const { ledger, undo } = await saga(tools, disband);
    expect(ledger.steps[0]).toMatchObject({ state: 'confirmed', result: { count: 1 }, call: { tier: 1 } });
    expect(ledger.steps[0].before.cascades).toEqual({ projects: 2, tasks: 3, people: 2, desks: 1 });
    expect(ledger.steps[0].call.summary).toMatch(/^Delete 1 row of teams where code is "red", which also affects 8 /);
    expect(await db.all('SELECT id FROM tasks')).toEqual([[4]]);
    expect(await db.all('SELECT team FROM desks')).toEqual([['pool']]);
    await db.exec("UPDATE people SET name = 'Bob' WHERE id = 1");

    expect(await undo()).toMatchObject({ status: 'undone', steps: [{ undo: { verified: true } }] });
    expect(await db.all('SELECT name, team FROM people WHERE id = 1')).toEqual([['Bob', 'red']]);
    expect(await db.dump()).toEqual({ ...start, people: expect.anything() });
  });

  test('a changed key comes back with the rows that followed it, unless a new row refers to it', async () => {
    const { db, start, call } = await shop();
    const { run, undo } = await call(rename);
    await run();
    expect(await db.all('SELECT team FROM tasks WHERE id = 1')).toEqual([['blue']]);
    await db.exec("INSERT INTO people VALUES (9, 'Ed', 1, 'blue')");
    await expect(undo()).rejects.toThrow(Conflict);
    await db.exec('DELETE FROM people WHERE id = 9');
    await undo();
    expect(await db.dump()).toEqual(start);
  });

  test("a person's edit to a written column is a conflict, and force restores that column alone", async () => {
    const { db, tools } = await shop();
    const { ledger, undo } = await saga(tools, birthday);
    expect(ledger.steps[0].call).toMatchObject({
      summary: 'Set age to 31 in 1 row of people where id is 1',
      undoSummary: 'Change age back to 30 in 1 row of people',
      resources: ['db:people/1'],
    });
    await db.exec("UPDATE people SET age = 50, name = 'Bob' WHERE id = 1");
    expect((await undo()).stuck).toMatchObject({
      cause: 'conflict',
      found: {
        conflicts: ['in the row of people with id 1, age is now 50, and the call left 31'],
        rows: [{ id: 1, age: 50 }],
      },
    });
    expect(await db.all('SELECT age FROM people WHERE id = 1')).toEqual([[50]]);
    expect((await undo({ force: true })).status).toBe('undone');
    expect(await db.all('SELECT name, age FROM people WHERE id = 1')).toEqual([['Bob', 30]]);
  });

  test('the undo itself is conditional, and reports a row that is gone', async () => {
    const { db, call } = await shop();
    const { run, undo, verify } = await call(step('update', 'people', { where: { team: 'red' }, set: { age: 1 } }));
    await run();
    await db.exec('DELETE FROM people WHERE id = 2');
    await expect(undo()).rejects.toThrow(new Conflict('the row of people with id 2 has been deleted'));
    expect(await db.all('SELECT age FROM people WHERE id = 1')).toEqual([[1]]);
    expect((await undo({ force: true })).residue).toMatch(/^1 row that someone has since deleted/);
    expect((await verify()).residue).toMatch(/^1 row that someone has since deleted/);
    expect(await db.all('SELECT age FROM people WHERE id = 1')).toEqual([[30]]);
  });

  test('a deleted row does not come back over one that has taken its key', async () => {
    const { db, call } = await shop();
    const { run, undo } = await call(step('delete', 'people', { where: { id: 3 } }));
    await run();
    await db.exec("INSERT INTO people VALUES (3, 'Ed', 1, NULL)");
    await expect(undo()).rejects.toThrow(/id 3 exists again/);
    expect(await db.all('SELECT name FROM people WHERE id = 3')).toEqual([['Ed']]);
  });

  test('undoing an insert never takes away rows that others have added, even by force', async () => {
    const { db, tools } = await shop();
    const { undo } = await saga(tools, found);
    await db.exec("INSERT INTO projects VALUES ('new', 1, 'Theirs')");
    const theirs = await db.dump();
    expect((await undo()).stuck).toMatchObject({ cause: 'conflict', discrepancy: expect.stringMatching(/projects/) });
    expect((await undo({ force: true })).stuck.cause).toBe('undo-failed');
    expect(await db.dump()).toEqual(theirs);
  });

  test('a duplicate does nothing, before or after the undo, and so does a call that its undo overtook', async () => {
    const { db, start, call } = await shop();
    const first = await call(found);
    expect(await first.hook('lookup')).toBeNull();
    const [result, again] = await Promise.all([first.run(), first.run()]);
    expect([again, (await first.hook('lookup')).result]).toEqual([result, result]);
    await first.undo();
    await first.run();

    const overtaken = await call(birthday);
    await overtaken.undo();
    await expect(overtaken.run()).rejects.toThrow(new Refused('the call arrived after its undo'));
    await expect((await call(birthday)).run({ notAfter: new Date() })).rejects.toThrow(Unavailable);
    expect(await db.dump()).toEqual(start);
  });

  test('barrier rows expire, and a lookup that is too late does not claim that nothing happened', async () => {
    const { db, call } = await shop();
    const old = await call(birthday);
    await old.run();
    await db.exec("UPDATE takeback_barrier SET expires_at = '2001-01-01T00:00:00.000Z'");
    await (await call(found)).run();
    expect(await db.all('SELECT call_key FROM takeback_barrier')).toHaveLength(1);
    await expect(old.hook('lookup', { startedAt: new Date(0) })).rejects.toThrow(/may have expired/);
    await expect(old.undo()).rejects.toThrow(/no longer in takeback_barrier/);
  });

  test('a trigger on a cascaded table gates the delete beforehand', async () => {
    const { db, tools, start } = await shop();
    await db.trigger('tasks', 'DELETE');
    const { ledger, approve } = await saga(tools, disband);
    expect(ledger.gates).toMatchObject([{ preview: { count: 1, irreversible: 'tasks has the trigger audit' } }]);
    expect(await db.dump()).toEqual(start);
    expect(await approve()).toMatchObject({ status: 'completed', steps: [{ call: { tier: 2 } }] });
    expect(await db.all('SELECT id FROM tasks')).toEqual([[4]]);
  });

  test('what cannot be captured is irreversible, and nothing else is', async () => {
    const tables = ['teams', 'people', 'log'];
    const { db, call } = await shop({ tables, maxRows: 2 }, 'CREATE TABLE log (line text)');
    await db.trigger('people', 'INSERT');
    const why = async (step) => {
      const { before, hook } = await call(step);
      expect(await hook('reversibility')).toBe(before.irreversible ? 'irreversible' : 'compensable');
      return before.irreversible;
    };
    expect(await why(birthday)).toBeUndefined();
    expect(await why(step('delete', 'people', { where: { id: 1 } }))).toBe('people has the trigger audit');
    expect(await why(step('insert', 'log', { values: { line: 'x' } }))).toBe('log has no primary key');
    expect(await why(disband)).toBe('it changes more than 2 rows');
    const everyone = step('update', 'people', { where: { id: { gt: 0 } }, set: { age: 1 } });
    expect(await why(everyone)).toBe('it changes more than 2 rows');
    expect(await (await call(everyone)).run()).toEqual({ count: 3 });
  });

  test('a call does nothing if its rows or its tier have changed since it was prepared', async () => {
    const { db, call } = await shop();
    const [stale, tainted] = [await call(birthday), await call(disband)];
    await db.exec('UPDATE people SET age = 60 WHERE id = 1');
    await db.trigger('projects', 'DELETE');
    const now = await db.dump();
    await expect(stale.run()).rejects.toThrow(Unavailable);
    await expect(tainted.run()).rejects.toThrow(Refused);
    expect(await db.dump()).toEqual(now);
  });

  test('hundreds of cascaded rows come back', async () => {
    const many = Array.from({ length: 450 }, (_, n) => `('red', ${n + 10}, 'P${n}')`);
    const { db, start, call } = await shop({}, `INSERT INTO projects VALUES ${many.join()}`);
    for (const step of [disband, rename]) {
      const { run, undo } = await call(step);
      await run();
      expect(await db.all("SELECT number FROM projects WHERE team = 'red'")).toEqual([]);
      await undo();
      expect(await db.dump()).toEqual(start);
    }
  });

  test('a violated constraint is refused, also one that is checked at the commit', async () => {
    const late = 'CREATE TABLE late (id integer PRIMARY KEY, team text REFERENCES teams DEFERRABLE INITIALLY DEFERRED)';
    const { db, start, call } = await shop({ tables: ['teams', 'people', 'late'] }, late);
    for (const bad of [
      step('update', 'people', { where: { id: 1 }, set: { age: -1 } }),
      step('insert', 'teams', { values: { code: 'x', name: 'Red' } }),
      step('insert', 'late', { values: { id: 1, team: 'nobody' } }),
    ]) {
      const { run, hook } = await call(bad);
      await expect(run()).rejects.toThrow(Refused);
      expect(await hook('lookup')).toBeNull();
    }
    expect(await db.dump()).toEqual(start);
  });

  test('a plan cannot leave the tables and operations of the config, or write without a condition', async () => {
    const { db, tools, start } = await shop({ tables: { people: {}, teams: { operations: ['select'] } } });
    const { ledger } = await saga(
      tools,
      step('select', 'desks'),
      disband,
      step('delete', 'people', { where: {} }),
      step('delete', 'people', { where: { id: { lt: null } } }),
      step('delete', 'people', { where: '1 = 1' }),
    );
    expect(ledger.status).toBe('invalid');
    expect([...new Set(ledger.faults.map(({ path }) => path.slice(0, 8)))]).toHaveLength(5);
    expect(await db.dump()).toEqual(start);
  });

  test('a hidden column cannot be read, matched or written, stays out of the ledger, and is restored', async () => {
    const { db, tools, start, call } = await shop({ tables: { teams: { columns: ['code', 'name'] } } });
    for (const args of [{ columns: ['secret'] }, { where: { secret: 'x' } }, { orderBy: [{ column: 'secret' }] }])
      await expect((await call(step('select', 'teams', args))).run()).rejects.toThrow(/no column "secret"/);
    await expect(call({ ...rename, args: { ...rename.args, set: { secret: 'x' } } })).rejects.toThrow(Refused);
    const { undo } = await saga(tools, step('select', 'teams'), disband);
    expect(JSON.stringify(await undo())).not.toMatch(/hunter2|Moon/);
    expect(await db.dump()).toEqual(start);
  });

  test('odd names and values stay names and values', async () => {
    const [table, column, text] = ['a "b"; c', 'x" = $1 --', "'); DROP TABLE people; --"];
    const odd = 'CREATE TABLE "a ""b""; c" (id integer PRIMARY KEY, "x"" = $1 --" text)';
    const { db, start, call } = await shop({ tables: [table] }, odd);
    const added = await call(step('insert', table, { values: { id: 1, [column]: text } }));
    expect(await added.run()).toEqual({ row: { id: 1, [column]: text } });
    await expect(call(step('delete', table, { where: { '1 = 1 OR id': 2 } }))).rejects.toThrow(/has no column/);
    const removed = await call(step('delete', table, { where: { [column]: text } }));
    expect(await removed.run()).toEqual({ count: 1 });
    await removed.undo();
    await added.undo();
    expect(await db.dump()).toEqual(start);
  });

  test('select filters, orders and pages', async () => {
    const { call } = await shop();
    const read = async (args) => (await call(step('select', 'people', { columns: ['id'], ...args }))).run();
    const ids = async (where) => (await read({ where })).rows.map(({ id }) => id);
    expect(await ids({ age: null })).toEqual([3]);
    expect(await ids({ age: { ne: 30 } })).toEqual([2, 3]);
    expect(await ids({ age: { gte: 30, lt: 40 }, name: { like: 'B%' } })).toEqual([1]);
    const page = await read({ orderBy: [{ column: 'name', descending: true }], limit: 1, offset: 1 });
    expect(page).toEqual({ rows: [{ id: 2 }], more: true, columns: { id: expect.stringMatching(/^integer$/i) } });
  });

  test('a soft delete marks a row once, and takes the place of delete', async () => {
    const { db, tools, start, call } = await shop({ tables: { teams: { softDelete: 'deleted_at' } } });
    expect(tools.map(({ name }) => name)).toEqual(['db.select', 'db.insert', 'db.update', 'db.soft_delete']);
    const mark = { ...disband, tool: 'db.soft_delete' };
    const { run, undo } = await call(mark);
    expect(await run({ startedAt: new Date(0) })).toEqual({ count: 1 });
    expect(await (await call(mark)).run()).toEqual({ count: 0 });
    expect(await db.all("SELECT deleted_at FROM teams WHERE code = 'red'")).toEqual([['1970-01-01T00:00:00.000Z']]);
    await undo();
    expect(await db.dump()).toEqual(start);
  });
}
