// An `approval` rule in a live saga so long that its calls are archived or retired.
import { expect, test } from 'vitest';
import { collect } from '../../../platform/blobs/collect.js';
import { FolderStore } from '../../../platform/blobs/folder.js';
import { neededBy } from '../../../platform/blobs/needs.js';
import { scratch } from '../../support/blobs/folder.js';
import { overInTotal, refunds } from '../../support/sagas/refunds.js';

const CALLS = 400;
const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);

/** Only a marked call reads `earlier`, which keeps the test quick. The first call has large arguments. */
async function longSaga(fields, options) {
  const seen = {};
  const approval = (call) => {
    if (call.args.note === 'list') seen.calls = call.earlier;
    return call.args.note === 'gate' && 'marked';
  };
  const world = await refunds({ approval, ...fields }, {}, options);
  await world.live.call('refund', { order: 1, cents: 1, note: 'x'.repeat(20_000) });
  async function goOn() {
    for (const order of upTo(CALLS).slice(1)) await world.live.call('refund', { order, cents: order });
  }
  async function list() {
    await world.live.check('refund', { cents: 0, note: 'list' });
    return seen.calls;
  }
  return { ...world, goOn, list };
}

test('retired calls stay in `earlier` after a collection, and an open gate keeps the rejection before it', async () => {
  const blobs = scratch();
  const { live, ops, goOn, list, paid } = await longSaga({}, { blobs });
  const { gate } = await live.call('refund', { cents: 0, note: 'gate' });
  await live.call('mail', {});
  await ops.reject('chat', { gate: gate.code, by: 'Ana', reason: 'too much' });
  await goOn();
  const ledger = await live.ledger();
  expect(ledger.steps.map(({ id }) => id)).not.toContain('step-4');
  expect(ledger.gates[0].earlier).toMatchObject([{ step: 'step-2', state: 'rejected' }]);
  const needs = { namespaceId: 'memory', of: async () => neededBy(ledger) };
  await collect(new FolderStore(blobs), needs, { grace: -1000 });

  const calls = await list();
  expect(calls.filter(({ state }) => state === 'confirmed').map(({ args }) => args.cents)).toEqual(paid);
  expect([paid, calls.length, calls[0].args.note.length]).toEqual([upTo(CALLS), CALLS + 1, 20_000]);
}, 120_000);

test('archived calls stay in `earlier`, with the state that an undo gave them', async () => {
  const { live, goOn, list } = await longSaga({ reversibility: 'compensable', undo() {} });
  await goOn();
  expect((await live.ledger()).live.past.count).toBeGreaterThan(0);
  await live.undo({ step: 'step-2' });
  const calls = await list();
  expect(calls.map(({ args }) => args.cents)).toEqual(upTo(CALLS));
  expect(calls.filter(({ state }) => state !== 'confirmed')).toMatchObject([{ step: 'step-2', state: 'undone' }]);
}, 120_000);

test('a list that is too large for another queue asks a person, and is never cut short', async () => {
  const { live, paid } = await refunds({ queue: 'payments', approval: overInTotal });
  const note = 'x'.repeat(16_000);
  let gate;
  for (let order = 1; !gate && order < 100; order++) ({ gate } = await live.call('refund', { order, cents: 1, note }));
  expect([gate.why, paid.length > 60]).toEqual([expect.stringContaining('not fully known'), true]);
}, 120_000);
