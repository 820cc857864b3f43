import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { promisify } from 'node:util';
import { Unavailable } from 'takeback';
import { postgres } from 'takeback/sql';
import { describe, expect, onTestFinished, test } from 'vitest';
import { until } from '../../support/harness.js';
import { withoutPostgres } from '../../support/postgres.js';
import { poolFor, usePostgres } from '../../support/toolkits/sql-databases.js';
import { birthday, prepared, saga, sharedTests, SHOP, step } from '../../support/toolkits/sql-shared.js';

/** A way to the database that breaks once, at the COMMIT of a write: before it arrives, or before its answer does. */
async function breakingAtCommit(url, arrives) {
  const target = new URL(url);
  let broken = false;
  const server = createServer((near) => {
    const far = connect(Number(target.port || 5432), target.hostname);
    let wrote = false;
    for (const socket of [near, far]) socket.on('error', () => {}).on('close', () => [near, far].map((s) => s.end()));
    far.pipe(near);
    near.on('data', (data) => {
      wrote ||= data.includes('INSERT INTO takeback_barrier');
      if (broken || !wrote || !data.includes('COMMIT\0')) return far.write(data);
      broken = true;
      near.destroy();
      return arrives && far.write(data);
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close());
  return Object.assign(new URL(url), { host: `127.0.0.1:${server.address().port}` }).href;
}

const waitsForLock = (db) => until(async () => (await db.all('SELECT 1 FROM pg_locks WHERE NOT granted')).length > 0);

describe.skipIf(withoutPostgres('the SQL toolkit on PostgreSQL'))('PostgreSQL', () => {
  const create = usePostgres();
  sharedTests('postgres', create);

  test('exact values come back with the original id, and no false conflict', async () => {
    const db = await create(`
      CREATE TYPE mood AS ENUM ('ok', 'sad');
      CREATE TABLE things (
        id bigint GENERATED ALWAYS AS IDENTITY (START 9007199254740992) PRIMARY KEY, amount numeric, at timestamptz,
        bytes bytea, raw json, doc jsonb, tags text[], ratio float8, span interval, code char(3), mood mood, flag boolean,
        twice numeric GENERATED ALWAYS AS (amount * 2) STORED);
      INSERT INTO things DEFAULT VALUES;
      INSERT INTO things VALUES (DEFAULT, 12345678901234567890.1234567890, '2024-02-29 12:00:00.123456+05:30', '\\x00ff',
        '{ "b": 1,  "b": 9007199254740993 }', 'null', '[0:2]={"a,b",NULL,"NULL"}', 0.1::float8 + 0.2::float8,
        '-1 month 2 days 0.000001 seconds', 'a', 'sad', false)`);
    const start = await db.dump();
    const where = { id: '9007199254740993' };
    const set = { amount: 1.5, bytes: { hex: '01' }, raw: { a: [1] }, doc: [], tags: ['"\\', null], flag: true };
    const { ledger, undo } = await saga(
      db.toolkit({ tables: ['things'] }),
      step('select', 'things', { where }),
      step('update', 'things', { where, set: { ...set, at: '2000-01-01T00:00:00.000001Z' } }),
      step('insert', 'things', { values: set }),
      step('delete', 'things', { where }),
    );
    expect(ledger.steps[0].result.rows).toMatchObject([
      { ...where, amount: '12345678901234567890.1234567890', raw: '{ "b": 1,  "b": 9007199254740993 }', flag: false },
    ]);
    expect(ledger.steps[2].result.row).toMatchObject({ id: '9007199254740994', twice: '3.0', raw: { a: [1] } });
    expect(await db.all('SELECT tags FROM things WHERE flag')).toEqual([[set.tags]]);
    expect((await undo()).status).toBe('undone');
    expect(await db.dump()).toEqual(start);
  });

  test('a worker with other session settings undoes it exactly, through a pool of the application', async () => {
    const db = await create(`CREATE TABLE slots (id int PRIMARY KEY, at timestamptz, ratio float8);
      INSERT INTO slots VALUES (1, '2024-03-04 05:06:07.000008Z', 0.1::float8 + 0.2::float8)`);
    const start = await db.dump();
    const options = '-c TimeZone=Asia/Kolkata -c DateStyle=SQL,DMY -c extra_float_digits=-5';
    const pool = poolFor({ connectionString: db.url, options });
    onTestFinished(() => pool.end());
    const change = step('update', 'public.slots', { where: { id: 1 }, set: { at: '2030-01-02 00:00', ratio: 1 } });
    const [here, there] = [postgres({ pool, tables: ['public.slots'] }), db.toolkit({ tables: ['public.slots'] })];
    await (await prepared(here, change)).run({ key: 'shared' });
    await (await prepared(there, change)).undo({ forwardKey: 'shared' });
    expect(await db.dump()).toEqual(start);
    expect((await pool.query('SHOW DateStyle')).rows).toEqual([{ DateStyle: 'SQL, DMY' }]);
  });

  test.each([
    ['its answer', true],
    ['the COMMIT', false],
  ])('a connection that loses %s is an unknown outcome, which settles with no person', async (_, arrives) => {
    const db = await create('CREATE TABLE notes (id serial PRIMARY KEY, body text)');
    const tools = postgres({ url: await breakingAtCommit(db.url, arrives), tables: ['notes'] });
    const { ledger, undo } = await saga(tools, step('insert', 'notes', { values: { body: 'once' } }));
    expect(ledger.status).toBe('completed');
    expect(ledger.steps[0].attempts[0].outcome).toBe('unknown');
    expect(await db.all('SELECT id, body FROM notes')).toEqual([[ledger.steps[0].result.row.id, 'once']]);
    expect((await undo()).status).toBe('undone');
    expect(await db.all('SELECT id FROM notes')).toEqual([]);
  });

  test('a lookup waits for a call that is under way', async () => {
    const db = await create(SHOP);
    const { run, hook } = await prepared(db.toolkit({ tables: ['people'] }), birthday);
    await db.exec('BEGIN; SELECT FROM people FOR UPDATE');
    const running = run();
    await waitsForLock(db);
    const looking = hook('lookup');
    await until(async () => (await db.all('SELECT 1 FROM pg_locks WHERE NOT granted')).length === 2);
    await db.exec('COMMIT');
    expect((await looking).result).toEqual(await running);
  });

  test('a child that is added while the delete waits is not lost unseen', async () => {
    const db = await create(SHOP);
    const remove = step('delete', 'teams', { where: { code: 'red' } });
    const { run } = await prepared(db.toolkit({ tables: ['teams'] }), remove);
    await db.exec("BEGIN; INSERT INTO projects VALUES ('red', 3, 'Late')");
    const refused = expect(run()).rejects.toThrow(Unavailable);
    await waitsForLock(db);
    await db.exec('COMMIT');
    await refused;
    expect(await db.all("SELECT title FROM projects WHERE team = 'red'")).toHaveLength(3);
  });

  test("partitions are captured; a partition's trigger, a rule and rows hidden by a policy are not", async () => {
    const db = await create(`${SHOP}
      CREATE TABLE events (id int PRIMARY KEY, person int REFERENCES people ON DELETE CASCADE) PARTITION BY RANGE (id);
      CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (10);
      CREATE TABLE marks (id int PRIMARY KEY, event int REFERENCES events ON DELETE CASCADE);
      INSERT INTO events VALUES (1, 1); INSERT INTO marks VALUES (1, 1)`);
    const start = await db.dump();
    const remove = step('delete', 'people', { where: { id: 1 } });
    const tools = db.toolkit({ tables: ['people'] });
    const { before, run, undo } = await prepared(tools, remove);
    expect(before.cascades).toEqual({ events: 1, marks: 1 });
    await run();
    await undo();
    expect(await db.dump()).toEqual(start);

    const why = async (tools) => (await prepared(tools, remove)).before.irreversible;
    await db.exec('CREATE RULE tell AS ON DELETE TO marks DO ALSO NOTIFY marks');
    expect(await why(tools)).toBe('marks has the rule tell');
    await db.trigger('early', 'DELETE');
    expect(await why(tools)).toBe('events has the trigger audit');

    const role = `agent_${randomUUID().slice(0, 8)}`;
    await db.exec(`CREATE ROLE ${role}; GRANT ALL ON people, events, takeback_barrier TO ${role};
      ALTER TABLE events ENABLE ROW LEVEL SECURITY`);
    const pool = poolFor({ connectionString: db.url, options: `-c role=${role}` });
    onTestFinished(() => pool.end().then(() => db.exec(`DROP OWNED BY ${role}; DROP ROLE ${role}`)));
    expect(await why(postgres({ pool, tables: ['people'] }))).toMatch(/cannot read and lock every row of events/);
  });

  test('a delete that row security passes over is refused, and an insert under it is not promised back', async () => {
    const db = await create(`${SHOP} CREATE TABLE memos (id int PRIMARY KEY, locked boolean);
      INSERT INTO memos VALUES (1, false), (2, true)`);
    await (await prepared(db.toolkit({ tables: ['people'] }), birthday)).run();
    const role = `agent_${randomUUID().slice(0, 8)}`;
    await db.exec(`CREATE ROLE ${role}; GRANT ALL ON memos, takeback_barrier TO ${role};
      ALTER TABLE memos ENABLE ROW LEVEL SECURITY; CREATE POLICY everything ON memos USING (true);
      CREATE POLICY unlocked ON memos AS RESTRICTIVE FOR DELETE USING (NOT locked)`);
    const pool = poolFor({ connectionString: db.url, options: `-c role=${role}` });
    onTestFinished(() => pool.end().then(() => db.exec(`DROP OWNED BY ${role}; DROP ROLE ${role}`)));
    const tools = postgres({ pool, tables: ['memos'] });

    const { run } = await prepared(tools, step('delete', 'memos', { where: { id: { in: [1, 2] } } }));
    await expect(run()).rejects.toThrow(/was not deleted/);
    expect(await db.all('SELECT id FROM memos')).toHaveLength(2);
    const { before } = await prepared(tools, step('insert', 'memos', { values: { id: 3 } }));
    expect(before.irreversible).toMatch(/row security/);
  });

  test('an idle connection does not keep the process alive', async () => {
    const { url } = await create(SHOP);
    const script = `import { postgres } from 'takeback/sql';
      const [select] = postgres({ url: process.argv[1], tables: ['desks'] });
      const signal = new AbortController().signal;
      const { rows } = await select.run({ args: { table: 'desks' }, signal, notAfter: new Date(Date.now() + 30000) });
      const alive = process.getActiveResourcesInfo().filter((kind) => /TCP|Timeout/.test(kind));
      console.log(JSON.stringify({ rows, alive }));`;
    const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script, url]);
    expect(JSON.parse(stdout)).toEqual({ rows: [{ id: 1, team: 'red' }], alive: [] });
  });
});
