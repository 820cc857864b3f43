// Tables whose triggers stamp their own row.
import { Conflict } from 'takeback';
import { describe, expect, test } from 'vitest';
import { withoutPostgres } from '../../support/postgres.js';
import { usePostgres, useSqlite } from '../../support/toolkits/sql-databases.js';
import { prepared, saga, step } from '../../support/toolkits/sql-shared.js';

const TABLES = `
  CREATE TABLE lists (id integer PRIMARY KEY);
  CREATE TABLE items (id integer PRIMARY KEY, name text, note text, version integer DEFAULT 1, updated_at text,
    list integer REFERENCES lists ON DELETE SET NULL DEFERRABLE INITIALLY DEFERRED);
  CREATE TABLE audit (line text);
  INSERT INTO lists VALUES (1);
  INSERT INTO items VALUES (1, 'a', NULL, 1, 'long ago', 1), (2, 'b', NULL, 1, 'long ago', NULL);`;

const plpgsql = (name, event, body) => `
  CREATE FUNCTION ${name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${body}; RETURN NEW; END $$;
  CREATE TRIGGER ${name} ${event} ON items FOR EACH ROW EXECUTE FUNCTION ${name}();`;
const sqliteTrigger = (name, event, body) => `CREATE TRIGGER ${name} ${event} ON items BEGIN ${body}; END;`;

const ON_POSTGRES = `${TABLES}
  ${plpgsql('touch', 'BEFORE UPDATE', 'NEW.version := OLD.version + 1; NEW.updated_at := clock_timestamp()')}
  ${plpgsql('born', 'BEFORE INSERT', 'NEW.updated_at := clock_timestamp()')}`;
const ON_SQLITE = `${TABLES}
  ${sqliteTrigger('touch', 'AFTER UPDATE', 'UPDATE items SET version = OLD.version + 1, updated_at = random() WHERE id = NEW.id')}
  ${sqliteTrigger('born', 'AFTER INSERT', 'UPDATE "items" SET updated_at = random() WHERE (new.rowid = items.rowid)')}`;

const declaring = (...more) => ({ tables: { lists: {}, items: { harmlessTriggers: ['touch', 'born', ...more] } } });
const rename = (id, name) => step('update', 'items', { where: { id }, set: { name } });
const MANY_STEPS = [
  rename(1, 'x'),
  rename(1, 'x'),
  rename(1, 'y'),
  step('insert', 'items', { values: { id: 3, name: 'c' } }),
  rename(3, 'd'),
  step('delete', 'items', { where: { id: 3 } }),
  step('delete', 'lists', { where: { id: 1 } }),
  step('delete', 'items', { where: { id: 1 } }),
];

async function expectExactUndo(db, tools) {
  const start = await db.dump();
  const { ledger, undo } = await saga(tools, ...MANY_STEPS);
  expect(ledger.status).toBe('completed');
  expect(await undo()).toMatchObject({ status: 'undone', remaining: [] });
  expect(await db.dump()).toEqual(start);
  await db.exec("UPDATE items SET note = 'the triggers are on again'");
  expect(await db.all('SELECT version FROM items')).toEqual([[2], [2]]);
}

function triggerTests(create, schema, trigger) {
  test('several steps on one row are undone exactly, stamps included', async () => {
    const db = await create(schema);
    await expectExactUndo(db, db.toolkit(declaring()));
  });

  test("a person's edit to another column is no conflict, and their stamp does not go backwards", async () => {
    const db = await create(schema);
    const { run, undo } = await prepared(db.toolkit(declaring()), rename({ gt: 0 }, 'x'));
    await run();
    await db.exec("UPDATE items SET note = 'mine' WHERE id = 1");
    expect(await undo()).toEqual({});
    expect(await db.all('SELECT name, note, version FROM items ORDER BY id')).toEqual([
      ['a', 'mine', 4],
      ['b', null, 1],
    ]);
  });

  test("a person's edit to the written column is still a conflict", async () => {
    const db = await create(schema);
    const { run, undo } = await prepared(db.toolkit(declaring()), rename(1, 'x'));
    await run();
    await db.exec("UPDATE items SET name = 'mine' WHERE id = 1");
    await expect(undo()).rejects.toThrow(
      new Conflict('in the row of items with id 1, name is now "mine", and the call left "x"'),
    );
  });

  test('a name that matches no trigger is refused, and a trigger that is not named still gates', async () => {
    const db = await create(schema);
    const call = (...harmlessTriggers) =>
      prepared(db.toolkit({ tables: { items: { harmlessTriggers } } }), rename(1, 'x'));
    await expect(call('tuoch')).rejects.toThrow('items has no trigger "tuoch"; did you mean "touch"?');
    expect((await call('born')).before.irreversible).toBe('items has the trigger touch');
  });

  test.each([
    ["INSERT INTO audit VALUES ('x')", 'audit'],
    ["UPDATE items SET note = 'x' WHERE id <> NEW.id AND note IS NULL", 'other rows of items'],
    ["UPDATE items SET note = 'x' WHERE id = NEW.id OR note = 'y'", 'other rows of items'],
    ['DELETE FROM "audit"', 'audit'],
  ])('a trigger that runs %s gates the call, though it is declared harmless', async (body, where) => {
    const db = await create(schema + trigger('liar', 'AFTER UPDATE', body));
    const { before } = await prepared(db.toolkit(declaring('liar')), rename(1, 'x'));
    expect(before.irreversible).toBe(`items has the trigger liar, which is declared harmless but writes to ${where}`);
  });
}

describe('SQLite', () => {
  const create = useSqlite();
  triggerTests(create, ON_SQLITE, sqliteTrigger);

  test("an insert is gated if a harmless trigger's UPDATE would fire another trigger", async () => {
    const db = await create(ON_SQLITE + sqliteTrigger('log', 'AFTER UPDATE', "INSERT INTO audit VALUES ('x')"));
    const { before } = await prepared(db.toolkit(declaring()), step('insert', 'items', { values: { id: 3 } }));
    expect(before.irreversible).toBe('items has the trigger log');
  });
});

describe.skipIf(withoutPostgres('triggers on PostgreSQL'))('PostgreSQL', () => {
  const create = usePostgres();
  triggerTests(create, ON_POSTGRES, plpgsql);
  const grants = (role) => `GRANT ALL ON items, lists TO ${role};`;

  test.each([
    ['owns the table', (role) => `ALTER TABLE items OWNER TO ${role}`],
    ['may set session_replication_role', (role) => `GRANT SET ON PARAMETER session_replication_role TO ${role}`],
  ])('the undo is exact for a role that %s', async (_, right) => {
    const db = await create(ON_POSTGRES);
    await expectExactUndo(db, await db.asRole((role) => grants(role) + right(role), declaring()));
  });

  test('any other role gets every value back but the stamps, with no conflict, and is told which stay', async () => {
    const db = await create(ON_POSTGRES);
    const { undo } = await saga(await db.asRole(grants, declaring()), ...MANY_STEPS);
    const { status, steps } = await undo();
    expect([status, ...new Set(steps.map(({ state }) => state))]).toEqual(['partly-undone', 'undone']);
    expect(steps[0].undo.residue).toBe("a trigger's value stays in version and updated_at of 1 row of items");
    expect(await db.all('SELECT id, name, list FROM items ORDER BY id')).toEqual([
      [1, 'a', 1],
      [2, 'b', null],
    ]);
  });

  test.each([
    [
      'respects a given stamp',
      'IF NEW.version = OLD.version THEN NEW.version := OLD.version + 1; END IF',
      1,
      undefined,
    ],
    [
      'rejects a given stamp',
      "IF NEW.version <> OLD.version THEN RAISE 'stale'; END IF; NEW.version := OLD.version + 1",
      3,
      "a trigger's value stays in version of 1 row of items",
    ],
  ])('such a role, with a trigger that %s', async (_, body, version, residue) => {
    const db = await create(TABLES + plpgsql('touch', 'BEFORE UPDATE', body));
    const tools = await db.asRole(grants, { tables: { items: { harmlessTriggers: ['touch'] } } });
    const { run, undo } = await prepared(tools, rename(1, 'x'));
    await run();
    expect((await undo()).residue).toBe(residue);
    expect(await db.all('SELECT name, version FROM items WHERE id = 1')).toEqual([['a', version]]);
  });

  test('a write that the source does not show refuses the call, or is reported if only the undo causes it', async () => {
    const hidden = "IF NEW.name = 'a' THEN EXECUTE 'INSERT INTO audit VALUES (1)'; END IF";
    const db = await create(ON_POSTGRES + plpgsql('liar', 'AFTER UPDATE', hidden));
    const tools = db.toolkit(declaring('liar'));
    const start = await db.dump();
    await expect((await prepared(tools, rename(2, 'a'))).run()).rejects.toThrow('made further writes to audit');
    expect(await db.dump()).toEqual(start);
    const { run, undo } = await prepared(tools, rename(1, 'x'));
    await run();
    expect((await undo()).residue).toBe('during the undo, a trigger that is declared harmless wrote to audit');
  });

  test('under row security, the first write to a database is not gated', async () => {
    const db = await create(ON_POSTGRES);
    await db.exec('ALTER TABLE items ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON items USING (id = 1)');
    const { before, run, undo } = await prepared(await db.asRole(grants, declaring()), rename(1, 'x'));
    expect(before.irreversible).toBeUndefined();
    await run();
    expect((await undo()).residue).toMatch(/version and updated_at/);
    expect(await db.all('SELECT name FROM items WHERE id = 1')).toEqual([['a']]);
  });

  test('a stamp is not put back if the row that it referred to is gone', async () => {
    const db = await create(
      `${TABLES} INSERT INTO lists VALUES (2); ${plpgsql('touch', 'BEFORE UPDATE', 'NEW.list := 2')}`,
    );
    const { run, undo } = await prepared(
      db.toolkit({ tables: { items: { harmlessTriggers: ['touch'] } } }),
      rename(1, 'x'),
    );
    await run();
    await db.exec('DELETE FROM lists WHERE id = 1');
    expect((await undo()).residue).toBe("a trigger's value stays in list of 1 row of items");
    expect(await db.all('SELECT name, list FROM items WHERE id = 1')).toEqual([['a', 2]]);
  });

  test("an owner's undos of different rows run at the same time", async () => {
    const db = await create(ON_POSTGRES);
    const tools = await db.asRole((role) => `${grants(role)} ALTER TABLE items OWNER TO ${role}`, declaring());
    const start = await db.dump();
    const calls = [await prepared(tools, rename(1, 'x')), await prepared(tools, rename(2, 'x'))];
    for (const { run } of calls) await run();
    expect(await Promise.all(calls.map(({ undo }) => undo()))).toEqual([{}, {}]);
    expect(await db.dump()).toEqual(start);
  });
});
