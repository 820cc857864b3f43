// A branch's id, rights and status mean one thing.
import { expect, test } from 'vitest';
import { markReset, narrow } from '../../../dist/workflows/machine/index.js';
import { by, openShop } from '../../support/live/shop.js';
import { add, UNGATED, whenIt } from '../../support/tree/support.js';

test('a child can add to the context, and can change nothing in it', async () => {
  const { live } = await openShop({ context: { tenant: 'acme' } });
  await expect(live.child('a', { context: { tenant: 'other' } })).rejects.toThrow('context.tenant');
  const child = await live.child('a', { context: { tenant: 'acme', folder: 'drafts' } });
  await expect(child.child('b', { context: { folder: null } })).rejects.toThrow('context.folder');
  expect((await child.ledger()).context).toEqual({ tenant: 'acme', folder: 'drafts' });
});

test("a new saga cannot take a branch's id, nor a child a saga's", async () => {
  const { live, takeback, provider } = await openShop();
  const child = await live.child('helper');
  await child.call('add', { name: 'a' });
  await expect(takeback.open(child.id, { agent: 'bot' })).rejects.toMatchObject({ code: 'id-in-use' });
  await expect(takeback.start({ id: child.id, steps: [add('b')] })).rejects.toMatchObject({ code: 'id-in-use' });
  expect([(await takeback.get(child.id).ledger()).steps.length, provider.items]).toEqual([1, ['a']]);

  const other = await takeback.open(`${live.id}~~other`);
  await expect(live.child('other')).rejects.toMatchObject({ code: 'id-in-use' });
  expect((await takeback.open(other.id)).id).toBe(other.id);
});

test('a child that was cancelled says what stays, until it is opened again', async () => {
  const { live, ops, takeback, provider } = await openShop(UNGATED);
  const child = await live.child('helper');
  await child.call('send', { name: 'mail' });
  await child.call('add', { name: 'a' });
  await ops.cancel(child.id, by);
  const { remaining, reason } = await whenIt(takeback, child.id, 'partly-undone');
  expect([remaining.map(({ step }) => step), provider.items]).toEqual([['step-1'], ['mail']]);
  expect(reason).toContain('Ana');
  await live.child('helper');
  expect([(await child.ledger()).status, (await child.close()).status]).toEqual(['running', 'completed']);
});

test('after a reset in Temporal a plan is stuck, as its conversation is, and not unwinding', async () => {
  const { live } = await openShop();
  await live.call('add', { name: 'outside' });
  const plan = await live.plan([add('a'), { tool: 'careful', args: { name: 'home', text: '1' } }]);
  const { status, stuck, remaining } = narrow(markReset(await live.ledger(), Date.now()), plan.id);
  expect([status, stuck?.cause, stuck?.owed]).toEqual(['stuck', 'reset', ['step-2']]);
  expect(remaining.map(({ step }) => step)).toEqual(['step-2']);
});
