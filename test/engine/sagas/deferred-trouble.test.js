// Deferred steps when a worker dies, a workflow is reset, or an answer belongs to an earlier request.
import { deferred, Unavailable } from 'takeback';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { linkOf } from '../../../dist/client/takeback.js';
import { readToken, signingSecret, tokenFor } from '../../../dist/platform/blobs/tokens.js';
import { TakebackError } from '../../../dist/contract/errors.js';
import { MemoryRuntime } from '../../../dist/testing/memory/index.js';
import { memoryBlobStore } from '../../../dist/testing/memory/store.js';
import { ANN, bank, planOf, started } from '../../support/deferring-bank.js';
import { inMemory } from '../../support/in-memory.js';

const PAID = { result: { id: 'p1' } };
const NO = { refused: 'no' };

async function withRuntime(rig) {
  const addWorker = vi.spyOn(MemoryRuntime.prototype, 'addWorker');
  onTestFinished(() => addWorker.mockRestore());
  return { ...(await started(rig)), runtime: addWorker.mock.contexts[0] };
}

async function chat(rig = bank()) {
  const { takeback, ops } = await inMemory({ tools: rig.tools });
  const live = await takeback.open('chat');
  const answer = async (given, token = rig.world.token) => {
    const outcome = await takeback.complete(token, given).catch((error) => error);
    await takeback.advance('1s');
    return outcome.code ?? outcome.status;
  };
  return { takeback, ops, live, answer, world: rig.world };
}

describe('a refusal of a request that the hook called unavailable', () => {
  test.each(['before', 'after'])('that comes %s the hook has thrown is not kept for a retry', async (when) => {
    const rig = bank({ retry: { initial: '1m', max: '1m' } }, (world, take) => ({
      async run(context) {
        const later = take('pay', context);
        if (world.sent.length > 1) return later;
        if (when === 'before') await world.takeback.complete(world.token, NO);
        throw new Unavailable('busy');
      },
    }));
    const { takeback, world, step } = await started(rig);
    if (when === 'after') await takeback.complete(world.token, NO);
    await takeback.advance('10m');
    expect([(await step()).state, world.sent]).toEqual(['failed', ['pay']]);
  });
});

test('of two requests under one token, a success counts after the refusal of the other', async () => {
  const rig = bank({ idempotency: 'natural' }, (world, take) => ({
    run(context) {
      const later = take('pay', context);
      if (world.sent.length === 1) throw new Error('socket hang up');
      return later;
    },
  }));
  const { takeback, world, saga, step } = await started(rig);
  await takeback.advance('5m');
  await takeback.complete(world.token, NO);
  await takeback.advance('5m');
  expect((await takeback.complete(world.token, PAID)).status).toBe('accepted');
  await takeback.advance('1s');
  expect(await saga.ledger()).toMatchObject({ status: 'completed', ignored: [] });
  expect([(await step()).result, world.sent]).toEqual([PAID.result, ['pay', 'pay']]);
  for (const again of [PAID, NO]) expect((await takeback.complete(world.token, again)).status).toBe('repeated');
});

test('a completion whose result and refusal are both undefined confirms nothing', async () => {
  const { takeback, world } = await started(bank());
  const neither = { result: undefined, refused: undefined };
  await expect(takeback.complete(world.token, neither)).rejects.toMatchObject({ code: 'usage' });
  expect((await takeback.complete(world.token, { result: undefined })).status).toBe('accepted');
});

test('a token is not called wrong while a secret that may have signed it cannot be decrypted', async () => {
  const [store, other] = [memoryBlobStore(Date.now), memoryBlobStore(Date.now)];
  await signingSecret(store, 1);
  const secret = await signingSecret(other, 2);
  await store.write(secret.name, secret.value);
  const locked = new TakebackError('no-key', 'no such key');
  const read = (name) => (name === secret.name ? Promise.reject(locked) : store.read(name));
  await expect(readToken({ ...store, read }, tokenFor(secret, { saga: 'a', key: 'tb_a_1' }))).rejects.toBe(locked);
});

describe('a step that has left a long live saga', () => {
  async function after(first, args) {
    const rig = await chat();
    const { takeback, live, world } = rig;
    await live.call('pay', {});
    const { token } = world;
    await first(rig);
    for (let calls = 0; calls < 105; calls++) await live.call('note', args);
    await live.close();
    await takeback.open('chat');
    const { steps } = (await takeback.get('chat').watch().next()).value;
    expect(steps.map(({ id }) => id)).not.toContain('step-1');
    return { ...rig, answer: (given) => rig.answer(given, token) };
  }

  test('for its archive still notes a completion that differs', async () => {
    const { live, answer } = await after(({ answer }) => answer(PAID), { text: 'a' });
    expect([await answer(PAID), await answer(NO), await answer(NO)]).toEqual(['repeated', 'refused', 'refused']);
    expect((await live.ledger()).ignored).toMatchObject([{ signal: 'completion', data: 'step-1' }]);
  });

  test.each([false, true])('as failed is in `remaining` if it turns out to be paid (stopped: %s)', async (stopped) => {
    const { ops, live, answer } = await after(({ answer }) => answer(NO), {});
    if (stopped) await ops.cancel('chat', ANN);
    expect([await answer(NO), (await live.ledger()).remaining]).toEqual(['repeated', []]);
    expect([await answer(PAID), await answer(PAID)]).toEqual(['refused', 'refused']);
    expect(await live.ledger()).toMatchObject({
      status: stopped ? 'partly-undone' : 'running',
      ignored: [{ data: 'step-1' }],
      remaining: [{ step: 'earlier steps', certain: false }],
    });
  });
});

test.each([{}, { idempotency: 'key' }])('a completion settles a call whose worker died: %o', async (fields) => {
  const { takeback, live, world, answer } = await chat(bank(fields));
  takeback.fault('pay', 'crash');
  await live.call('pay', {});
  expect(new Set(world.tokens).size).toBe(1);
  expect(await answer(PAID)).toBe('accepted');
  expect(await live.step('step-1')).toMatchObject({ state: 'confirmed', ...PAID });
});

test.each(['before', 'after'])('a completion %s a reset is used by the undo', async (when) => {
  const { takeback, ops, world, saga, runtime } = await withRuntime(bank());
  if (when === 'before') await takeback.complete(world.token, PAID);
  expect(runtime.reset(saga.id)).toBe(true);
  await takeback.advance('1m');
  if (when === 'after') await takeback.complete(world.token, PAID);
  await ops.undo(saga.id, ANN);
  await takeback.advance('1m');
  expect([(await saga.ledger()).status, world.sent]).toEqual(['undone', ['pay', 'recall p1']]);
});

test('a completion is used after a terminate, also if the answer of `run` was lost', async () => {
  const rig = bank({}, (_, take) => ({ run: (context) => (take('pay', context), Promise.reject(new Error('lost'))) }));
  const { takeback, ops, world, saga } = await started(rig);
  await takeback.advance('1h');
  await linkOf(takeback).backend.terminate({ workflowId: saga.id }, 'by mistake');
  expect((await takeback.complete(world.token, PAID)).status).toBe('accepted');
  await ops.undo(saga.id, ANN);
  await takeback.advance('1m');
  expect([(await saga.ledger()).status, world.sent]).toEqual(['undone', ['pay', 'recall p1']]);
});

test('a hook that defers after its timeout is waited for, under its lock', async () => {
  let resolve;
  const slow = new Promise((done) => (resolve = done));
  const rig = bank({ timeout: '100ms', resources: ['account'] }, (world, take) => ({
    async run(context) {
      const later = take('pay', context);
      if (world.sent.length === 1) await slow;
      return later;
    },
  }));
  const { takeback, world, saga, step } = await started(rig);
  await takeback.advance('1m');
  expect((await saga.ledger()).status).toBe('stuck');
  resolve();
  await vi.waitFor(
    async () => (await takeback.advance('1s'), expect((await step()).attempts[0].deferred).toBeDefined()),
  );
  const next = await takeback.start({ ...planOf('pay'), id: 'next' });
  await takeback.advance('1h');
  expect([(await saga.ledger()).status, (await next.ledger()).status]).toEqual(['running', 'undone']);
  await takeback.complete(world.token, PAID);
  expect([(await saga.wait()).status, world.sent]).toEqual(['completed', ['pay']]);
});

test('a wait of many days renews its lock, and the answer ends it', async () => {
  const rig = bank({ resources: ['account'] }, (_, take) => ({
    run: (context) => (take('pay', context), deferred({ within: '10d' })),
  }));
  const { takeback, world, step } = await started(rig);
  await takeback.advance('5d');
  expect((await step()).checks).toHaveLength(6);
  await takeback.start({ ...planOf('pay'), id: 'second' });
  await takeback.advance('1h');
  expect(world.sent).toEqual(['pay']);
  await takeback.complete(world.token, PAID);
  await takeback.start({ ...planOf('pay'), id: 'third' });
  await takeback.advance('1m');
  expect(world.sent).toEqual(['pay', 'pay']);
});

test("a child's plan that defers is undone and redone, with a new token each time", async () => {
  const { live, world, answer } = await chat(bank({ undoLater: true }));
  const helper = await live.child('helper');
  await helper.plan(planOf('pay', { note: { $from: 'pay.id' } }));
  const first = world.token;
  await answer(PAID);
  expect((await helper.undo()).waitsUntil).toBeDefined();
  await answer({ result: null });
  await helper.redo();
  expect(await answer(PAID, first)).toBe('repeated');
  expect(world.sent).toEqual(['pay', 'note p1', 'erase p1', 'recall p1', 'pay']);
  await answer({ result: { id: 'p2' } });
  expect([world.sent.at(-1), new Set(world.tokens).size]).toEqual(['note p2', 3]);
});
