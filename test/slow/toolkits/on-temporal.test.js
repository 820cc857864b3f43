// One call and its undo for each toolkit, on the real server and one worker. Most other toolkit tests run in memory.
import * as fs from 'node:fs';
import { email } from 'takeback/email';
import { files } from 'takeback/files';
import { state } from 'takeback/state';
import { workspace } from 'takeback/workspace';
import { describe, expect, test } from 'vitest';
import { serve } from '../../support/harness.js';
import { withoutPostgres } from '../../support/postgres.js';
import { sagas, step, world } from '../../support/toolkits/files-world.js';
import { deskTools, startDesk } from '../../support/toolkits/http-desk.js';
import { usePostgres } from '../../support/toolkits/sql-databases.js';

/** Each call must change the world, and its undo must restore it. */
async function undoesEach(made, tools, observe, steps) {
  const { run, undo } = await sagas(made, tools, {}, serve);
  const start = await observe();
  for (const each of steps) {
    const ledger = await run(each);
    expect(ledger.status, each.tool).toBe('completed');
    expect(await observe(), each.tool).not.toEqual(start);
    expect((await undo(ledger)).status, each.tool).toBe('undone');
    expect(await observe(), each.tool).toEqual(start);
  }
}

test('files, workspace, state, http and email', async () => {
  const [made, desk] = [world(), await startDesk()];
  const { root, cacheDir, at } = made;
  let volume = 3;
  fs.mkdirSync(at('drafts'));
  const tools = [
    ...files({ root }),
    workspace({ root, cacheDir }).tool({ name: 'clear', run: () => fs.rmSync(at('project'), { recursive: true }) }),
    ...state({ name: 'volume', get: () => volume, set: ({ value }) => (volume = value) }),
    ...deskTools(desk),
    // A draft sends nothing, so this server is never contacted.
    ...email({ smtp: 'smtp://127.0.0.1', from: 'shop@example.com', drafts: at('drafts') }),
  ];
  await undoesEach(made, tools, () => [made.observe(), volume, desk.titles()], [
    step('files.write', { path: 'a.txt', content: 'agent' }),
    step('clear'),
    step('volume.set', { value: 9 }),
    step('desk.rename', { id: '1', title: 'Scanner' }),
    step('mail.draft', { to: ['ana@example.com'], subject: 'Hello', text: 'Hello.' }),
  ]);
});

describe.skipIf(withoutPostgres('the SQL toolkit on Temporal'))('sql', () => {
  const create = usePostgres();

  test('on PostgreSQL', async () => {
    const db = await create(`CREATE TABLE people (id int PRIMARY KEY, name text); INSERT INTO people VALUES (1, 'Bo')`);
    const remove = step('db.delete', { table: 'people', where: { id: 1 } });
    await undoesEach(world(), db.toolkit({ tables: ['people'] }), db.dump, [remove]);
  });
});
