// A 202 does not say that a write is done, and a 404 does not say that a resource is gone.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { z } from 'takeback';
import { http } from 'takeback/http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { serve, unique, until } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';

/** `answer` gives `[status, body]`, or nothing to drop the connection. */
async function open(call, answer, config, start = inMemory) {
  const writes = [];
  const server = createServer(async (request, response) => {
    const body = JSON.parse((await text(request)) || 'null');
    if (request.method !== 'GET') writes.push(request.method);
    const [status, reply = {}] = answer(request.method, body) ?? [];
    if (status) response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
    else response.destroy();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  const defaults = { retry: { initial: 20, max: 100 } };
  const { takeback, ops } = await start({ tools: http({ name: 'x', origin, defaults, calls: { call } }), ...config });
  return { live: await takeback.open(unique('chat')), ops, writes };
}

describe('a write that is answered 202', () => {
  const put = { input: z.object({ plan: z.string() }), method: 'PUT', path: '/account', body: ({ args }) => args };
  const restore = { method: 'PUT', path: '/account', body: ({ before }) => before.body };
  const watched = { ...put, idempotency: 'key', snapshot: { path: '/account' }, undo: restore };

  /** A provider that queues each write until the test applies it. */
  function queueing() {
    const world = { account: { plan: 'basic', note: '' }, queue: [], reads: 0 };
    world.answer = (method, body) => {
      if (method !== 'GET') return (world.queue.push(body), [202, { job: 1 }]);
      world.reads++;
      return [200, world.account];
    };
    world.polled = async () => {
      await until(() => world.queue.length > 0);
      const reads = world.reads;
      await until(() => world.reads > reads + 1);
    };
    world.apply = () => (world.account = { ...world.account, ...world.queue.shift() });
    return world;
  }

  // On the real server: virtual time would pass before the test applied the write.
  test('is watched until it shows, and so is its undo, with nothing sent twice', async () => {
    const world = queueing();
    const { live, writes } = await open(watched, world.answer, {}, serve);
    const call = live.call('x.call', { plan: 'pro' });
    await world.polled();
    const undo = live.undo();
    await world.polled();
    expect([(await live.step('step-1')).state, writes]).toEqual(['submitted', ['PUT']]);
    world.apply();
    expect((await call).result).toEqual({ job: 1 });
    await world.polled();
    expect((await live.step('step-1')).state).toBe('undoing');
    world.apply();
    expect(await undo).toMatchObject({ undone: [{ step: 'step-1' }], kept: [] });
    expect([world.account.plan, writes, (await live.step('step-1')).undo.verified]).toEqual([
      'basic',
      ['PUT', 'PUT'],
      true,
    ]);
  });

  test("is not taken for done by someone else's edit, and goes to a person if it never shows", async () => {
    const world = queueing();
    const { live, ops, writes } = await open({ ...watched, settleWithin: 1 }, world.answer, { queueTimeout: '4s' });
    const call = live.call('x.call', { plan: 'pro' });
    await until(() => world.queue.length > 0);
    world.account.note = 'edited';
    expect(await call).toMatchObject({ state: 'submitted', live: { stuck: { cause: 'unknown-outcome' } } });
    world.apply();
    await ops.retry(live.id, { by: 'Ana' });
    expect([(await live.wait('step-1')).state, writes]).toEqual(['confirmed', ['PUT']]);
  });

  test('is found by a lookup', async () => {
    const world = queueing();
    const lookup = async ({ get }) => ((await get({ path: '/account' })).plan === 'pro' ? { result: 'found' } : null);
    const { live } = await open({ ...put, lookup, undo: { method: 'DELETE', path: '/account' } }, world.answer);
    const call = live.call('x.call', { plan: 'pro' });
    await world.polled();
    world.apply();
    expect(await call).toMatchObject({ state: 'confirmed', result: 'found' });
  });

  test.each([
    ['call', { PUT: 202, DELETE: 200 }, true],
    ['undo', { PUT: 200, DELETE: 202 }, undefined],
  ])('leaves the undo uncertain where nothing can see the %s', async (_which, statuses, accepted) => {
    const { live } = await open({ ...put, undo: { method: 'DELETE', path: '/account' } }, (method) => [
      statuses[method],
    ]);
    const step = await live.call('x.call', { plan: 'pro' });
    expect([step.state, step.accepted]).toEqual(['confirmed', accepted]);
    expect((await live.undo()).kept).toMatchObject([{ step: step.id, certain: false }]);
  });
});

describe('a ticket that answers 404', () => {
  const remove = { method: 'DELETE', path: '/tickets/{result.id}' };
  const snapshot = { path: '/tickets/{result.id}' };

  async function undone(call, prepare) {
    const world = { exists: false };
    const { live, writes } = await open({ method: 'POST', path: '/tickets', idempotency: 'key', ...call }, (method) => {
      if (method === 'POST') return ((world.exists = true), [201, { id: 1 }]);
      if (world.hidden || !world.exists) return [404];
      if (method === 'DELETE') world.exists = false;
      return method === 'DELETE' && world.losesAnswer ? undefined : [200, { id: 1 }];
    });
    const { id } = await live.call('x.call', {});
    Object.assign(world, prepare);
    await live.undo();
    return { step: await live.step(id), world, writes };
  }

  test('is still sent its DELETE, whose 404 is a refusal', async () => {
    const { step, world, writes } = await undone({ snapshot, undo: remove }, { hidden: true });
    expect([step.state, step.live.stuck?.cause]).toEqual(['undoing', 'undo-failed']);
    expect([world.exists, writes]).toEqual([true, ['POST', 'DELETE']]);
  });

  test.each([
    ['after its acknowledged DELETE', true, { snapshot }, {}],
    ['after its unanswered DELETE', false, { snapshot }, { losesAnswer: true }],
    ['after its unanswered DELETE, without keys', false, { snapshot, idempotency: 'none' }, { losesAnswer: true }],
    ['after its unanswered DELETE, without a snapshot', false, {}, { losesAnswer: true }],
    ['where 404 is declared ok', false, { snapshot, undo: { ...remove, statuses: { 404: 'ok' } } }, { exists: false }],
  ])('is undone %s (verified: %s)', async (_how, verified, call, prepare) => {
    const { step, world } = await undone({ undo: remove, ...call }, prepare);
    expect([step.state, step.undo.verified, world.exists]).toEqual(['undone', verified, false]);
  });
});
