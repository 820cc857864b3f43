// PostgreSQL as an application's role meets it: row security, old constraints, and other roles in the database.
import { randomUUID } from 'node:crypto';
import { Refused } from 'takeback';
import { postgres } from 'takeback/sql';
import { describe, expect, onTestFinished, test } from 'vitest';
import { withoutPostgres } from '../../support/postgres.js';
import { poolFor, usePostgres } from '../../support/toolkits/sql-databases.js';
import { prepared, saga, step } from '../../support/toolkits/sql-shared.js';

const MEMOS = `CREATE TABLE memos (id int PRIMARY KEY, status text, secret text);
  INSERT INTO memos VALUES (1, 'draft', 'hunter2'), (2, 'final', NULL), (3, 'draft', NULL);`;
const remove = (id) => step('delete', 'memos', { where: { id } });
const setStatus = (id, status) => step('update', 'memos', { where: { id }, set: { status } });

describe.skipIf(withoutPostgres('roles on PostgreSQL'))('PostgreSQL', () => {
  const create = usePostgres();

  async function roleIn(db) {
    const name = `"Role ${randomUUID().slice(0, 8)}"`;
    await db.exec(`CREATE ROLE ${name}; GRANT ALL ON SCHEMA public TO ${name}`);
    const pool = poolFor({ connectionString: db.url, options: `-c role=${name.slice(1, -1).replace(' ', '\\ ')}` });
    onTestFinished(() => pool.end().then(() => db.exec(`DROP OWNED BY ${name} CASCADE; DROP ROLE ${name}`)));
    const tools = postgres({ pool, tables: { memos: { columns: ['id', 'status'] } } });
    const run = async (step) => (await prepared(tools, step)).run();
    return { name, tools, run, readBarrier: () => pool.query('SELECT record FROM takeback_barrier') };
  }

  async function secured(...policies) {
    const db = await create(MEMOS);
    const { name, tools } = await roleIn(db);
    await db.exec(`GRANT ALL ON memos TO ${name}; ALTER TABLE memos ENABLE ROW LEVEL SECURITY;
      ${policies.map((policy, index) => `CREATE POLICY p${index} ON memos ${policy}`).join(';')}`);
    return { db, tools, start: await db.dump() };
  }

  const DRAFTS_ONLY = ["USING (true) WITH CHECK (status = 'draft')"];

  test.each([
    ['a delete whose row may not be inserted', DRAFTS_ONLY, remove(2), []],
    [
      'a delete by a role that may only read and delete',
      ['FOR SELECT USING (true)', 'FOR DELETE USING (true)'],
      remove(2),
      [],
    ],
    ['an update whose old value may not be written', DRAFTS_ONLY, setStatus(2, 'draft'), [['draft']]],
    [
      'an update after which the row may not be updated',
      ['FOR SELECT USING (true)', "FOR UPDATE USING (status = 'final') WITH CHECK (true)"],
      setStatus(2, 'sent'),
      [['sent']],
    ],
    [
      'a delete of the row that the insert policy looks for',
      [
        'FOR SELECT USING (true)',
        'FOR UPDATE USING (true)',
        'FOR DELETE USING (true)',
        'FOR INSERT WITH CHECK (EXISTS (SELECT FROM memos m WHERE m.id = 2))',
      ],
      remove(2),
      [],
    ],
  ])('%s is gated, and runs once approved', async (_, policies, call, after) => {
    const { db, tools, start } = await secured(...policies);
    const { ledger, approve } = await saga(tools, call);
    expect(ledger.gates).toMatchObject([{ tier: 2, preview: { irreversible: expect.stringMatching(/security/) } }]);
    expect(await db.dump()).toEqual(start);
    expect(await approve()).toMatchObject({ status: 'completed', steps: [{ result: { count: 1 } }] });
    expect(await db.all('SELECT status FROM memos WHERE id = 2')).toEqual(after);
  });

  test('a write whose undo the policy accepts needs no gate, and is undone', async () => {
    const { db, tools, start } = await secured("USING (true) WITH CHECK (status <> 'final')");
    const { ledger, undo } = await saga(tools, remove(1), setStatus(3, 'review'));
    expect(ledger.status).toBe('completed');
    expect(await db.all('SELECT status FROM memos ORDER BY id')).toEqual([['final'], ['review']]);
    expect([(await undo()).status, await db.dump()]).toEqual(['undone', start]);
  });

  test('a call is refused if the policy forbids it, or has come to forbid its undo', async () => {
    const { db, tools, start } = await secured(...DRAFTS_ONLY);
    const [forbidden, late] = [await prepared(tools, setStatus(1, 'final')), await prepared(tools, remove(1))];
    expect([forbidden.before.irreversible, late.before.irreversible]).toEqual([undefined, undefined]);
    await expect(forbidden.run()).rejects.toThrow(Refused);
    await db.exec('ALTER POLICY p0 ON memos WITH CHECK (false)');
    await expect(late.run()).rejects.toThrow(Refused);
    expect(await db.dump()).toEqual(start);
  });

  test('a row that breaks a NOT VALID constraint could not come back, so its delete is irreversible', async () => {
    const db = await create(`${MEMOS} ALTER TABLE memos ADD CONSTRAINT drafts CHECK (status = 'draft') NOT VALID`);
    const why = async (id) => (await prepared(db.toolkit({ tables: ['memos'] }), remove(id))).before.irreversible;
    expect([await why(1), await why(2)]).toEqual([undefined, expect.stringContaining('"drafts"')]);
    expect(await db.all('SELECT id FROM memos')).toHaveLength(3);
  });

  test.each([
    ['a new barrier table', false],
    ['a barrier table that an earlier release made', true],
  ])('default privileges let no other role read %s', async (_, existed) => {
    const db = await create(MEMOS);
    const [agent, reader, writer] = [await roleIn(db), await roleIn(db), await roleIn(db)];
    await db.exec(`GRANT ALL ON memos TO ${agent.name};
      ALTER DEFAULT PRIVILEGES FOR ROLE ${agent.name} GRANT SELECT ON TABLES TO ${reader.name}, PUBLIC;
      ALTER DEFAULT PRIVILEGES FOR ROLE ${agent.name} IN SCHEMA public GRANT ALL ON TABLES TO ${writer.name}`);
    if (existed) {
      await db.exec(`SET ROLE ${agent.name}; CREATE TABLE takeback_barrier
        (call_key text PRIMARY KEY, record text NOT NULL, expires_at timestamptz NOT NULL); RESET ROLE`);
      await writer.readBarrier();
    }
    await Promise.all([agent.run(remove(1)), agent.run(remove(2))]);
    expect(JSON.stringify((await agent.readBarrier()).rows)).toContain('hunter2');
    for (const other of [reader, writer]) await expect(other.readBarrier()).rejects.toThrow(/permission denied/);

    // A second worker's role keeps a grant that was made on purpose. One that can only read does not.
    await db.exec(`GRANT ALL ON memos, takeback_barrier TO ${writer.name};
      GRANT SELECT ON ALL TABLES IN SCHEMA public TO ${reader.name}`);
    await agent.run(setStatus(3, 'review'));
    expect(await writer.run(remove(3))).toEqual({ count: 1 });
    await expect(reader.readBarrier()).rejects.toThrow(/permission denied/);
  });
});
