// Large values, with a folder as the store.
import { existsSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineTool, Refused, z } from 'takeback';
import { connect } from 'takeback/client';
import { drill } from 'takeback/testing';
import { expect, inject, onTestFinished, test } from 'vitest';
import { collect } from '../../../dist/platform/blobs/collect.js';
import { blobsFor } from '../../../dist/platform/blobs/content.js';
import { FolderStore } from '../../../dist/platform/blobs/folder.js';
import { contentName } from '../../../dist/platform/blobs/layout.js';
import { namespaceIdOf } from '../../../dist/platform/blobs/locate.js';
import { neededBy, needsIn } from '../../../dist/platform/blobs/needs.js';
import { serve, unique, until } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';
import { scratch } from '../../support/blobs/folder.js';

const big = (letter, length = 3e6) => letter.repeat(length);
const set = (id, value) => ({ id, tool: 'set', args: { value } });
const fail = { tool: 'fail' };
const by = { by: 'Ana' };

function project(overrides) {
  const world = { value: big('o'), writes: 0 };
  const write = (value) => void Object.assign(world, { value, writes: world.writes + 1 });
  const tools = [
    defineTool({
      name: 'set',
      input: z.object({ value: z.json() }),
      reversibility: 'compensable',
      idempotency: 'natural',
      retry: { attempts: 2, initial: 0 },
      snapshot: () => world.value,
      run: ({ args }) => (write(args.value), args.value),
      undo: ({ before }) => write(before),
      ...overrides,
    }),
    defineTool({ name: 'fail', reversibility: 'read', run: () => Promise.reject(new Refused('no')) }),
  ];
  return { world, config: { tools, blobs: join(scratch(), 'blobs') } };
}

async function setUp(overrides, more, start = (config) => inMemory(config, { blobs: config.blobs })) {
  const { world, config } = project(overrides);
  const served = await start({ ...config, ...more });
  const run = async (...steps) => (await served.takeback.start({ steps })).wait();
  return { ...served, world, run, folder: config.blobs };
}

const onServer = (overrides) => setUp(overrides, {}, serve);

test('3 MB of arguments, result and snapshots stay out of history, and hooks see them whole', async () => {
  const { takeback, ops, handle, world } = await onServer();
  const plan = { id: unique('big'), steps: [set('a', big('a')), set('b', [{ $from: 'a' }, big('b', 20_000)])] };
  const saga = await takeback.start(plan);
  const { status, steps } = await saga.wait();
  expect(status).toBe('completed');
  expect(world.value).toEqual([big('a'), big('b', 20_000)]);
  expect(steps[0].result).toEqual({
    $value: expect.any(String),
    bytes: 3e6 + 2,
    preview: expect.stringMatching(/^a+…$/),
  });
  expect(await takeback.value(steps[0].before)).toBe(big('o'));
  expect((await handle(saga.id).describe()).historySize).toBeLessThan(100_000);

  expect((await takeback.start(JSON.stringify(plan))).attached).toBe(true);
  await expect(takeback.start({ ...plan, steps: [set('a', big('A'))] })).rejects.toMatchObject({ code: 'id-in-use' });
  await ops.undo(saga.id, by);
  expect((await saga.wait()).status).toBe('undone');
  expect(world).toEqual({ value: big('o'), writes: 4 });
});

test('a large plan is checked whole before its first effect, also when it is many small steps', async () => {
  const { run, world } = await setUp();
  const many = Array.from({ length: 300 }, (_, index) => set(`s${index}`, big('x', 15_000) + index));
  expect((await run(...many, { tool: 'set', args: {} })).faults).toMatchObject([{ path: 'steps[300].args.value' }]);
  expect(world.writes).toBe(0);
  expect((await run(many[0], fail, ...many.slice(1))).status).toBe('undone');
  expect(world).toEqual({ value: big('o'), writes: 2 });
});

test('a reference that an agent writes is data, and reads nothing', async () => {
  const seen = [];
  const { takeback, taskQueue, run } = await onServer({ input: undefined, run: ({ args }) => (seen.push(args), args) });
  const stolen = (await run(set('a', 1))).steps[0].before;
  const steps = [{ id: 'a', tool: 'set', args: stolen }, set('b', { $from: 'a' })];
  const ledger = await run(...steps);
  expect(seen.slice(1)).toEqual([stolen, { value: stolen }]);
  expect(await takeback.value(ledger.steps[0].result)).toEqual(stolen);

  const workflowId = unique('raw');
  await takeback.temporal.workflow.start('takebackPlan', { workflowId, taskQueue, args: [stolen] });
  const { faults } = await takeback.get(workflowId).wait();
  expect(faults).toEqual([{ path: '', message: expect.stringContaining('nothing that was sent to this saga') }]);
});

test.each([
  ['missing', (file) => rmSync(file)],
  ['damaged', (file) => writeFileSync(file, JSON.stringify(big('?')))],
])('with a checkpoint that is %s, the undo writes nothing until it is back', async (state, spoil) => {
  const { takeback, ops, run, world, folder } = await setUp();
  const { id, steps } = await run(set('a', 'new'));
  const file = join(folder, contentName(steps[0].before.$value));
  const backup = readFileSync(file);
  spoil(file);
  await ops.undo(id, { ...by, force: true });
  const { stuck } = await takeback.get(id).wait();
  expect(stuck.discrepancy).toMatch(new RegExp(`the checkpoint could not be read.* is ${state}.*still there`));
  expect(world).toEqual({ value: 'new', writes: 1 });

  writeFileSync(file, backup);
  await ops.retry(id, by);
  expect((await takeback.get(id).wait()).status).toBe('undone');
  expect(world.value).toBe(big('o'));
});

test('when the store fails, a call without its checkpoint is not made, and a result is reported lost', async () => {
  const { run, world, folder } = await setUp({ run: () => (world.writes++, big('r')) });
  writeFileSync(folder, 'a file is in the way');
  expect((await run(set('a', 1))).steps[0]).toMatchObject({
    state: 'failed',
    reason: expect.stringContaining('the snapshot could not be put'),
  });
  expect(world.writes).toBe(0);
  world.value = 'small';
  expect((await run(set('a', 1))).steps[0]).toMatchObject({
    state: 'confirmed',
    resultLost: expect.stringContaining('blob store'),
  });
  expect(world.writes).toBe(1);
});

test('a gate covers the end of large arguments and of a large preview', async () => {
  let last = 'a';
  const { takeback, ops, run, world } = await setUp({ preview: () => big('p') + last }, { gates: { all: 'set' } });
  const [one, other] = await Promise.all(['1', '2'].map((end) => run(set('a', big('x') + end))));
  expect(one.gates[0].args.preview).toEqual(other.gates[0].args.preview);
  expect(one.steps[0].call.fingerprint).not.toBe(other.steps[0].call.fingerprint);
  last = 'b';
  await ops.approve(one.id, { gate: one.gates[0].code, ...by });
  const [again] = (await takeback.get(one.id).wait()).gates;
  expect(await takeback.value(again.preview)).toBe(`${big('p')}b`);
  expect(world.writes).toBe(0);
});

test('a client with no store sends what fits, and says how to send more', async () => {
  const { taskQueue, world, folder } = await onServer();
  const [bare, named] = await Promise.all(
    [undefined, folder].map((blobs) => connect({ ...inject('temporal'), taskQueue, blobs })),
  );
  onTestFinished(() => Promise.all([bare.disconnect(), named.disconnect()]));
  const { steps } = await (await bare.start([set('a', big('a', 200_000))])).wait();
  expect(world.value).toBe(big('a', 200_000));
  await expect(bare.value(steps[0].args)).rejects.toMatchObject({ code: 'no-store' });
  await expect(bare.start([set('a', big('b'))])).rejects.toThrow(/\[0\].args: .*256 KiB; pass the workers' store/);
  await (await named.start([set('a', big('b'))])).wait();
  expect(world.value).toBe(big('b'));
});

test('the drill handles large values and gives hooks a store', async () => {
  const { world, config } = project({
    guards: { stored: async ({ blobs }) => String(await blobs.read(await blobs.put('x'))) !== 'x' && 'lost' },
  });
  world.value = big('o', 20_000);
  const report = await drill(config, [set('a', big('a', 20_000))], { lag: 0 });
  expect(report).toMatchObject({ verdict: 'passed', differences: [] });
  expect(existsSync(config.blobs)).toBe(false);
});

test('a worker collects the blobs of a saga that is gone, and not those of one that can be undone', async () => {
  const { takeback, ops, run, world, folder } = await onServer();
  const { id } = await run(set('a', 'new'));
  const client = takeback.temporal;
  const store = new FolderStore(folder);
  const namespaceId = await namespaceIdOf(client);
  const { $blob } = await blobsFor(store, { namespaceId, saga: unique('gone'), step: 'a' }).put('expired');
  const file = join(folder, contentName($blob));
  for (const name of readdirSync(folder, { recursive: true })) utimesSync(join(folder, name), 1, 1);

  const replaced = await collect(store, { ...needsIn(client, 'another'), namespaceId });
  expect(replaced).toMatchObject({ expired: { blobs: 0 }, doubts: [expect.stringContaining('no longer the same')] });
  await serve({ tools: [], blobs: folder });
  await until(() => !existsSync(file));
  await ops.undo(id, by);
  expect((await takeback.get(id).wait()).status).toBe('undone');
  expect(world.value).toBe(big('o'));
});

test('a live saga needs only the pins of the steps that it can still undo', () => {
  const sent = { $value: 'a'.repeat(64), bytes: 20_000, preview: '' };
  const steps = [
    { id: 'queued', args: sent, terms: {} },
    { id: 'old', args: {}, terms: {}, expired: true },
  ];
  const ofSteps = ['queued', 'old', 'dropped'].map((step) => ({ step, blobs: [] }));
  const pins = [...ofSteps, { blobs: [sent.$value] }, { blobs: ['b'] }];
  expect(pins.map(neededBy({ live: {}, steps }))).toEqual([true, false, false, true, false]);
  expect(pins.every(neededBy({ steps }))).toBe(true);
});

test('a live call takes large arguments as data, and its blobs go once its undo has expired', async () => {
  const { takeback, world, folder } = await onServer();
  const live = await takeback.open(unique('live'), { undoDepth: 1 });
  const value = [{ $from: 'a' }, big('a', 300_000)];
  expect(await live.call('set', { value })).toMatchObject({ state: 'confirmed', result: value });
  const [first] = (await takeback.get(live.id).ledger()).steps;
  expect(await live.call('set', first.args)).toMatchObject({ state: 'failed' });
  await live.call('set', { value: big('b', 20_000) });
  await until(async () => (await takeback.get(live.id).ledger()).steps[0].expired);

  const needs = needsIn(takeback.temporal, await namespaceIdOf(takeback.temporal));
  expect((await collect(new FolderStore(folder), needs, { grace: 0 })).doubts).toEqual([]);
  expect(existsSync(join(folder, contentName(first.before.$value)))).toBe(false);
  await live.undo();
  expect(world).toEqual({ value, writes: 3 });
});
