// A plan inside a conversation behaves as a plan does, and is one entry of that conversation.
import { expect, test } from 'vitest';
import { originOf } from '../../../dist/client/live.js';
import { states, until } from '../../support/harness.js';
import { by, openShop } from '../../support/live/shop.js';
import { held } from '../../support/provider.js';
import { add, send, stepsOf, UNGATED, whenIt, write } from '../../support/tree/support.js';

test('a plan runs once, with its references, and "undo that" takes back all of it', async () => {
  const { live, takeback, provider, read } = await openShop();
  await live.call('add', { name: 'before' });
  const given = {
    goal: 'Set up',
    steps: [
      { id: 'step-1', ...add('a') },
      { id: 'page', ...write('home', { $from: 'step-1.id' }) },
    ],
  };
  const plan = await live.plan(given, { callId: 'p' });
  expect([plan.status, plan.goal, read('home')]).toEqual(['completed', 'Set up', 'item-2']);
  expect((await live.plan(given, { callId: 'p' })).id).toBe(plan.id);
  expect(stepsOf(await live.undoable())).toEqual([plan.id, 'step-1']);
  await live.undo();
  expect([provider.record, read('home')]).toEqual([['add before', 'add a', 'remove a'], null]);
  expect((await takeback.get(plan.id).ledger()).status).toBe('undone');
});

test('an invalid plan runs nothing, and a failed one unwinds only itself', async () => {
  const { live, provider } = await openShop();
  await live.call('add', { name: 'before' });
  expect(await live.plan([add('a'), { tool: 'ad' }])).toMatchObject({
    status: 'invalid',
    steps: [],
    faults: { length: 1 },
  });
  const failed = await live.plan([add('a'), add('b'), write('home', 'rude'), add('c')]);
  expect([failed.status, states(failed)]).toEqual(['undone', ['undone', 'undone', 'failed', 'skipped']]);
  expect(provider.record).toEqual(['add before', 'add a', 'add b', 'remove b', 'remove a']);
  expect([(await live.ledger()).status, (await live.redo()).status]).toEqual(['running', 'not-redone']);
});

test("a plan's gate is the conversation's, other calls go on meanwhile, and a rejection unwinds the plan", async () => {
  const { live, ops, takeback, provider, read, write: call } = await openShop();
  const plan = await live.plan([add('a'), send('mail'), write('home', 'plan')]);
  const [gate] = (await live.ledger()).gates;
  expect([plan.status, plan.gates, gate.rejectionUndoes]).toEqual(['awaiting-approval', [gate], ['step-1']]);
  expect((await call('home', 'mine')).state).toBe('confirmed');
  await ops.reject(plan.id, { gate: gate.code, ...by });
  expect(await takeback.get(plan.id).wait({ until: 'end' })).toMatchObject({
    status: 'undone',
    stop: { cause: 'rejected' },
  });
  expect([provider.items, read('home')]).toEqual([[], 'mine']);
});

test('undo follows the order of effects when a plan is overtaken at a gate', async () => {
  const { live, takeback, read, write: call } = await openShop();
  const plan = await live.plan([{ tool: 'careful', args: { name: 'price', text: '1' } }, write('home', 'plan')]);
  await call('home', 'mine');
  await live.confirm(plan.gates[0].code);
  await whenIt(takeback, plan.id, 'completed');
  await live.undo();
  expect([read('home'), read('price')]).toEqual(['mine', null]);
});

test('a group runs together, and one that waits at a gate answers', async () => {
  const { live, read, takeback } = await openShop();
  const careful = { tool: 'careful', args: { name: 'c', text: '1' } };
  const plan = await live.plan([
    { parallel: [write('a', '1'), write('b', '1'), write('a', '2')] },
    { parallel: [careful, write('d', '1')] },
  ]);
  expect([plan.status, ...['a', 'b', 'd'].map(read)]).toEqual(['awaiting-approval', '2', '1', null]);
  const [first, second] = plan.steps.map(({ attempts }) => attempts[0]);
  expect(second.startedAt <= first.endedAt).toBe(true);
  expect(await live.undo()).toMatchObject({ undone: { length: 3 }, dropped: ['step-4', 'step-5'] });
  await whenIt(takeback, plan.id, 'undone');
  expect([...['a', 'b', 'c', 'd'].map(read), (await live.ledger()).gates]).toEqual([null, null, null, null, []]);
});

test('"undo that" waits for a plan that is still running', async () => {
  const { live, provider } = await openShop();
  const slow = held();
  provider.fail('add a', slow);
  const plan = live.plan([add('a'), add('b')]);
  await slow.arrived;
  const undo = live.undo();
  await until(async () => (await live.ledger()).live.undos.length === 1);
  slow.release();
  await Promise.all([plan, undo]);
  expect(provider.record).toEqual(['add a', 'add b', 'remove b', 'remove a']);
});

test.each([
  ['retry', (ops, id) => ops.retry(id, by), 'completed', ['a', 'mail', 'b', 'c']],
  ['skip', (ops, id) => ops.resolve(id, { as: 'skipped', ...by }), 'completed', ['a', 'mail', 'c']],
  ['keep', (ops, id) => ops.resolve(id, { as: 'kept', ...by }), 'partly-undone', ['a', 'mail']],
  ['undo', (ops, id) => ops.undo(id, by), 'partly-undone', ['mail']],
])('past its point of no return a plan waits for an operator, who may %s', async (_name, repair, status, items) => {
  const { live, ops, takeback, provider, read, write: call } = await openShop(UNGATED);
  provider.fail('add b', 400);
  const plan = await live.plan([add('a'), send('mail'), add('b'), add('c')]);
  expect(plan).toMatchObject({ status: 'stuck', stuck: { cause: 'past-point-of-no-return', step: 'step-3' } });
  expect(await live.undo({ all: true })).toMatchObject({ undone: [], kept: { length: 2 } });
  await call('home', 'mine');
  await repair(ops, plan.id);
  const ended = await whenIt(takeback, plan.id, status);
  expect([provider.items, read('home'), (await live.ledger()).status]).toEqual([items, 'mine', 'running']);
  expect(ended.remaining).toHaveLength(status === 'completed' ? 0 : items.length);
});

test('only an operator undoes the rest of a completed plan that has a step with no undo', async () => {
  const { live, ops, takeback, provider } = await openShop(UNGATED);
  const plan = await live.plan([add('a'), send('mail')]);
  for (const select of [{}, { step: 'step-1' }, { step: plan.id }])
    expect((await live.undo(select)).undone).toEqual([]);
  expect(await live.undoable()).toEqual([]);
  await ops.undo(plan.id, by);
  expect(stepsOf((await whenIt(takeback, plan.id, 'partly-undone')).remaining)).toEqual(['step-2']);
  expect(provider.items).toEqual(['mail']);
});

test("a conflict parks a plan's own unwind, which goes on after the repair", async () => {
  const { live, ops, takeback, provider, put, read } = await openShop();
  const plan = await live.plan([add('a'), write('home', '1'), send('mail')]);
  put('home', 'theirs');
  await ops.reject(live.id, { gate: plan.gates[0].code, ...by });
  await whenIt(takeback, plan.id, 'stuck');
  await expect(live.keep('step-2')).rejects.toMatchObject({ code: 'refused' });
  await ops.resolve(plan.id, { as: 'kept', ...by });
  await whenIt(takeback, plan.id, 'partly-undone');
  expect([provider.items, read('home')]).toEqual([[], 'theirs']);
});

test.each([
  ['closes', (live) => live.close(), 'completed', ['kept']],
  ['is cancelled', (live, ops) => ops.cancel(live.id, by), 'undone', []],
])('an unfinished plan unwinds when its conversation %s', async (_name, end, status, items) => {
  const { live, ops, takeback, provider } = await openShop({ undoDepth: 1 });
  await live.call('add', { name: 'kept' });
  const plan = await live.plan([add('a'), add('b'), send('mail'), add('c')]);
  await end(live, ops);
  await whenIt(takeback, live.id, status);
  expect([(await takeback.get(plan.id).ledger()).status, provider.items]).toEqual(['undone', items]);
  await (await takeback.open(live.id, { agent: 'bot' })).call('add', { name: 'next' });
  expect(provider.items).toEqual([...items, 'next']);
});

test('"undo everything" names a plan that ran as a saga of its own', async () => {
  const { live, takeback, provider } = await openShop();
  await originOf(live).note({ kind: 'plan', key: 'old-plan', value: '', digest: 'old-plan' });
  await (await takeback.start({ id: 'old-plan', steps: [add('a')] })).wait();
  await live.call('add', { name: 'b' });
  const { kept, message } = await live.undo({ all: true });
  expect([stepsOf(kept), provider.items]).toEqual([['old-plan'], ['a']]);
  expect(message).toContain('1 earlier plan');
});

test("an operator's result for a plan's step must fit the steps that refer to it", async () => {
  const { live, ops, takeback, provider, read } = await openShop();
  provider.fail('add a', 'lose');
  const plan = await live.plan([{ id: 'a', ...add('a') }, write('home', { $from: 'a.id' })]);
  expect(plan.stuck).toMatchObject({ cause: 'unknown-outcome', step: 'step-1' });
  await expect(ops.resolve(plan.id, { as: 'happened', result: {}, ...by })).rejects.toMatchObject({ code: 'refused' });
  await ops.resolve(plan.id, { as: 'happened', result: { id: 'item-1' }, ...by });
  await whenIt(takeback, plan.id, 'completed');
  expect(read('home')).toBe('item-1');
});
