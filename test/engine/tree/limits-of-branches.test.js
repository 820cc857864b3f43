// A branch's id, rights and status mean one thing.
import { expect, test } from 'vitest';
import { acceptRequest, carryOver, markReset, narrow } from '../../../dist/workflows/machine/index.js';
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

test("a nested saga can change nothing in its parent's context", async () => {
  const { live } = await openShop({ context: { tenant: 'acme' } });
  const request = { ask: 'branch', kind: 'saga', name: 'inner', agent: 'bot', digest: 'inner' };
  const open = async (context) => acceptRequest(await live.ledger(), { ...request, as: { context } }, Date.now());
  expect((await open({ tenant: 'other' })).refusal).toContain('context.tenant');
  expect((await open({ tenant: 'acme', folder: 'a' })).ledger.live.branches).toHaveLength(1);
});

test("the name of an archived child stays its agent's, and no child takes an archived plan's", async () => {
  const { live } = await openShop();
  const old = await live.child('old', { agent: 'clerk' });
  await old.call('add', { name: 'a' });
  await old.close();
  const plan = await live.plan([add('b')]);
  for (const name of ['c', 'd']) await live.plan([add(name)]);
  const { ledger, archive } = carryOver(await live.ledger(), undefined, Date.now(), 1);
  expect(archive.contents.branches.map(({ id }) => id)).toEqual(expect.arrayContaining([old.id, plan.id]));
  const carried = { ...ledger, live: { ...ledger.live, archive: archive.summary } };
  const open = (name, agent) =>
    acceptRequest(carried, { ask: 'branch', kind: 'child', name, agent: 'bot', as: { agent }, digest: 'd' }, 0).refusal;
  const taken = expect.stringContaining('belongs to another');
  expect([open('old', 'thief'), open('old'), open(plan.id.split('~~')[1], 'thief')]).toEqual([taken, taken, taken]);
  expect([open('old', 'clerk'), open('new', 'thief')]).toEqual([undefined, undefined]);
});
