// Ways in which a saga once could lie, repeat itself or stall.
import { Unavailable, z } from 'takeback';
import { expect, test } from 'vitest';
import { reaches, unique } from '../../support/harness.js';
import { held, plan, startProvider } from '../../support/provider.js';
import { inMemory } from '../../support/in-memory.js';

const by = { by: 'Ana', reason: 'on call' };

test('an approved call that waited for its lock is stopped by what has changed meanwhile', async () => {
  const provider = await startProvider({ keys: false });
  const slow = held();
  provider.fail('add a', slow);
  const refund = provider.tool('refund', {
    reversibility: 'irreversible',
    idempotency: 'none',
    resources: [unique('account')],
    guards: { once: () => provider.items.length > 0 && 'nothing is left to refund' },
  });
  const { takeback, ops } = await inMemory({ tools: [refund] });
  const [first, second] = await Promise.all(['refund:a', 'refund:b'].map((step) => takeback.start(plan(step))));
  const approve = async (saga) => ops.approve(saga.id, { gate: (await saga.wait()).gates[0].code, ...by });
  await approve(first);
  await slow.arrived;
  await approve(second);
  await reaches(second, ({ steps }) => steps[0].state === 'submitted');
  slow.release();

  expect(await second.wait()).toMatchObject({ status: 'undone', reason: expect.stringContaining('nothing is left') });
  expect(provider.record).toEqual(['add a']);
});

test.each([[undefined], [{ ID: 'oops' }]])(
  'an undo is not aimed by a result of %o that a person gave',
  async (result) => {
    const provider = await startProvider({ keys: false });
    provider.fail('add a', 'lose');
    const undo = (context) => provider.ask('remove', { ...context, args: context.result });
    // With no schema to refuse it by, a missing result is asked for when the undo is due.
    const output = result && z.object({ name: z.string() });
    const { takeback, ops } = await inMemory({ tools: [provider.tool('add', { idempotency: 'none', output, undo })] });
    const saga = await takeback.start(plan('add:a'));
    await saga.wait();
    if (result) await expect(ops.resolve(saga.id, { as: 'happened', result, ...by })).rejects.toThrow(/does not fit/);
    else await ops.resolve(saga.id, { as: 'happened', ...by });
    await saga.wait();
    await ops.undo(saga.id, by);
    expect((await saga.wait()).stuck).toMatchObject(
      result
        ? { cause: 'unknown-outcome' }
        : { cause: 'undo-failed', discrepancy: expect.stringContaining('was not sent') },
    );
    await ops.resolve(saga.id, { as: 'happened', result: { name: 'a' }, ...by });
    expect((await saga.wait()).status).toBe('undone');
    expect(provider.record).toEqual(['add a', 'remove a']);
  },
);

test('an undo that is told to come back in a month names a person instead', async () => {
  const provider = await startProvider();
  provider.fail('add b', 400);
  const undo = () => Promise.reject(new Unavailable('rate limited', { retryAfter: '30d' }));
  const { takeback } = await inMemory({ tools: [provider.tool('add', { undo })] });
  expect((await (await takeback.start(plan('add:a', 'add:b'))).wait()).stuck.cause).toBe('undo-failed');
  expect(provider.items).toEqual(['a']);
});
