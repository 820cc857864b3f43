// A gate says which earlier calls of its conversation are not done.
import { Refused } from 'takeback';
import { expect, test } from 'vitest';
import { gateRow } from '../../../apps/cli/bulk/gates.js';
import { renderGate } from '../../../apps/cli/render/gate.js';
import { sagaDetails } from '../../../contract/wording/details.js';
import { linkOf } from '../../support/events.js';
import { refunds } from '../../support/sagas/refunds.js';

async function refundAndMail(fields) {
  const world = await refunds(fields);
  const { gate } = await world.live.call('refund', { cents: 60_000 });
  await world.live.call('mail', {});
  async function answer(action) {
    await world.ops[action]('chat', { gate: gate.code, by: 'Ana', reason: 'checked' });
    await world.live.wait('step-1');
  }
  return { ...world, answer, mailGate: async () => (await world.live.ledger()).gates.at(-1) };
}

test('the gate of a mail says that the refund still waits, and then that it was rejected', async () => {
  const { live, answer, mailGate, paid, mails } = await refundAndMail();
  const refund = { step: 'step-1', tool: 'refund', summary: 'Refund 60000 cents' };
  const { gates } = await live.ledger();
  expect(gates.map(({ earlier }) => earlier)).toEqual([undefined, [{ ...refund, state: 'awaiting-approval' }]]);
  await answer('reject');
  expect((await mailGate()).earlier).toEqual([{ ...refund, state: 'rejected' }]);
  for (const shown of [renderGate(await mailGate()).join('\n'), sagaDetails(await live.ledger())])
    expect(shown).toContain('step-1 was rejected: Refund 60000 cents');
  expect([paid, mails]).toEqual([[], []]);
});

test('it says nothing once the refund is done', async () => {
  const { answer, mailGate, paid } = await refundAndMail();
  await answer('approve');
  expect([(await mailGate()).earlier, paid]).toEqual([undefined, [60_000]]);
});

test('the inbox marks the gate for as long as the refund is not done', async () => {
  const { ops, answer } = await refundAndMail();
  async function row() {
    const [saga] = await ops.inbox();
    return gateRow({ saga, gate: saga.gates.at(-1) }).at(-1);
  }
  expect(await row()).toContain('earlier call not done');
  await answer('approve');
  await expect.poll(row).toBe('mail');
});

test('it says so if the refund was approved, and then failed', async () => {
  const { answer, mailGate } = await refundAndMail({ run: () => Promise.reject(new Refused('no funds')) });
  await answer('approve');
  expect((await mailGate()).earlier).toMatchObject([{ state: 'failed' }]);
});

test('it lists the latest ten, and counts the others', async () => {
  const { live } = await refunds();
  for (let order = 1; order <= 13; order++) await live.call('refund', { order, cents: 1 });
  const { earlier, moreEarlier } = (await live.ledger()).gates.at(-1);
  expect([earlier[0].step, earlier.length, moreEarlier]).toEqual(['step-3', 10, 2]);
});

test("a child's gate names a call outside the child, but does not say what it is about", async () => {
  const { live } = await refunds();
  await live.call('refund', { cents: 60_000 });
  const helper = await live.child('helper');
  const step = await helper.call('mail', {});
  expect((await helper.ledger()).gates[0].earlier).toMatchObject([{ state: 'awaiting-approval', summary: 'refund' }]);
  expect(JSON.stringify([step, await helper.step(step.id)])).not.toContain('60000');
  expect((await live.ledger()).gates[1].earlier).toMatchObject([{ summary: 'Refund 60000 cents' }]);
});

test.each(['its Update', 'history'])('the first reply to a call has the list, when it comes from %s', async (from) => {
  const { live, takeback } = await refunds();
  await live.call('refund', { cents: 60_000 });
  const helper = await live.child('helper');
  if (from === 'history') {
    // As a saga answers when it has too many Updates open.
    const { backend } = linkOf(takeback);
    const { update } = backend;
    backend.update = (...args) => update(...args).then(() => ({ answer: null }));
  }
  const [own, inner] = [await live.call('refund', { order: 2, cents: 70_000 }), await helper.call('mail', {})];
  expect(own.gate.earlier).toMatchObject([{ step: 'step-1', summary: 'Refund 60000 cents' }]);
  expect(inner.gate.earlier).toEqual((await helper.ledger()).gates[0].earlier);
  expect(JSON.stringify(inner)).not.toContain('60000');
});
