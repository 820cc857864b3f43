// A sub-agent's saga is one entry of its parent.
import { defineTool, redactLedger } from 'takeback';
import { createCredential, operator } from 'takeback/operator';
import { expect, test } from 'vitest';
import { entriesOf } from '../../../dist/workflows/machine/index.js';
import { inMemory } from '../../support/in-memory.js';
import { by, openShop } from '../../support/live/shop.js';
import { add, stepsOf, whenIt, write } from '../../support/tree/support.js';

test('undo takes back the whole of a child when its effect is the latest, and `all` keeps the real order', async () => {
  const { live, provider } = await openShop();
  const helper = await live.child('research', { agent: 'researcher' });
  const inner = await helper.child('notes');
  for (const [who, name] of [
    [helper, 'a'],
    [live, 'b'],
    [inner, 'c'],
  ])
    await who.call('add', { name }, { callId: 'same' });
  expect(await live.undoable()).toMatchObject([
    { step: helper.id, tool: 'child', steps: [{ step: inner.id, steps: [{ step: 'step-3' }] }, { step: 'step-1' }] },
    { step: 'step-2' },
  ]);
  expect(entriesOf(await live.ledger())).toMatchObject([
    {
      branch: { id: helper.id },
      status: 'running',
      entries: [{ branch: { id: inner.id } }, { step: { id: 'step-1' } }],
    },
    { step: { id: 'step-2' } },
  ]);
  expect(stepsOf((await live.undo({ all: true, dryRun: true })).undone)).toEqual(['step-3', 'step-2', 'step-1']);
  await live.undo();
  expect(provider.record.slice(3)).toEqual(['remove c', 'remove a']);
});

test('a child cannot read, undo or confirm outside itself', async () => {
  const { live, read, write: inRoot } = await openShop();
  const helper = await live.child('helper');
  await helper.call('write', { name: 'home', text: 'child' });
  const outside = await inRoot('home', 'private');
  const { gate } = await live.call('careful', { name: 'price', text: '1' });

  expect((await helper.ledger()).steps.map(({ id }) => id)).toEqual(['step-1']);
  await expect(helper.step(outside.id)).rejects.toMatchObject({ code: 'not-found' });
  await expect(helper.confirm(gate.code)).rejects.toMatchObject({ code: 'refused' });
  for (const select of [
    {},
    { all: true },
    { step: outside.id },
    { step: live.id },
    { to: outside.id },
    { matching: 'price' },
  ])
    expect((await helper.undo(select)).undone).toEqual([]);
  expect((await helper.undo()).message).toContain('another branch changed the same thing');
  expect([read('home'), read('price'), (await live.ledger()).gates.length]).toEqual(['private', null, 1]);
});

test('a child has turns of its own, and closes only itself', async () => {
  const { live, provider } = await openShop();
  await live.turn();
  const helper = await live.child('helper');
  for (const name of 'ab') {
    await helper.turn(name);
    await helper.call('add', { name });
  }
  await helper.undo({ turn: true });
  const gated = await helper.call('send', { name: 'mail' });
  expect(await helper.close()).toMatchObject({ id: helper.id, status: 'completed', gates: [] });
  expect([(await live.step(gated.id)).state, provider.items]).toEqual(['skipped', ['a']]);
  await expect(helper.call('add', { name: 'late' })).rejects.toThrow('closed');
  await expect(live.child('helper', { agent: 'other' })).rejects.toThrow('belongs to another');
  await expect(live.child('a~b')).rejects.toMatchObject({ code: 'usage' });
  await (await live.child('helper')).call('add', { name: 'c' });
  await live.undo({ turn: true });
  expect(provider.record.slice(-2)).toEqual(['remove c', 'remove a']);
});

test("a child's call has its own agent and context, and the scopes and switches of every agent above it", async () => {
  const seen = [];
  const tool = (name) =>
    defineTool({
      name,
      reversibility: 'read',
      run: ({ agent, user, context }) => void seen.push([name, agent, user, context]),
    });
  const scopes = { bot: { tools: ['both', 'parent'] }, researcher: { tools: ['both', 'child'] } };
  const { takeback, ops } = await inMemory({ tools: ['both', 'parent', 'child'].map(tool), scopes });
  const live = await takeback.open('chat', { agent: 'bot', user: 'u1', context: { tenant: 't' } });
  const helper = await live.child('helper', { agent: 'researcher', context: { apiKey: 'hunter2hunter2' } });
  for (const name of ['both', 'parent', 'child']) await helper.call(name);
  expect((await helper.plan([{ tool: 'both' }, { tool: 'child' }])).status).toBe('invalid');
  await ops.disable({ agent: 'bot' }, by);
  await takeback.advance('10s');
  expect((await helper.call('both')).reason).toContain('disabled');
  expect(seen).toEqual([['both', 'researcher', 'u1', { tenant: 't', apiKey: 'hunter2hunter2' }]]);
  expect(await helper.ledger()).toMatchObject({ agent: 'researcher', user: 'u1' });
  expect(JSON.stringify(redactLedger(await live.ledger()))).not.toContain('hunter2');
});

test("a child's gate takes a signature under its branch's id, and none in the name of an agent", async () => {
  const [ana, researcher] = ['Ana', 'researcher'].map((name) => createCredential(name));
  const approvers = { Ana: { key: ana.key }, researcher: { key: researcher.key } };
  const { live, takeback, provider } = await openShop({ config: { approvers } });
  const helper = await live.child('helper', { agent: 'researcher', context: { task: 1 } });
  const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;
  const { id, gate } = await helper.call('send', { name: 'mail' }, { traceparent });
  const approve = ({ credential }) => operator(takeback, { credential }).approve(helper.id, { gate: gate.code });
  await expect(approve(researcher)).rejects.toThrow("the agent's own name");
  expect((await approve(ana)).id).toBe(helper.id);
  expect([(await helper.wait(id)).state, provider.record]).toEqual(['confirmed', ['add mail']]);
});

test("an operator's undo or cancel of a branch leaves the rest, also after the conversation has closed", async () => {
  const { live, ops, takeback, provider, read } = await openShop();
  const helper = await live.child('helper');
  await helper.call('add', { name: 'a' });
  const plan = await live.plan([write('home', '1'), add('b')]);
  await live.call('add', { name: 'c' });
  await expect(ops.pause(helper.id, by)).rejects.toThrow(`give its id, ${live.id}`);
  await expect(takeback.get(`${live.id}~~nobody`).ledger()).rejects.toMatchObject({ code: 'not-found' });
  await ops.cancel(helper.id, by);
  await whenIt(takeback, helper.id, 'undone');
  await live.close();

  expect(stepsOf((await ops.previewUndo(plan.id)).undo)).toEqual(['step-3', 'step-2']);
  await ops.undo(plan.id, by);
  expect(await takeback.get(plan.id).wait()).toMatchObject({ status: 'undone', remaining: [] });
  await whenIt(takeback, live.id, 'completed');
  expect([provider.items, read('home')]).toEqual([['c'], null]);
});

test('a saga whose own id holds the mark of a branch is still found', async () => {
  const { takeback, live } = await openShop();
  const odd = await takeback.open(`${live.id}~~odd`);
  const helper = await odd.child('helper');
  await helper.call('add', { name: 'a' });
  expect((await takeback.get(odd.id).ledger()).live.branch).toBeUndefined();
  expect((await takeback.get(helper.id).ledger()).steps).toHaveLength(1);
});
