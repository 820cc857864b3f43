// @bytebase/dbhub on a SQLite file, which it holds open.
import { existsSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { node22, withoutNode22 } from '../../support/agents/run-script.js';
import { useSqlite } from '../../support/toolkits/sql-databases.js';
import { proxied, scriptOf } from '../../support/mcp/contracts-host.js';

describe.skipIf(withoutNode22('the contract for DBHub'))('DBHub on SQLite', { timeout: 300_000 }, () => {
  const create = useSqlite();
  const sql = (text) => ['execute_sql', { sql: text }];

  test('writes are undone, queries do not wait, and what leaves the file asks', async () => {
    const db = await create("CREATE TABLE notes (id INTEGER PRIMARY KEY, body); INSERT INTO notes VALUES (1, x'00ff')");
    const host = await proxied([node22, scriptOf('@bytebase/dbhub/dist/index.js'), '--dsn', `sqlite://${db.file}`]);
    onTestFinished(() => host.close());
    const observe = async () => [await db.all('SELECT sql FROM sqlite_schema'), await db.dump()];
    const before = await observe();

    await host.undoes(
      observe,
      sql("UPDATE notes SET body = 'a; b' -- all of them"),
      sql('DROP TABLE notes; CREATE TABLE other (a); INSERT INTO other VALUES (1)'),
    );
    const { content } = await host.expecting('done', ...sql('SELECT hex(body) FROM notes'));
    expect(content[0].text).toContain('00FF');
    await host.expecting('done', ...sql('PRAGMA table_info(notes)'));
    await host.expecting('stopped', ...sql('INSERT INTO notes VALUES (1, 1)'));
    for (const text of [`VACUUM INTO '${db.file}.copy'`, 'PRAGMA user_version = 7', 'CREATE TEMP TABLE t (a)'])
      await host.asks(...sql(text));
    expect([await observe(), existsSync(`${db.file}.copy`)]).toEqual([before, false]);
  });
});
