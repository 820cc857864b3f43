// What a conversation says of a step or a branch is true of the world.
import { expect, test } from 'vitest';
import { listActions, branchResult } from '../../../dist/client/agents/actions.js';
import { by, openShop } from '../../support/live/shop.js';
import { whenIt } from '../../support/tree/support.js';

test('a branch is not `unwinding` while its stopped root is stuck outside it', async () => {
  const { live, ops, takeback, write, put, provider } = await openShop();
  const [early, late] = [await live.child('early'), await live.child('late')];
  await early.call('add', { name: 'a' });
  await write('private', 'mine');
  await late.call('add', { name: 'b' });
  put('private', 'theirs');
  await ops.cancel(live.id, by);
  await whenIt(takeback, live.id, 'stuck');
  const { status, stuck, remaining } = await early.ledger();
  expect([status, stuck.owed, remaining.length, provider.items]).toEqual(['stuck', ['step-1'], 1, ['a']]);
  expect(JSON.stringify(stuck)).not.toMatch(/private|theirs|step-2/);
  expect((await late.ledger()).status).toBe('undone');
  await expect(ops.retry(early.id, by)).rejects.toThrow('for the whole conversation');
  await ops.resolve(live.id, { as: 'kept', ...by });
  await whenIt(takeback, early.id, 'undone');
  expect(provider.items).toEqual([]);
});

test('a blocked undo is not "undoing" at a gate, and once it is given up its write is not said to stay', async () => {
  const { live, write, put, read } = await openShop();
  await write('home', 'mine');
  put('home', 'theirs');
  await live.undo();
  const { gate } = await live.call('careful', { name: 'other', text: '1' });
  expect(gate.earlier).toMatchObject([{ step: 'step-1', state: 'undo-blocked' }]);
  expect([(await live.keep('step-1', { by: 'Uma' })).message, read('home')]).toEqual([
    'The step to write the home page was not undone, because someone changed the same thing afterwards, and their change was left as it is: kept by Uma.',
    'theirs',
  ]);
});

test("a model sees the calls that are left of a redo, once one agent's have been undone", async () => {
  const { live, ops, takeback, provider } = await openShop();
  await live.call('add', { name: 'a' });
  await (await live.child('helper', { agent: 'clerk' })).call('add', { name: 'b' });
  await live.undo({ all: true });
  const { plan } = await live.redo();
  await ops.undoAgent({ agent: 'clerk', since: '1h', ...by });
  expect(provider.items).toEqual(['a']);
  const { actions } = listActions(await live.ledger(), [], Date.now());
  expect(actions.filter(({ status }) => status !== 'undone')).toMatchObject([{ step: 'step-3', status: 'done' }]);
  expect(branchResult(await takeback.get(plan).ledger())).toMatchObject({
    status: 'done',
    actions: [
      { step: 'step-4', status: 'undone' },
      { step: 'step-3', status: 'done' },
    ],
  });
});

test('an undo names what it does to each step, also where a tool has no `describeUndo`', async () => {
  const { live, write } = await openShop();
  await live.call('add', { name: 'a' });
  await write('home', '1');
  expect((await live.undo({ all: true })).message).toBe('Undone: restore the home page and take back add (name: a).');
});

test('the event of a call that a guard refused has a summary', async () => {
  const { live, write } = await openShop();
  await write('home', 'rude');
  await live.close();
  const events = [];
  for await (const event of live.events()) events.push(event);
  expect(events.findLast(({ type }) => type === 'step')).toMatchObject({ status: 'failed', summary: 'write' });
});
