// A state that the saga reads can be another's work, or the work of a request that landed late.
import { expect, test } from 'vitest';
import { inMemory } from '../../support/in-memory.js';

const by = 'Ana';
const signed = { by, reason: 'checked' };

/** A tool that overwrites one value. */
const setter = (world, more) => ({
  name: 'set',
  input: { type: 'object' },
  reversibility: 'compensable',
  resources: ['cell'],
  snapshot: () => world.value,
  run: ({ args }) => void (world.value = args.to),
  undo: ({ before }) => void (world.value = before),
  ...more,
});
const set = (to, id) => ({ id, tool: 'set', args: { to } });

test('a resend that the provider only repeats does not take a reverted state for what the call left', async () => {
  const world = { value: 'original' };
  const keys = new Set();
  function run({ key }) {
    if (keys.has(key)) return;
    // The call takes effect and loses its answer. Someone then reverts it.
    keys.add(key);
    throw new Error('reset by peer');
  }
  const { takeback, ops } = await inMemory({ tools: [setter(world, { idempotency: 'key', run })] });
  const saga = await takeback.start([set('ours')]);
  const [step] = (await saga.wait()).steps;
  expect([step.state, step.after]).toEqual(['confirmed', undefined]);
  await ops.undo(saga.id, { by });
  expect(await saga.wait()).toMatchObject({ status: 'partly-undone', remaining: [{ certain: false }] });
});

test('an undo that lands after an earlier step was undone by hand leaves that step in doubt, also once it is found', async () => {
  const world = { value: 'original' };
  let land;
  function undo({ before }) {
    land = () => (world.value = before);
    throw new Error('bad gateway');
  }
  const { takeback, ops } = await inMemory({ tools: [setter(world, { undo })] });
  const saga = await takeback.start([set('first', 'a'), set('second', 'b')]);
  await saga.wait();
  await ops.undo(saga.id, { by });
  await saga.wait();
  await ops.resolve(saga.id, { step: 'b', as: 'kept', ...signed });
  await saga.wait();
  await ops.resolve(saga.id, { step: 'a', as: 'undone', ...signed });
  await saga.wait();
  land();
  await ops.undo(saga.id, { by, force: true });
  const ledger = await saga.wait();
  expect([world.value, ...ledger.steps.map(({ state }) => state)]).toEqual(['first', 'undone', 'undone']);
  expect(ledger).toMatchObject({ status: 'partly-undone', remaining: [{ step: 'a', certain: false }] });
});

test('a step is in doubt if a later step was undone between its own undo and the read that found it', async () => {
  const world = { value: 'original', isDown: true };
  const first = setter(world, {
    name: 'first',
    undo({ before }) {
      world.value = before;
      throw new Error('reset by peer');
    },
    verifyUndo: () => (world.isDown ? Promise.reject(new Error('HTTP 503')) : true),
  });
  const { takeback, ops } = await inMemory({ tools: [first, setter(world)] });
  const saga = await takeback.start([{ ...set('first', 'a'), tool: 'first' }, set('second', 'b')]);
  async function send(action, command) {
    await saga.wait();
    await ops[action](saga.id, { ...signed, ...command });
  }
  await saga.wait();
  world.value = 'edited';
  await send('undo');
  await send('resolve', { step: 'b', as: 'kept' });
  await send('undo', { force: true });
  await send('resolve', { step: 'a', as: 'kept' });
  Object.assign(world, { value: 'second', isDown: false });
  await send('undo', { force: true });
  const ledger = await saga.wait();
  expect([world.value, ...ledger.steps.map(({ state }) => state)]).toEqual(['first', 'undone', 'undone']);
  expect(ledger.remaining).toMatchObject([{ step: 'a', certain: false }]);
});

/** A saga whose undo is acknowledged and does nothing. The next `failures` reads fail. */
async function hollowUndo(failures, onUndo) {
  const world = { value: 'original', failures: 0 };
  const hollow = setter(world, {
    snapshot() {
      if (world.failures-- > 0) throw new Error('HTTP 503');
      return world.value;
    },
    async undo() {
      world.failures = failures;
      await onUndo?.(client.takeback);
    },
  });
  const client = await inMemory({ tools: [hollow, setter(world, { name: 'other' })] });
  const saga = await client.takeback.start([set('ours')]);
  await saga.wait();
  await client.ops.undo(saga.id, { by });
  return { ...client, world, saga, ledger: await saga.wait() };
}

test('no other saga can restore the state between an undo and the first read that works', async () => {
  let other;
  const restore = (takeback) => void (other = takeback.start([{ tool: 'other', args: { to: 'original' } }]));
  const { ledger, world } = await hollowUndo(1, restore);
  expect([ledger.status, ledger.stuck?.cause, world.value]).toEqual(['stuck', 'undo-failed', 'ours']);
  expect([(await (await other).wait()).status, world.value]).toEqual(['completed', 'original']);
});

test("the lock of an undo that could not be read back does not hold up the saga's own next attempt", async () => {
  const { ops, saga, world } = await hollowUndo(Infinity);
  world.failures = 0;
  await ops.resolve(saga.id, { as: 'not-happened', ...signed });
  const { attempts } = (await saga.wait()).steps[0].undo;
  expect(attempts.map(({ outcome }) => outcome)).toEqual(['ok', 'ok']);
});

test('an undo whose state is first read after its lock has ended is not verified', async () => {
  const { takeback, ops, saga, world, ledger } = await hollowUndo(Infinity);
  expect(ledger.status).toBe('stuck');
  await takeback.advance('1h');
  Object.assign(world, { value: 'original', failures: 0 });
  await ops.retry(saga.id, { by });
  expect((await saga.wait()).steps[0]).toMatchObject({ state: 'undone', undo: { verified: false } });
});

test('a second undo of a step that was put back reads the state once', async () => {
  const world = { value: 'original', reads: 0 };
  const snapshot = () => (world.reads++, world.value);
  const { takeback } = await inMemory({ tools: [setter(world, { snapshot })] });
  const live = await takeback.open('chat');
  await live.call('set', { to: 'first' });
  await live.call('set', { to: 'second' });
  world.value = 'first';
  await live.undo({ all: true });
  Object.assign(world, { value: 'edited', reads: 0 });
  await live.undo({ step: 'step-2' });
  expect([(await live.step('step-2')).live.stuck.found, world]).toEqual(['edited', { value: 'edited', reads: 1 }]);
});
