// "Undo that" passes over a call that changed nothing, and a conflict is told in words.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { execFileSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { files } from 'takeback/files';
import { sqlite } from 'takeback/sql';
import { state } from 'takeback/state';
import { testClient } from 'takeback/testing';
import { workspace } from 'takeback/workspace';
import { expect, onTestFinished, test } from 'vitest';
import { renderStuck } from '../../../dist/apps/cli/render/stuck.js';

async function open(more = () => []) {
  const folder = mkdtempSync(join(tmpdir(), 'takeback-'));
  const [root, file] = [join(folder, 'data'), join(folder, 'shop.db')];
  mkdirSync(join(root, 'archive'), { recursive: true });
  writeFileSync(join(root, 'a.txt'), 'a');
  const db = new Database(file);
  db.exec(`create table orders (id integer primary key, customer text, status text);
    create table notes (id integer primary key, text text, edits integer);
    create trigger touch after update of text on notes begin update notes set edits = edits + 1 where id = new.id; end;
    insert into orders values (1, 'ann', 'new'), (2, 'bob', 'new');
    insert into notes values (1, 'hello', 0)`);
  const tables = { orders: { rows: ({ user }) => ({ customer: user }) }, notes: { harmlessTriggers: ['touch'] } };
  let theme = 'light';
  const tools = [
    ...sqlite({ file, tables }),
    ...files({ root }),
    ...state({ name: 'theme', get: () => theme, set: (value) => void (theme = value) }),
    ...more(root),
  ];
  const takeback = await testClient({ tools });
  onTestFinished(() => {
    db.close();
    rmSync(folder, { recursive: true });
  });
  const live = await takeback.open('chat', { user: 'ann' });
  const status = () => db.prepare('select status from orders where id = 1').pluck().get();
  return { root, db, live, status, ledger: () => takeback.get('chat').ledger() };
}

const setStatus = (id, status) => ({ table: 'orders', where: { id }, set: { status } });

test.each([
  ['an update of no row', 'db.update', setStatus(2, 'held')],
  ['an update to the same value', 'db.update', setStatus(1, 'held')],
  ['a delete of no row', 'db.delete', { table: 'orders', where: { id: 9 } }],
  ['making a directory that exists', 'files.mkdir', { path: 'archive' }],
  ['writing the same content', 'files.write', { path: 'a.txt', content: 'a' }],
  ['setting the same state', 'theme.set', { value: 'light' }],
])('after %s, undo takes back the change before it', async (_name, tool, args) => {
  const { live, status } = await open();
  await live.call('db.update', setStatus(1, 'held'));
  expect((await live.call(tool, args)).message).toMatch(/^Done, and nothing was changed/);
  expect((await live.undo()).undone).toMatchObject([{ step: 'step-1' }]);
  expect(status()).toBe('new');
});

test('an update that only fires a trigger is a change', async () => {
  const { db, live } = await open();
  const edits = () => db.prepare('select edits from notes').pluck().get();
  const { message } = await live.call('db.update', { table: 'notes', where: { id: 1 }, set: { text: 'hello' } });
  expect([message, edits()]).toEqual([expect.stringMatching(/^Done, and it can be undone/), 1]);
  expect((await live.undo()).undone).toMatchObject([{ step: 'step-1' }]);
});

test.each([
  [
    "status = 'sent'",
    /^Since the call: in the row of orders with id 1, status is now "sent", and the call left "held"\./,
  ],
  [
    "customer = 'bob'",
    /^Since the call: the row of orders with id 1 is now outside the rows filter \(a forced undo cannot/,
  ],
])("a conflict over %s leads with the tool's sentence", async (change, sentence) => {
  const { db, live, status, ledger } = await open();
  await live.call('db.update', setStatus(1, 'held'));
  db.exec(`update orders set ${change} where id = 1`);
  await live.undo();
  const saga = await ledger();
  expect(saga.stuck.discrepancy).toMatch(sentence);
  expect(renderStuck(saga, saga.stuck).join('\n')).not.toContain('digest');
  expect(status()).not.toBe('new');
});

test('a conflict over many rows, too large for the ledger, leads with the same sentence', async () => {
  const { db, live, ledger } = await open();
  for (let id = 3; id < 200; id++) db.exec(`insert into orders values (${id}, 'ann', 'new')`);
  await live.call('db.update', { table: 'orders', where: { status: 'new' }, set: { status: 'held' } });
  db.exec("update orders set status = 'sent'");
  await live.undo();
  expect((await ledger()).stuck.discrepancy).toMatch(
    /^Since the call: in the row of orders with id 1, status is now "sent"/,
  );
  expect(db.prepare('select distinct status from orders').pluck().all()).toEqual(['sent']);
});

test('a conflict over a file names it, and shows no hashes', async () => {
  const { root, live, ledger } = await open();
  await live.call('files.write', { path: 'a.txt', content: 'b' });
  writeFileSync(join(root, 'a.txt'), 'mine');
  await live.undo();
  const saga = await ledger();
  expect(saga.stuck.discrepancy).toContain('a.txt');
  expect(renderStuck(saga, saga.stuck).join('\n')).not.toMatch(/\$blob|digest/);
  expect(readFileSync(join(root, 'a.txt'), 'utf8')).toBe('mine');
});

test("a commit's undo names both commits", async () => {
  const git = (cwd, ...words) =>
    execFileSync('git', ['-c', 'user.name=Ann', '-c', 'user.email=ann@example.com', ...words], {
      cwd,
      encoding: 'utf8',
    });
  const commit = (root) => void git(root, 'commit', '--allow-empty', '-qm', 'work');
  const { root, live } = await open((root) => [
    workspace({ root, cacheDir: join(root, '..', 'cache') }).tool({ name: 'commit', run: () => commit(root) }),
  ]);
  const head = () => git(root, 'rev-parse', 'HEAD').slice(0, 7);
  git(root, 'init', '-q');
  commit(root);
  const first = head();
  await live.call('commit', {});
  const second = head();
  expect((await live.undo()).message).toContain(`(from commit ${second} back to ${first})`);
  expect(head()).toBe(first);
});
