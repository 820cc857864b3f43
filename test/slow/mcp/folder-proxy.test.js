// `takeback mcp --checkpoint`, driven by the official client.
import * as fs from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, inject, onTestFinished, test } from 'vitest';
import { node22, withoutNode22 } from '../../support/agents/run-script.js';
import { BIN } from '../../support/cli/project.js';
import { SERVER, shop, using } from '../../support/mcp/folder-world.js';
import { connect } from '../../support/mcp/host.js';

const SQLITE_SERVER = join(dirname(createRequire(import.meta.url).resolve('mcp-server-sqlite')), 'index.js');
const DBHUB = fileURLToPath(new URL('../../../node_modules/@bytebase/dbhub/dist/index.js', import.meta.url));
const SLOW = { timeout: 240_000 };
const POLL = { timeout: 120_000, interval: 250 };

async function hostIn({ base }, args, more, node = process.execPath) {
  const { address, namespace } = inject('temporal');
  const env = { ...process.env, ...more, TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace };
  const launch = { command: node, args: [BIN, 'mcp', ...args], cwd: base };
  const host = await connect(
    new StdioClientTransport({ ...launch, env: { ...env, TAKEBACK_DATA_DIR: `${base}/data` } }),
  );
  onTestFinished(() => host.client.close());
  /** Calls a tool, and waits out an answer that says that it is still under way. */
  async function settled(name, given) {
    let { told } = await host.call(name, given);
    const ask = async () => (told = (await host.call('action_status', { id: told.action })).told).status;
    if (told.status === 'in-progress') await expect.poll(ask, POLL).not.toBe('in-progress');
    return told;
  }
  const read = async (name) => JSON.parse((await host.client.callTool({ name, arguments: {} })).content[0].text);
  return { ...host, settled, read };
}

test('the writes of mcp-server-sqlite are undone, until a person edits the database', SLOW, async () => {
  const made = shop();
  const flags = ['--checkpoint', made.root, '--undoable', '*-record,drop-table'];
  const env = { SQLITE_DB_PATH: made.at('shop.db') };
  const { settled } = await hostIn(made, [...flags, '--', process.execPath, SQLITE_SERVER], env);
  const first = made.observe();

  const inserted = await settled('insert-record', { table: 'orders', data: { item: 'jam' } });
  expect(inserted.message).toMatch(/^Done, and it can be undone/);
  const second = made.observe();
  expect(second['shop.db']).toContain('jam');
  await settled('delete-record', { table: 'orders', where: 'id > 0' });
  expect(made.observe()['shop.db']).not.toContain('jam');
  expect(fs.statSync(made.at('shop.db-wal')).size).toBeGreaterThan(0);

  expect(await settled('undo_last_action')).toMatchObject({ status: 'undone' });
  expect(made.observe()).toEqual(second);
  expect(await settled('undo_last_action')).toMatchObject({ status: 'undone' });
  expect(made.observe()).toEqual(first);

  const update = { table: 'orders', data: { price: 9 }, where: 'id = 1' };
  expect(await settled('update-record', update)).toMatchObject({ status: 'done' });
  using(made.at('shop.db'), (database) => database.exec('UPDATE orders SET price = 8 WHERE id = 1'));
  const left = made.observe();
  expect((await settled('undo_last_action')).status).not.toBe('undone');
  expect(made.observe()).toEqual(left);
});

test.skipIf(withoutNode22('DBHub'))('on Node 22, a write of DBHub to one file is undone', SLOW, async () => {
  const made = shop('DELETE');
  const flags = ['--checkpoint', made.at('shop.db'), '--undoable', 'execute_sql'];
  const server = [node22, DBHUB, '--transport', 'stdio', '--dsn', `sqlite://${made.at('shop.db')}`];
  const { settled } = await hostIn(made, [...flags, '--', ...server], {}, node22);
  const first = made.observe();
  expect(await settled('execute_sql', { sql: 'DROP TABLE orders' })).toMatchObject({ status: 'done' });
  expect(made.observe()['shop.db']).not.toContain('café');
  expect(await settled('undo_last_action')).toMatchObject({ status: 'undone' });
  expect(made.observe()).toEqual(first);
});

test('a call that changed nothing claims no undo, and reads carry on through a restart', SLOW, async () => {
  const made = shop();
  const flags = ['--checkpoint', 'root', '--undoable', 'append_*'];
  const { settled, read } = await hostIn(made, [...flags, '--', ...SERVER, made.root]);
  const appended = await settled('append_later', { text: 'second;' });
  const elsewhere = await settled('append_elsewhere', { text: 'sent' });
  expect(elsewhere).toMatchObject({ status: 'done', message: expect.stringMatching(/^Done, and it cannot be undone/) });
  expect(await settled('undo_last_action')).toMatchObject({ status: 'not-undone' });
  expect([made.text('notes.txt'), made.text('../elsewhere.txt')]).toEqual(['first;second;', 'sent']);

  const seen = new Set([await read('read_notes')]);
  let undone;
  const undoing = settled('undo_action', { id: appended.action }).then((told) => (undone = told));
  while (!undone) seen.add(await read('read_notes'));
  expect(await undoing).toMatchObject({ status: 'undone' });
  expect([...seen.add(await read('read_notes'))]).toEqual(['first;second;', 'first;']);

  await settled('append_now', { text: 'third;' });
  expect(made.text('notes.txt')).toBe('first;third;');
  expect(await settled('publish', { text: 'x' })).toMatchObject({ status: 'awaiting-approval' });
});

test('an undo whose process is killed with the server stopped is finished by the next one', SLOW, async () => {
  const made = shop();
  const [contract, marker] = [join(made.base, 'contract.mjs'), join(made.base, 'killed')];
  fs.writeFileSync(
    contract,
    `import { existsSync, writeFileSync } from 'node:fs';
    import { checkpointed } from ${JSON.stringify(new URL('../../../dist/toolkits/mcp/index.js', import.meta.url).href)};
    export async function contract(upstream) {
      const tools = await checkpointed({ path: 'root', undoable: 'sql_and_note', timeout: '15s' })(upstream);
      const { undo } = tools.sql_and_note;
      // It dies after the file is back, and before the database is.
      const dying = (blobs) => async (key, copies) => {
        await blobs.save(key, copies);
        if (!copies.restoring.includes('shop.db') || existsSync(${JSON.stringify(marker)})) return;
        writeFileSync(${JSON.stringify(marker)}, '');
        process.kill(process.pid, 'SIGKILL');
      };
      tools.sql_and_note.undo = (context) => undo({ ...context, blobs: { ...context.blobs, save: dying(context.blobs) } });
      return tools;
    }`,
  );
  const args = ['--contract', contract, '--', ...SERVER, made.root];
  const first = made.observe();
  const doomed = await hostIn(made, args);
  const { action } = await doomed.settled('sql_and_note', { path: 'shop.db', text: 'DELETE FROM orders' });
  const left = made.observe();
  await expect(doomed.settled('undo_last_action')).rejects.toThrow(/closed/i);
  expect(made.observe()).toEqual({ ...first, 'shop.db': left['shop.db'] });

  const next = await hostIn(made, args);
  await expect.poll(async () => (await next.call('action_status', { id: action })).told.status, POLL).toBe('undone');
  expect(made.observe()).toEqual(first);
});
