// What `doctor` says of a config's SQL tables.
import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { withoutPostgres } from '../../support/postgres.js';
import { usePostgres, useSqlite } from '../../support/toolkits/sql-databases.js';
import { Project } from '../../support/cli/project.js';

const SQL = new URL('../../../dist/toolkits/sql/index.js', import.meta.url).href;
const SCHEMA = `CREATE TABLE users (id integer PRIMARY KEY);
  CREATE TABLE posts (id integer PRIMARY KEY, author integer REFERENCES users ON DELETE CASCADE);
  CREATE TABLE log (line text);`;

/** `tools` is source text of the config. */
async function doctor(tools) {
  const project = new Project({ address: inject('temporal').address, config: false });
  onTestFinished(() => project.remove());
  project.write(
    'takeback.config.mjs',
    `import { postgres, sqlite } from '${SQL}';
    export default { tools: ${tools}.map((tool) => ({ ...tool, owner: 'data' })) };`,
  );
  const { document } = await project.json(['doctor']);
  expect(document.checks[1]).toMatchObject({ name: 'config', state: 'ok' });
  return document.checks.filter(({ name }) => name === 'tables of db');
}

describe('SQLite', () => {
  const create = useSqlite();

  test('names each gated table and why, and the line that it gives lifts the gate', async () => {
    const db = await create(SCHEMA);
    await db.trigger('posts', 'DELETE');
    const tools = (more) => `sqlite({ file: ${JSON.stringify(db.file)}, tables: { users: {}, log: {}, ${more} } })`;
    const [users, log] = await doctor(tools(''));
    expect([users, log]).toMatchObject([
      {
        state: 'warning',
        detail: 'users: delete waits for approval if it reaches posts, because posts has the trigger audit',
      },
      { state: 'warning', detail: 'log: insert, update and delete wait for approval, because log has no primary key' },
    ]);
    const line = users.next.split('add to tables: ')[1];
    expect(line).toBe("posts: { operations: [], harmlessTriggers: ['audit'] }");
    expect((await doctor(tools(line)))[0]).toMatchObject({
      state: 'ok',
      detail: 'users: insert, update and delete can be undone',
    });
    expect(await db.all("SELECT name FROM sqlite_schema WHERE name = 'takeback_barrier'")).toEqual([]);
  });

  test('fails on a config that does not fit the database', async () => {
    const { file } = await create(SCHEMA);
    const tables = `{ user: {}, users: { harmlessTriggers: ['touch'] }, posts: { rows: ({ user }) => ({ owner: user }) } }`;
    expect(await doctor(`sqlite({ file: ${JSON.stringify(file)}, tables: ${tables} })`)).toMatchObject([
      { state: 'failed', detail: expect.stringContaining('no table "user"') },
      { state: 'failed', detail: expect.stringContaining('no trigger "touch"') },
      { state: 'failed', detail: expect.stringContaining('no column "owner"') },
    ]);
  });
});

describe.skipIf(withoutPostgres('doctor on PostgreSQL'))('PostgreSQL', () => {
  const create = usePostgres();

  test('warns of a role that cannot put stamps back, an unfiltered cascade, and a view', async () => {
    const db = await create(`${SCHEMA} CREATE VIEW everyone AS SELECT * FROM users`);
    await db.trigger('users', 'UPDATE');
    await db.asRole((role) => `GRANT ALL ON users, posts, everyone TO ${role}`, { tables: ['users'] });
    const [[role]] = await db.all(
      "SELECT grantee::text FROM information_schema.table_privileges WHERE grantee LIKE 'agent%'",
    );
    const url = `${db.url}?options=${encodeURIComponent(`-c role=${role}`)}`;
    const tables = `{ users: { harmlessTriggers: ['audit'], rows: ({ user }) => ({ id: user }) }, everyone: {} }`;
    expect(await doctor(`postgres({ url: ${JSON.stringify(url)}, tables: ${tables} })`)).toMatchObject([
      { state: 'warning', detail: expect.stringContaining('cannot be turned off') },
      { state: 'warning', next: expect.stringContaining("posts: { operations: [], rows: 'all' }") },
      {
        state: 'warning',
        detail: expect.stringContaining('is a view'),
        next: expect.stringContaining('add to waivers'),
      },
    ]);
  });
});
