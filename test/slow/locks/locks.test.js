// The locks of several workers, on a real server.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createLocks } from '../../../dist/activities/locks/index.js';
import { realClock } from '../../../dist/activities/timers.js';
import { lockChangesSent } from '../../../dist/platform/locks/unsent.js';
import { temporalLockStore } from '../../../dist/platform/locks/temporal.js';
import { shortHash } from '../../../dist/contract/common/hash.js';
import { overlap } from '../../../dist/contract/ledger/resources.js';
import { open, unique, until } from '../../support/harness.js';
import { claim } from '../../support/locks.js';

let takeback;
beforeAll(async () => ({ takeback } = await open({ tools: [] })));
afterAll(() => takeback.disconnect());

const worker = (client = takeback.temporal) => createLocks({ clock: realClock, lockStore: temporalLockStore(client) });
const take = (...given) => worker().acquire(claim(...given));
const isBusy = async (resource, more) => 'busy' in (await take([resource], { wait: 700, ...more }));

test.concurrent('a table and its row exclude each other, both ways, and two rows do not', async () => {
  const [one, two] = [unique('db:one'), unique('db:two')];
  await Promise.all([take([one]), take([`${two}/7`])]);
  expect(await take([`${one}/7`], { wait: 700 })).toEqual({ busy: `${one}/7` });
  expect(await isBusy(`${two}/70`)).toBe(false);
  expect(await isBusy(two)).toBe(true);
});

test.concurrent.for([true, false])(
  "an attempt that wakes late leaves its retry's lock alone (once: %s)",
  async (once) => {
    const [resource, saga] = [unique('account'), unique('saga')];
    const frozen = await take([resource], { saga, once, lease: 1000 });
    const retry = await take([resource], { saga, once });
    await frozen.release();
    expect(await isBusy(resource, { once })).toBe(true);
    if (once) expect(await isBusy(resource, { once, saga })).toBe(true);
    await retry.release();
    expect(await take([resource], { once })).toHaveProperty('release');
  },
);

test.concurrent("a dead holder's lock lapses, with no worker's help", async () => {
  const resource = unique('folder');
  const dead = claim([resource], { lease: 2000 });
  await worker().acquire(dead);
  expect(await take([`${resource}/file`])).toHaveProperty('release');
  expect(Date.now()).toBeGreaterThanOrEqual(dead.until);
});

test.concurrent('a holder and its line outlast a run of their workflow', { timeout: 120_000 }, async () => {
  const resource = unique('folder');
  const hold = await take([resource]);
  const queue = takeback.temporal.workflow.getHandle(`takeback-lock-queue-${shortHash(resource)}`);
  const { runId } = await queue.describe();
  let got = false;
  const waiter = take([`${resource}/file`]).then((taken) => (got = 'release' in taken));
  await until(async () => (await queue.describe()).runId !== runId);
  expect([await isBusy(`${resource}/other`), got]).toEqual([true, false]);
  await hold.release();
  expect(await waiter).toBe(true);
});

test.concurrent(
  'with no idempotency, an unanswered call keeps out its own saga until it is found or shared',
  async () => {
    const [resource, saga, key] = [unique('account'), unique('saga'), unique('tb')];
    await take([resource], { saga, key, once: true });
    expect(await isBusy(resource, { saga, once: true })).toBe(true);
    await worker().releaseEarlier(claim([resource], { key, once: true }));
    const next = await take([resource], { saga, once: true });
    await next.shareWithSaga();
    expect([await isBusy(resource, { saga, once: true }), await isBusy(resource)]).toEqual([false, true]);
  },
);

/** A client that notes each request that it sends. */
function counting() {
  const [{ temporal }, requests] = [takeback, []];
  const workflowService = new Proxy(temporal.workflowService, {
    get: (service, name) => (request) => (requests.push(name), service[name](request)),
  });
  return { client: Object.create(temporal, { workflowService: { value: workflowService } }), requests };
}

test.concurrent.for([true, false])('a new table takes one request, and one in use two (once: %s)', async (once) => {
  const [{ client, requests }, resource] = [counting(), unique('account')];
  const locks = worker(client);
  const hold = await locks.acquire(claim([resource], { once }));
  expect(requests.splice(0)).toHaveLength(1);
  await hold.release();
  expect(requests.splice(0)).toHaveLength(1);
  await locks.acquire(claim([resource], { once }));
  expect(requests).toHaveLength(2);
});

test.concurrent('changes that come together share a signal, and a worker can wait for its releases', async () => {
  const [{ client, requests }, table] = [counting(), unique('db:rows')];
  const locks = worker(client);
  const holds = await Promise.all(Array.from({ length: 20 }, (_, row) => locks.acquire(claim([`${table}/${row}`]))));
  expect(requests.splice(0)).toHaveLength(2);
  let released = 0;
  for (const hold of holds) void hold.release().then(() => released++);
  await lockChangesSent(client);
  await sleep(0);
  expect([released, requests.length]).toEqual([20, 1]);
  expect(await isBusy(table)).toBe(false);
});

test.concurrent('a holder outlasts a run that someone has terminated', async () => {
  const resource = unique('folder');
  await take([resource]);
  await takeback.temporal.workflow.getHandle(`takeback-lock-queue-${shortHash(resource)}`).terminate();
  await sleep(1100); // Temporal starts one id at most once a second.
  expect(await isBusy(resource)).toBe(true);
});

test('writers on three workers, with resources in any order, all get a turn and never overlap', async () => {
  const [a, b] = [unique('a'), unique('b')];
  const wanted = [[a], [`${a}/1`, b], [`${b}/1`, `${a}/2`], [`${a}/1/x`], [b, a], [`${b}/2`]];
  const [workers, writing, clashes] = [[worker(), worker(), worker()], new Set(), []];
  await Promise.all(
    Array.from({ length: 36 }, async (_, index) => {
      const resources = [...wanted[index % wanted.length]];
      const hold = await workers[Math.floor(index / 12)].acquire(claim(resources));
      clashes.push(...[...writing].filter((theirs) => overlap(theirs, resources)));
      writing.add(resources);
      await sleep(20);
      writing.delete(resources);
      await hold.release();
    }),
  );
  expect(clashes).toEqual([]);
});

// A page of history holds 256 writes to it. After a full one, Temporal sends an empty one.
test.for([253, 254, 255])('a table goes on after a run of %i signals has ended', async (signals) => {
  const resource = unique('folder');
  // It has no timeout, so it lasts however long the signals take.
  const options = { workflowId: `takeback-lock-queue-${shortHash(resource)}`, taskQueue: 'takeback:locks', args: [[]] };
  const queue = await takeback.temporal.workflow.start('takebackLockQueue', options);
  await take([resource], { lease: 600_000 });
  for (let sent = 1; sent < signals; sent++) await queue.signal('change', { kind: 'tick' });
  await queue.terminate();
  expect(await isBusy(resource)).toBe(true);
});
