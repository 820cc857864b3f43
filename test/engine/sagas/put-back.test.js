// Two sagas on one resource, undone in any order.
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { files } from 'takeback/files';
import { expect, onTestFinished, test } from 'vitest';
import { states, unique } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';

const by = 'Ana';

async function site() {
  const root = mkdtempSync(join(tmpdir(), 'takeback-site-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const { takeback, ops } = await inMemory({ tools: files({ root }) });
  const run = async (tool, args) => (await takeback.start([{ tool, args }])).wait();
  async function undo({ id }, options) {
    await ops.undo(id, { by, ...options });
    return takeback.get(id).wait();
  }
  const read = (path) => (existsSync(join(root, path)) ? readFileSync(join(root, path), 'utf8') : null);
  const write = (path, text) => writeFileSync(join(root, path), text);
  return { takeback, ops, run, undo, read, write };
}

test('a file that another saga deleted is not counted as undone, and can be undone once it is back', async () => {
  const { run, undo, read } = await site();
  const a = await run('files.write', { path: 'a.txt', content: 'by A' });
  const b = await run('files.delete', { path: 'a.txt' });

  const first = await undo(a);
  expect(first).toMatchObject({ status: 'partly-undone', remaining: [{ step: a.steps[0].id, certain: false }] });
  expect([states(first), first.stuck]).toEqual([['kept'], undefined]);
  expect((await undo(a)).status).toBe('partly-undone');
  expect([(await undo(b)).status, read('a.txt')]).toEqual(['undone', 'by A']);

  const again = await undo(a);
  expect(again).toMatchObject({ status: 'undone', remaining: [], steps: [{ undo: { verified: true } }] });
  expect(read('a.txt')).toBe(null);
});

test('in a live saga it holds up no earlier step, and stays undoable', async () => {
  const { takeback, run, undo, read } = await site();
  const live = await takeback.open(unique('chat'));
  await live.call('files.write', { path: 'first.txt', content: '1' });
  const { id } = await live.call('files.write', { path: 'a.txt', content: 'by A' });
  const b = await run('files.delete', { path: 'a.txt' });

  expect(await live.undo()).toMatchObject({ undone: [], kept: [{ step: id, certain: false }] });
  expect([(await live.undo()).undone.length, read('first.txt')]).toEqual([1, null]);
  await undo(b);
  expect([read('a.txt'), (await live.undoable()).map(({ step }) => step)]).toEqual(['by A', [id]]);
  expect(await live.undo({ all: true })).toMatchObject({ undone: [{ step: id }], kept: [] });
  expect(read('a.txt')).toBe(null);
});

test.each([
  ['wrote over', 'files.write', { path: 'a.txt', content: 'second' }],
  ['deleted', 'files.delete', { path: 'a.txt' }],
])('a step that %s an earlier one, and was put back, is left alone once that one is undone', async (_, tool, args) => {
  const { takeback, undo, read, write } = await site();
  const first = { tool: 'files.write', args: { path: 'a.txt', content: 'first' } };
  const saga = await (await takeback.start([first, { tool, args }])).wait();
  write('a.txt', 'first');
  expect([states(await undo(saga)), read('a.txt')]).toEqual([['undone', 'kept'], null]);

  const again = await undo(saga);
  expect([again.status, states(again), read('a.txt')]).toEqual(['partly-undone', ['undone', 'kept'], null]);
});

test('a call that changed nothing is simply undone', async () => {
  const { run, undo, read, write } = await site();
  write('a.txt', 'same');
  const ledger = await undo(await run('files.write', { path: 'a.txt', content: 'same' }));
  expect([ledger.status, read('a.txt')]).toEqual(['undone', 'same']);
});

test('force writes over the edit that was shown, and not over a later one', async () => {
  const { takeback, ops, run, undo, read, write } = await site();
  write('a.txt', 'original');
  const a = await run('files.write', { path: 'a.txt', content: 'by A' });
  write('a.txt', 'first edit');
  expect((await undo(a)).stuck.cause).toBe('conflict');
  write('a.txt', 'second edit');
  expect([(await undo(a, { force: true })).stuck?.cause, read('a.txt')]).toEqual(['conflict', 'second edit']);

  await ops.retry(a.id, { by });
  expect([(await takeback.get(a.id).wait()).stuck?.cause, read('a.txt')]).toEqual(['conflict', 'second edit']);
  expect([(await undo(a, { force: true })).status, read('a.txt')]).toEqual(['undone', 'original']);
});

test("force compares by the tool's own `same`, and the ledger keeps what it wrote over", async () => {
  let [price, reads] = [10, 0];
  const tool = {
    name: 'price',
    reversibility: 'compensable',
    snapshot: () => ({ price, reads: reads++ }),
    same: (a, b) => a.price === b.price,
    run: () => void (price = 20),
    undo: ({ before }) => void (price = before.price),
  };
  const { takeback, ops } = await inMemory({ tools: [tool] });
  const saga = await takeback.start([{ tool: 'price' }]);
  await saga.wait();
  price = 30;
  await ops.undo(saga.id, { by });
  await saga.wait();
  await ops.resolve(saga.id, { as: 'kept', by, reason: 'theirs' });
  await saga.wait();
  price = 40;
  await ops.undo(saga.id, { by, force: true });
  expect([(await saga.wait()).stuck?.found.price, price]).toEqual([40, 40]);
  await ops.undo(saga.id, { by, force: true });
  const { status, steps } = await saga.wait();
  expect([status, price, steps[0].undo.attempts.at(-1).found.price]).toEqual(['undone', 10, 40]);
});

test('an undo without its result waits for one, however the hook is written, and is in doubt if forced', async () => {
  const items = new Set();
  const traced = (hook) => (context) => hook(context);
  function run({ args }) {
    items.add(args.id);
    throw new Error('socket hang up');
  }
  const undo = traced(({ result }) => void items.delete(result?.id));
  const { takeback, ops } = await inMemory({ tools: [{ name: 'add', reversibility: 'compensable', run, undo }] });
  async function parked(id) {
    const saga = await takeback.start([{ tool: 'add', args: { id } }]);
    await saga.wait();
    await ops.resolve(saga.id, { as: 'happened', by, reason: 'seen' });
    await saga.wait();
    await ops.undo(saga.id, { by });
    expect([(await saga.wait()).stuck?.cause, items.has(id)]).toEqual(['undo-failed', true]);
    return saga;
  }

  const given = await parked('a');
  await ops.resolve(given.id, { as: 'happened', result: { id: 'a' }, by, reason: 'seen' });
  expect([(await given.wait()).status, items.has('a')]).toEqual(['undone', false]);
  const forced = await parked('b');
  await ops.undo(forced.id, { by, force: true });
  expect(await forced.wait()).toMatchObject({ status: 'partly-undone', remaining: [{ certain: false }] });
  expect(items.has('b')).toBe(true);
});

test('writing a file again after an undo, and undoing that, leaves nothing in doubt', async () => {
  const { takeback, ops, read, write } = await site();
  write('a.txt', 'first');
  const live = await takeback.open(unique('chat'));
  for (const content of ['second', 'third']) {
    await live.call('files.write', { path: 'a.txt', content });
    await live.undo();
  }
  await ops.cancel(live.id, { by });
  expect(await takeback.get(live.id).wait()).toMatchObject({ status: 'undone', remaining: [] });
  expect(read('a.txt')).toBe('first');
});
