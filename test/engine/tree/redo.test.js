// "Put it back".
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineTool, Refused } from 'takeback';
import { files } from 'takeback/files';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../../support/embedded/processes.js';
import { inMemory } from '../../support/in-memory.js';
import { by, openShop } from '../../support/live/shop.js';
import { useSqlite } from '../../support/toolkits/sql-databases.js';
import { SHOP, step } from '../../support/toolkits/sql-shared.js';
import { add, whenIt, write } from '../../support/tree/support.js';

test('redo takes back each undo, the latest first, as a new step', async () => {
  const { live, write, read } = await openShop();
  for (const text of '12') await write('home', text);
  for (const text of ['1', null]) expect((await live.undo()) && read('home')).toBe(text);
  const reply = await live.redo({ callId: 'r' });
  expect(reply).toMatchObject({
    status: 'redone',
    message: 'Done again: write the home page.',
    steps: [{ id: 'step-3', live: { redoes: 'step-1' } }],
  });
  expect([(await live.redo({ callId: 'r' })).steps[0].id, read('home')]).toEqual(['step-3', '1']);
  await live.redo();
  expect([(await live.redo()).message, read('home')]).toEqual([
    'Nothing was redone: there is no undo to take back.',
    '2',
  ]);
  await live.undo();
  await live.redo();
  expect(read('home')).toBe('2');
  await expect(live.redo({ stp: 'step-1' })).rejects.toMatchObject({ code: 'usage' });
});

test('a redo asks at the gate again, and brings back a call that was dropped', async () => {
  const { live, read } = await openShop();
  await live.call('careful', { name: 'home', text: '1' });
  for (let round = 0; round < 2; round++) {
    await live.undo();
    const { status, steps } = await live.redo();
    expect([status, read('home')]).toEqual(['waiting', null]);
    await live.confirm(steps[0].gate.code);
    expect(read('home')).toBe('1');
  }
});

test('a turn is redone in order, with the new id of what it had made, and goes back into that turn', async () => {
  const { live, write, read, provider } = await openShop();
  await live.turn();
  const { result } = await live.call('add', { name: 'a' });
  await write('home', `see ${result.id}.`);
  await live.turn();
  await live.call('add', { name: 'b' });
  for (let turns = 0; turns < 2; turns++) await live.undo({ turn: true });
  expect((await live.redo({ step: 'step-2' })).message).toContain('used a value from the result of step-1');
  for (let turns = 0; turns < 2; turns++) await live.redo();
  expect([read('home'), provider.items]).toEqual(['see item-5.', ['a', 'b']]);
  await live.undo({ turn: true });
  expect(provider.items).toEqual(['a']);
  await live.undo();
  await live.redo();
  expect([read('home'), provider.items]).toEqual([`see item-${provider.record.length}.`, ['a']]);
});

test("a plan's references are resolved afresh, with its reads", async () => {
  const { live, put, read } = await openShop();
  put('source', 'old');
  const look = { id: 'look', tool: 'read', args: { name: 'source' } };
  const plan = await live.plan([
    { id: 'a', ...add('a') },
    look,
    write('home', { $join: [{ $from: 'a.id' }, ' ', { $from: 'look' }] }),
  ]);
  await live.undo();
  put('source', 'new');
  expect((await live.redo({ step: plan.id })).status).toBe('redone');
  expect(read('home')).toBe('item-3 new');
});

test('a redo never writes over a later change unless told to, and leaves no half', async () => {
  const { live, write, put, read, provider } = await openShop();
  await live.call('add', { name: 'a' });
  await write('home', 'mine');
  await live.undo({ all: true });
  put('home', 'theirs');
  expect(await live.redo()).toMatchObject({
    status: 'not-redone',
    message: expect.stringContaining('changed since the undo'),
  });
  expect([read('home'), provider.items]).toEqual(['theirs', []]);
  await live.redo({ overwrite: true });
  expect([read('home'), provider.items]).toEqual(['mine', ['a']]);
  await live.undo();
  expect(read('home')).toBe('theirs');
});

test('a call that was made again since, or that an operator undid, is not redone', async () => {
  const { live, ops, provider, takeback } = await openShop();
  await live.call('add', { name: 'a' });
  await live.undo();
  await live.call('add', { name: 'a' });
  expect((await live.redo()).message).toContain('has been made again');
  const plan = await live.plan([add('b')]);
  await ops.undo(plan.id, by);
  await whenIt(takeback, plan.id, 'undone');
  expect([(await live.redo({ step: plan.id })).status, provider.items]).toEqual(['not-redone', ['a']]);
});

test('a number that may be an old id is never guessed at, and a child is redone under its own agent', async () => {
  const [rows, agents] = [new Map(), []];
  let last = 0;
  const insert = defineTool({
    name: 'insert',
    reversibility: 'compensable',
    run({ args, agent }) {
      if (args.parentId && !rows.has(args.parentId)) throw new Refused('no such parent');
      agents.push(agent);
      rows.set(++last, args);
      return { id: last };
    },
    undo: ({ result }) => void rows.delete(result.id),
  });
  const { takeback } = await inMemory({ tools: [insert] });
  const live = await takeback.open('chat', { agent: 'bot' });
  const helper = await live.child('helper', { agent: 'clerk' });
  await helper.call('insert', { name: 'order' });
  await helper.call('insert', { quantity: 1 });
  await live.undo();
  await live.redo();
  expect([[...rows.values()], agents]).toEqual([[{ name: 'order' }, { quantity: 1 }], Array(4).fill('clerk')]);
  await live.call('insert', { parentId: 3 });
  await live.undo({ all: true });
  expect([(await live.redo()).message, rows.size]).toEqual([expect.stringContaining('used a value'), 0]);
});

test('real files are redone, large ones too, and an edit since is seen', async () => {
  const root = folderWith({ 'a.txt': 'original' });
  const { takeback } = await inMemory({ tools: files({ root }) });
  const live = await takeback.open('chat');
  const [large, read] = ['x'.repeat(100_000), (name) => readFileSync(join(root, name), 'utf8')];
  const plan = await live.plan([{ tool: 'files.write', args: { path: 'new/b.txt', content: large } }]);
  expect([plan.status, plan.reason, plan.faults]).toEqual(['completed', undefined, []]);
  await live.call('files.write', { path: 'a.txt', content: large });
  await live.undo({ all: true });
  expect((await live.redo()).message).toMatch(/^Done again/);
  expect([read('a.txt'), read('new/b.txt')]).toEqual([large, large]);
  await live.undo();
  writeFileSync(join(root, 'a.txt'), 'edited');
  expect([(await live.redo()).status, read('a.txt')]).toEqual(['not-redone', 'edited']);
});

describe('on SQLite', () => {
  const create = useSqlite();

  test('an insert, an update and a delete are redone, and a row that was changed since is left alone', async () => {
    const db = await create(SHOP);
    const { takeback } = await inMemory({ tools: db.toolkit({ tables: ['people'] }) });
    const live = await takeback.open('chat');
    const call = ({ tool, args }) => live.call(tool, args);
    await call(step('insert', 'people', { values: { id: 9, name: 'Ed' } }));
    await call(step('delete', 'people', { where: { id: 3 } }));
    await call(step('update', 'people', { where: { id: 1 }, set: { age: 31 } }));
    const done = await db.dump();
    for (let count = 0; count < 3; count++) await live.undo();
    for (let count = 0; count < 3; count++) expect((await live.redo()).message).toMatch(/^Done again/);
    expect(await db.dump()).toEqual(done);

    await live.undo();
    await (await takeback.start([step('update', 'people', { where: { id: 1 }, set: { age: 50 } })])).wait();
    expect((await live.redo()).status).toBe('not-redone');
    expect(await db.all('SELECT age FROM people WHERE id = 1')).toEqual([[50]]);
  });
});
