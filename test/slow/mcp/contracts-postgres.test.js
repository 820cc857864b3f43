// @bytebase/dbhub and @modelcontextprotocol/server-postgres on a real PostgreSQL.
import { describe, expect, onTestFinished, test } from 'vitest';
import { changed } from '../../support/comparison.js';
import { node22, withoutNode22 } from '../../support/agents/run-script.js';
import { withoutPostgres } from '../../support/postgres.js';
import { sagas, step, world } from '../../support/toolkits/files-world.js';
import { usePostgres } from '../../support/toolkits/sql-databases.js';
import { proxied, scriptOf } from '../../support/mcp/contracts-host.js';
import { start, through, toolsOf } from '../../support/mcp/contracts-servers.js';

const SCHEMA = String.raw`
  CREATE TABLE customers (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text NOT NULL, email text UNIQUE, balance numeric,
    seen timestamptz, photo bytea, tags text[], raw json, score float8, shout text GENERATED ALWAYS AS (upper(name)) STORED);
  INSERT INTO customers (name, email, balance, seen, photo, tags, raw, score) VALUES
    ('O''Neil; "Bo" \ é', 'bo@example.com', 12345678901234567890.10, '2026-01-02 03:04:05.678901+02', '\x00ff', '[0:1]={"a,b",NULL}', '{"a": 1,  "a": 2}', 0.1::float8 + 0.2),
    ('', NULL, NULL, NULL, NULL, NULL, 'null', 'NaN'), ('Cy', 'cy@example.com', 0, NULL, NULL, NULL, NULL, NULL);
  CREATE TABLE orders (id serial PRIMARY KEY, customer bigint REFERENCES customers ON DELETE CASCADE);
  INSERT INTO orders (customer) VALUES (3);
  CREATE TABLE "Stock; Level" ("Shop" char(4), day date, t int, PRIMARY KEY ("Shop", day));
  INSERT INTO "Stock; Level" VALUES ('a', '2026-01-01', 1), ('a', '2026-01-02', 2);
  CREATE TABLE log (line text);
  CREATE TABLE many AS SELECT generate_series(1, 1001) id; ALTER TABLE many ADD PRIMARY KEY (id);
  CREATE FUNCTION note() RETURNS int LANGUAGE sql AS $$ INSERT INTO log VALUES ('called') RETURNING 1 $$;
  CREATE FUNCTION quiet() RETURNS int STABLE LANGUAGE plpgsql AS $$ BEGIN RETURN note(); END $$;
  CREATE VIEW locking AS SELECT pg_advisory_lock(1)::text;`;

const READS = [
  'SELECT count(*), max(name) FROM customers;',
  "-- who?\nWITH c AS (SELECT * FROM customers WHERE name <> 'delete; me') SELECT id FROM c ORDER BY random()",
  'EXPLAIN ANALYZE SELECT * FROM orders',
  'SHOW server_version',
];
const NOT_READS = [
  'SELECT 1; COMMIT; DELETE FROM orders',
  'WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone',
  'EXPLAIN ANALYZE DELETE FROM orders',
  'SELECT * INTO copy FROM orders',
  'SELECT note()',
  'SELECT * FROM locking',
  "SELECT 1 LIMIT nextval('orders_id_seq')",
];

const dbhub = (url) => [node22, scriptOf('@bytebase/dbhub/dist/index.js'), '--dsn', `${url}?sslmode=disable`];
const sql = (text) => ['execute_sql', { sql: text }];

describe.skipIf(withoutPostgres('the contracts for PostgreSQL'))('PostgreSQL', { timeout: 300_000 }, () => {
  const create = usePostgres();

  async function hosted(commandFor) {
    const db = await create(SCHEMA);
    const host = await proxied(commandFor(db.url));
    onTestFinished(() => host.close());
    return { db, host, before: await db.dump() };
  }

  async function onlyReadsPass({ db, host, before }, tool) {
    for (const text of READS) await host.expecting('done', tool, { sql: text });
    for (const text of NOT_READS) await host.asks(tool, { sql: text });
    // It is declared stable, and writes all the same.
    expect((await host.expecting('stopped', tool, { sql: 'SELECT quiet()' })).told.message).toContain('read-only');
    expect((await host.expecting('stopped', tool, { sql: 'SELECT nme FROM customers' })).told.message).toContain('nme');
    expect(await db.dump()).toEqual(before);
  }

  test('server-postgres: a query does not wait, and nothing that could write gets through', async () => {
    const script = scriptOf('@modelcontextprotocol/server-postgres/dist/index.js');
    const made = await hosted((url) => [process.execPath, script, url]);
    await made.host.expecting('stopped', 'query', { sql: 'DELETE FROM orders' });
    await onlyReadsPass(made, 'query');
    const { content } = await made.host.expecting('done', 'query', { sql: 'SELECT customer FROM orders' });
    expect(JSON.parse(content[0].text)).toEqual([{ customer: '3' }]);
  });

  describe.skipIf(withoutNode22('the contract for DBHub'))('DBHub', () => {
    test('a query does not wait, and a write with no undo asks', async () => {
      const made = await hosted(dbhub);
      const { db, host } = made;
      await db.trigger('orders', 'UPDATE');
      const reasons = {
        'DROP TABLE orders': 'kind of statement',
        'DELETE FROM customers WHERE id = 3': 'cascades',
        'UPDATE orders SET customer = 1': 'trigger',
        "INSERT INTO log VALUES ('x')": 'no primary key',
        'DELETE FROM many': 'more than 1000 rows',
        'UPDATE many SET id = 0 WHERE id = 1': 'a key',
        "UPDATE customers SET email = email || '.'": 'unique',
        'UPDATE customers SET balance = note() WHERE id = 1': 'note()',
        'DELETE FROM orders USING customers': 'kind of statement',
        'INSERT INTO orders VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET customer = 1': 'kind of statement',
      };
      for (const [text, why] of Object.entries(reasons)) expect((await host.asks(...sql(text))).message).toContain(why);
      await host.expecting('stopped', ...sql('BEGIN'));
      await onlyReadsPass(made, 'execute_sql');
    });

    test('inserts, updates and deletes are undone exactly, and the answers are those of the server', async () => {
      const { db, host, before } = await hosted(dbhub);
      await host.undoes(
        db.dump,
        sql("INSERT INTO customers (name) VALUES ('Di; ok'), ('Ed');"),
        sql("update public.customers c set balance = 1, seen = now(), raw = '1' where c.name is distinct from 'Cy'"),
        sql('INSERT INTO orders DEFAULT VALUES'),
        sql('UPDATE "Stock; Level" SET t = t + 1 -- all of them'),
        sql('DELETE FROM "Stock; Level" AS s WHERE s.t > 2 RETURNING *'),
      );
      await host.undoes(db.dump, sql('DELETE FROM customers WHERE id IN (1, 2)'));

      const direct = await start(dbhub(db.url), world().base);
      for (const text of [
        'UPDATE orders SET customer = 3',
        'UPDATE orders SET customer = 3 RETURNING id',
        'TABLE orders',
      ])
        expect((await host.expecting('done', ...sql(text))).content[0]).toEqual(
          (await direct.call(...sql(text))).content[0],
        );

      for (const text of [
        "INSERT INTO customers (name, email) VALUES ('Twin', 'cy@example.com')",
        'UPDATE customers SET name = NULL',
      ])
        expect((await host.expecting('stopped', ...sql(text))).told.message).toContain('violates');
      expect(await db.dump()).toEqual(before);
    });

    async function inSagas(answer = (_name, _args, send) => send()) {
      const [db, made] = [await create(SCHEMA), world()];
      const upstream = through(await start(dbhub(db.url), made.base), (...call) => answer(...call, db));
      const { run, undo, ops } = await sagas(made, await toolsOf(upstream));
      return { db, undo, ops, run: (text) => run(step(...sql(text))) };
    }

    test("an undo loses nobody's later work, and other rows do not stop it", async () => {
      const { db, run, undo, ops } = await inSagas();
      const edit = await run('UPDATE customers SET balance = 5 WHERE id = 3');
      await db.exec('UPDATE customers SET balance = 9 WHERE id = 2');
      await undo(edit);
      expect(await db.all('SELECT balance FROM customers WHERE id > 1 ORDER BY id')).toEqual([['9'], ['0']]);

      const ids = [];
      const later = {
        'UPDATE customers SET balance = 5 WHERE id = 3': 'UPDATE customers SET balance = 6 WHERE id = 3',
        'INSERT INTO many VALUES (0)': 'ALTER TABLE many ADD note text',
        'DELETE FROM "Stock; Level"': `INSERT INTO "Stock; Level" VALUES ('a', '2026-01-01', 7)`,
        'INSERT INTO orders VALUES (9, 1)':
          'CREATE TABLE items (o int REFERENCES orders ON DELETE CASCADE); INSERT INTO items VALUES (9)',
      };
      for (const [agent, person] of Object.entries(later)) {
        const ledger = await run(agent);
        await db.exec(person);
        const theirs = await db.dump();
        expect((await undo(ledger)).status, agent).toBe('stuck');
        expect(await db.dump()).toEqual(theirs);
        ids.push(ledger.id);
      }
      const { parts } = await ops.compare(ids[0]);
      expect(parts.map(({ since }) => changed(since))).toEqual([
        [expect.stringMatching(/^-\(3,.*,5\b/), expect.stringMatching(/^\+\(3,.*,6\b/)],
      ]);
    });

    test('a row that comes to match just before the write is not changed unrecorded', async () => {
      const { db, run } = await inSagas(async (_name, args, send, { exec }) => {
        if (args.sql.includes('RETURNING')) await exec('INSERT INTO orders VALUES (8, 3) ON CONFLICT DO NOTHING');
        return send();
      });
      expect((await run('DELETE FROM orders WHERE customer = 3')).steps[0].state).toBe('failed');
      expect(await db.all('SELECT id FROM orders ORDER BY id')).toEqual([[1], [8]]);
    });

    test('after a lost answer, a delete is found and undone, and an insert is not sent twice', async () => {
      const { db, run, undo } = await inSagas(async (_name, args, send) => {
        const answer = await send();
        if (args.sql.includes('RETURNING')) throw new Error('the connection closed');
        return answer;
      });
      const before = await db.dump();
      const ledger = await run('DELETE FROM orders');
      expect([ledger.steps[0].state, await db.all('TABLE orders')]).toEqual(['confirmed', []]);
      await undo(ledger);
      expect(await db.dump()).toEqual(before);

      expect((await run('INSERT INTO orders DEFAULT VALUES')).status).toBe('stuck');
      expect(await db.all('TABLE orders')).toHaveLength(2);
    });
  });
});
