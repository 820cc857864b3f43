// The archive of a live saga with thousands of steps, in a real blob store.
import { rmSync } from 'node:fs';
import { testClient } from 'takeback/testing';
import { expect, test } from 'vitest';
import { carryOverTo } from '../../../activities/archive.js';
import { collect } from '../../../platform/blobs/collect.js';
import { FolderStore } from '../../../platform/blobs/folder.js';
import { neededBy } from '../../../platform/blobs/needs.js';
import { changesBetween } from '../../../contract/protocol/journal.js';
import { jsonBytes } from '../../../contract/common/json.js';
import { undoReply } from '../../../workflows/machine/index.js';
import { scratch } from '../../support/blobs/folder.js';

/** A ledger with `count` copies of one confirmed call, and the load of a next run. */
async function longSaga(count) {
  const takeback = await testClient({ tools: [{ name: 'add', reversibility: 'compensable', run() {}, undo() {} }] });
  const live = await takeback.open('chat');
  await live.call('add');
  const [stored, now] = [await live.ledger(), takeback.now().getTime()];
  await takeback.disconnect();
  const [one] = stored.steps;
  const steps = Array.from({ length: count }, (_, index) => ({
    ...one,
    id: `step-${index + 1}`,
    call: { ...one.call, summary: 'x'.repeat(200) },
    live: { ...one.live, digest: `call-${index + 1}` },
  }));
  const store = new FolderStore(scratch());
  const storage = { store, namespaceId: 'ours' };
  return {
    store,
    storage,
    first: { ...stored, steps, live: { ...stored.live, calls: count } },
    load: async (ledger) => (await carryOverTo(storage, ledger, { now })).ledger,
  };
}

test('the ledger stays small through an undo of 2,000 steps, and collection keeps only the present archive', async () => {
  const { first, load, store } = await longSaga(2000);
  let ledger = await load(first);
  expect([ledger.steps.length, ledger.live.archive.steps, await load(first)]).toEqual([100, 1900, ledger]);
  ledger.live.undos.push({ digest: 'all', select: { all: true }, afterCalls: 2000 });

  const order = [];
  do {
    ledger = await load(ledger);
    if (order.length === 1000) {
      const needs = { namespaceId: 'ours', of: async () => neededBy(ledger) };
      expect((await collect(store, needs, { grace: -1000 })).expired.blobs).toBeGreaterThan(0);
    }
    expect(ledger.steps.length).toBeLessThanOrEqual(200);
    expect(Math.max(...changesBetween(undefined, ledger).map(jsonBytes))).toBeLessThan(500_000);
    const batch = ledger.live.undos[0].choice.steps;
    order.push(...batch);
    for (const step of ledger.steps)
      if (batch.includes(step.id))
        Object.assign(step, { state: 'undone', undo: { attempts: [], checks: [], verified: true } });
  } while (ledger.live.archive);

  expect(order).toEqual(first.steps.map(({ id }) => id).reverse());
  const { undone, unlisted, message } = undoReply(ledger, ledger.live.undos[0].choice);
  expect([unlisted > 0, undone.length + unlisted, message]).toEqual([
    true,
    2000,
    expect.stringMatching(/2,?000 steps/),
  ]);
});

test('a load waits an hour for a missing archive, and then goes on without it', async () => {
  const { first, load, store, storage } = await longSaga(103);
  const ledger = await load(first);
  rmSync(store.location, { recursive: true });
  const loadAfter = (minutes) => carryOverTo(storage, ledger, { now: Date.now() }, minutes * 60_000);
  await expect(loadAfter(59)).rejects.toThrow('is missing');
  const { live } = (await loadAfter(61)).ledger;
  expect([live.archive, live.retired.effects, live.retired.causes]).toEqual([undefined, 3, { lost: 3 }]);
});
