// A tree that is longer than its ledger.
import { defineTool } from 'takeback';
import { expect, test } from 'vitest';
import { inMemory } from '../../support/in-memory.js';
import { stepsOf } from '../../support/tree/support.js';

const add = (name) => ({ tool: 'add', args: { name } });

async function openList() {
  const items = [];
  const run = ({ args }) => void items.push(args.name);
  const undo = ({ args }) => void items.splice(items.indexOf(args.name), 1);
  const tools = [
    defineTool({ name: 'add', reversibility: 'compensable', run, undo }),
    defineTool({ name: 'send', reversibility: 'irreversible', run() {} }),
  ];
  const { takeback } = await inMemory({ tools, waivers: { mail: 'send' } });
  const live = await takeback.open('chat');
  /** A new run, and the ledger that it holds. */
  async function reopen() {
    await live.close();
    await takeback.open('chat');
    return (await takeback.get('chat').watch().next()).value;
  }
  return { takeback, live, items, reopen };
}

test('archived turns, plans and children are undone and redone whole, and the ledger stays bounded', async () => {
  const { takeback, live, items, reopen } = await openList();
  const helper = await live.child('helper');
  await helper.call('add', { name: 'child' });
  const final = await live.plan([add('paid'), { tool: 'send' }]);
  const [turn, plan] = [await live.turn('First'), await live.plan([add('a'), add('b')], { callId: 'first' })];
  for (let count = 0; count < 130; count++) {
    await live.turn();
    await live.plan([add(count)]);
  }
  const { steps, live: held } = await reopen();
  expect([steps.length, held.branches.length, held.turns.length].every((length) => length <= 103)).toBe(true);
  expect(held.branches.map(({ id }) => id)).not.toContain(plan.id);
  expect((await takeback.get(plan.id).wait()).steps).toHaveLength(2);
  expect((await live.plan([add('a'), add('b')], { callId: 'first' })).id).toBe(plan.id);
  expect(stepsOf(await live.undoable()).slice(-2)).toEqual([plan.id, helper.id]);

  expect((await live.undo({ step: final.id })).undone).toEqual([]);
  await helper.undo();
  await live.undo({ turn: turn.id });
  expect(items.slice(0, 2)).toEqual(['paid', 0]);
  await reopen();
  await live.redo();
  expect(items.slice(-3)).toEqual([129, 'a', 'b']);

  await live.undo({ all: true });
  await reopen();
  expect([(await live.redo()).message, items]).toEqual([expect.stringContaining('no longer holds all'), ['paid']]);
});

test('a long plan that fails unwinds whole', async () => {
  const { live, items } = await openList();
  const steps = Array.from({ length: 250 }, (_, index) => add(index));
  const failed = await live.plan([...steps, { id: 'last', ...add('x') }, add({ $from: 'last.nothing' })]);
  expect([failed.status, items]).toEqual(['undone', []]);
});
