// A provider answers 202 and acts later. A change that shows meanwhile may be someone else's.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { defineTool } from 'takeback';
import { http } from 'takeback/http';
import { expect, onTestFinished, test } from 'vitest';
import { carryOver } from '../../../dist/workflows/machine/index.js';
import { inMemory } from '../../support/in-memory.js';

const by = 'Ana';

/** Runs a call that is answered 202, and undoes it. `next` is what the world holds when the saga first looks. */
async function undoAccepted(next, { wrote, lookup } = {}) {
  const world = { value: 'original', undos: 0 };
  const set = {
    name: 'set',
    reversibility: 'compensable',
    snapshot: () => world.value,
    lookup,
    run(context) {
      context.record({ status: 202 });
      if (wrote) context.wrote('ours');
      world.value = next;
      return 'job 1';
    },
    postconditions: { seen: ({ after }) => after !== next && 'it was not given the state that was read' },
    undo({ before }) {
      world.undos++;
      world.value = before;
    },
  };
  const { takeback, ops } = await inMemory({ tools: [set] });
  const saga = await takeback.start([{ tool: 'set' }]);
  const done = await saga.wait();
  expect(done.status).toBe('completed');
  await ops.undo(saga.id, { by });
  return { world, step: done.steps[0], ledger: await saga.wait(), ops, saga };
}

const found = () => ({ result: 'job 1' });

test("with only a snapshot, another's edit does not prove the call, and no undo overwrites it", async () => {
  const { world, step, ledger } = await undoAccepted('edited');
  expect([step.state, step.accepted, step.after]).toEqual(['confirmed', true, undefined]);
  expect(ledger).toMatchObject({ stuck: { cause: 'conflict', found: 'edited' }, remaining: [{ certain: false }] });
  expect(world).toEqual({ value: 'edited', undos: 0 });
});

test('a person can force that undo, and the call is then still in doubt', async () => {
  const { world, ops, saga } = await undoAccepted('ours');
  await ops.undo(saga.id, { by, force: true });
  expect(await saga.wait()).toMatchObject({ status: 'partly-undone', remaining: [{ certain: false }] });
  expect(world.value).toBe('original');
});

test('with settleWithin, a forced undo waits until the queued call can no longer follow it', async () => {
  const writes = ['original'];
  const set = {
    name: 'set',
    reversibility: 'compensable',
    settleWithin: '5m',
    snapshot: () => writes.at(-1),
    run({ record }) {
      record({ status: 202 });
      return writes.push('edited by a person');
    },
    undo: ({ before }) => void writes.push(before),
  };
  const { takeback, ops } = await inMemory({ tools: [set] });
  const saga = await takeback.start([{ tool: 'set' }]);
  await saga.wait();
  await ops.undo(saga.id, { by, force: true });
  await takeback.advance('4m');
  writes.push('ours');
  expect((await saga.wait()).steps[0].state).toBe('undone');
  expect(writes).toEqual(['original', 'edited by a person', 'ours', 'original']);
});

test('an accepted call whose result cannot be stored is confirmed when its state shows', async () => {
  let value = 'original';
  const set = {
    name: 'set',
    reversibility: 'compensable',
    snapshot: () => value,
    run({ record, wrote }) {
      record({ status: 202 });
      wrote((value = 'ours'));
      return new Map();
    },
    undo() {},
  };
  const { takeback } = await inMemory({ tools: [set] });
  const { status, steps } = await (await takeback.start([{ tool: 'set' }])).wait();
  expect([status, steps[0].after, steps[0].resultLost]).toEqual(['completed', 'ours', expect.any(String)]);
});

test('past its undo window, a call that was only accepted is not said to be there', async () => {
  const run = ({ record }) => record({ status: 202 });
  const tool = { name: 'set', reversibility: 'compensable', undoWindow: '1m', run, undo() {} };
  const { takeback, ops } = await inMemory({ tools: [tool] });
  const saga = await takeback.start([{ tool: 'set' }]);
  await takeback.advance('2m');
  await ops.undo(saga.id, { by });
  expect((await saga.wait()).stuck.discrepancy).toMatch(/closed at .* The effect may be there/);
});

/** `queue` is answered 202, and someone edits at once. The test applies the call itself, by adding to `writes`. */
async function queueing(fields, common) {
  const writes = ['original'];
  const base = { reversibility: 'compensable', resources: ['value'], undo: () => void writes.push('undo'), ...common };
  const run = ({ record }) => (record({ status: 202 }), writes.push('edited by a person'));
  const queue = { ...base, name: 'queue', settleWithin: '20s', snapshot: () => writes.at(-1), run, ...fields };
  const set = { ...base, name: 'set', run: () => writes.push('later') };
  return {
    writes,
    ...(await inMemory({ tools: [queue, set, { ...base, name: 'other', resources: ['x'], run() {} }] })),
  };
}

const BLIND = { snapshot: undefined };

test.each([
  ['its own saga'],
  ['another saga'],
  ['its own saga, with no snapshot', BLIND],
  ['another saga, with no snapshot', BLIND],
  ['its own saga, with no resources', {}, { resources: undefined }],
])('with settleWithin, a write of %s waits for the queued call', async (whose, fields, common) => {
  const { takeback, writes } = await queueing(fields, common);
  const isOwn = whose.startsWith('its own');
  let saga = await takeback.start([{ tool: 'queue' }, ...(isOwn ? [{ tool: 'set' }] : [])]);
  await takeback.advance('1s');
  if (!isOwn) saga = await takeback.start([{ tool: 'set' }]);
  await takeback.advance('15s');
  writes.push('queued');
  expect([(await saga.wait()).status, writes.slice(2)]).toEqual(['completed', ['queued', 'later']]);
});

test.each([
  [undefined, ['queued', 'undo']],
  ['12s', ['undo', 'queued']],
])('with no snapshot, the undo waits for the queued call, within an undo window of %s', async (undoWindow, order) => {
  const { takeback, ops, writes } = await queueing({ ...BLIND, undoWindow });
  const saga = await takeback.start([{ tool: 'queue' }]);
  await saga.wait();
  await ops.undo(saga.id, { by });
  await takeback.advance('15s');
  writes.push('queued');
  expect([(await saga.wait()).steps[0].state, writes.slice(2)]).toEqual(['undone', order]);
});

test('a long saga keeps a queued call in its ledger, so that later writes wait for it', async () => {
  const { takeback } = await queueing({ settleWithin: '1h' });
  const live = await takeback.open('chat');
  await live.call('queue', {});
  for (const n of [1, 2]) await live.call('other', { n });
  const { steps } = carryOver(await live.ledger(), undefined, takeback.now().getTime(), 1).ledger;
  expect(steps.map(({ id }) => id)).toEqual(['step-1', 'step-3']);
});

test('an accepted call whose result was lost is not said to have happened', async () => {
  const run = ({ record }) => (record({ status: 202 }), new Map());
  const { takeback, ops } = await queueing({ ...BLIND, run });
  const saga = await takeback.start([{ tool: 'queue' }]);
  await saga.wait();
  await ops.undo(saga.id, { by });
  expect((await saga.wait()).stuck.discrepancy).toMatch(/^queue may have happened, but/);
});

test.each([
  ['a lookup', { lookup: found }],
  ['a lookup and wrote()', { lookup: found, wrote: true }],
])('with %s, an edit that follows the call is not taken for its work', async (_, tool) => {
  const { world, step, ledger } = await undoAccepted('edited', tool);
  expect([step.accepted, step.after, ledger.stuck.cause]).toEqual([undefined, undefined, 'conflict']);
  expect(world).toEqual({ value: 'edited', undos: 0 });
});

test.each([
  ['wrote()', { wrote: true }],
  ['a lookup and wrote()', { lookup: found, wrote: true }],
  ['a lookup that gives the state', { lookup: () => ({ result: 'job 1', after: 'ours' }) }],
])('with %s, the undo needs no person', async (_, tool) => {
  const { world, ledger } = await undoAccepted('ours', tool);
  expect([ledger.status, world.value]).toEqual(['undone', 'original']);
});

test.each([
  ['', 'undone', 'basic'],
  ['edited', 'stuck', 'pro'],
])('over HTTP, the undo keeps a field that the call did not send: "%s"', async (note, status, plan) => {
  let account = { plan: 'basic', note: '' };
  const server = createServer(async (request, response) => {
    if (request.method === 'PATCH') account = { ...account, note, ...(await json(request)) };
    if (request.method === 'PUT') account = await json(request);
    response.writeHead(request.method === 'PATCH' ? 202 : 200, { 'content-type': 'application/json' });
    response.end(JSON.stringify(account));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const path = '/account';
  const undo = { method: 'PUT', path, body: ({ before }) => before.body };
  const upgrade = { method: 'PATCH', path, body: () => ({ plan: 'pro' }), snapshot: { path }, undo };
  const origin = `http://127.0.0.1:${server.address().port}`;
  const { takeback, ops } = await inMemory({ tools: http({ origin, calls: { upgrade } }) });
  const saga = await takeback.start([{ tool: 'upgrade' }]);
  await saga.wait();
  await ops.undo(saga.id, { by });
  expect([(await saga.wait()).status, account]).toEqual([status, { plan, note }]);
});

test('a broken call is not said to have gone through, if the only change seen may be someone else’s', async () => {
  let value = 'old';
  const tool = defineTool({
    name: 'set',
    reversibility: 'irreversible',
    approval: () => false,
    snapshot: () => value,
    run({ record }) {
      record({ status: 202 });
      value = 'edited by a person';
      return {};
    },
    postconditions: { right: () => 'the result is wrong' },
  });
  const { takeback } = await inMemory({ tools: [tool] });
  const live = await takeback.open('chat', { agent: 'bot' });
  expect((await live.call('set', {})).message).toMatch(/may have gone through and has not been rolled back/);
  expect(value).toBe('edited by a person');
});

test('a call in doubt whose result was lost is not said to have happened', async () => {
  const run = ({ record }) => (record({ status: 202 }), new Map());
  const { takeback } = await queueing({ run, onUnknown: 'undo' });
  const { stuck } = await (await takeback.start([{ tool: 'queue' }])).wait();
  expect(stuck.discrepancy).toMatch(/^queue may have happened, but/);
});

test('an accepted call that is broken, and cannot be taken back, is not said to have happened', async () => {
  const oneWay = { reversibility: 'irreversible', approval: () => false, undo: undefined };
  const { takeback } = await queueing({ ...oneWay, postconditions: { right: () => 'the result is wrong' } });
  const live = await takeback.open('chat');
  await live.call('queue', {});
  expect((await live.ledger()).stuck.discrepancy).toMatch(/^queue may have happened and cannot be taken back/);
});
