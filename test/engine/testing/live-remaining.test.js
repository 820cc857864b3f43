// What a live saga lists in `remaining`, and how it names an undo.
import { defineTool, z } from 'takeback';
import { operator } from 'takeback/operator';
import { testClient } from 'takeback/testing';
import { expect, test } from 'vitest';
import { withLiveRemaining } from '../../../dist/workflows/machine/index.js';

const ANA = { by: 'Ana', reason: 'she looked' };

async function open() {
  const world = { tickets: [], colour: 'red' };
  const ticket = (name, more) =>
    defineTool({
      name,
      input: z.object({ title: z.string(), password: z.string().optional() }),
      reversibility: 'compensable',
      run: ({ args }) => void world.tickets.push(args.title),
      undo: ({ args }) => void world.tickets.splice(world.tickets.indexOf(args.title), 1),
      ...more,
    });
  const paint = defineTool({
    name: 'paint',
    input: z.object({ colour: z.string() }),
    reversibility: 'compensable',
    snapshot: () => world.colour,
    run: ({ args }) => void (world.colour = args.colour),
    undo: ({ before }) => void (world.colour = before),
  });
  const withFee = ticket('desk.book', { undo: () => (world.tickets.pop(), { residue: 'a fee of $5' }) });
  const takeback = await testClient({ tools: [ticket('desk.open', { secrets: ['password'] }), withFee, paint] });
  const live = await takeback.open('chat');
  async function listed() {
    const { status, remaining } = await takeback.get('chat').ledger();
    return [status, ...remaining.map(({ step, certain }) => `${step} ${certain ? 'stays' : 'may stay'}`)];
  }
  return { world, takeback, live, listed };
}

test('a call in doubt is listed while the saga is stuck, once it is kept, and after the saga has closed', async () => {
  const { world, takeback, live, listed } = await open();
  await live.call('paint', { colour: 'blue' });
  takeback.fault('desk.open', 'lost-answer');
  await live.call('desk.open', { title: 't' });
  expect(world).toEqual({ tickets: ['t'], colour: 'blue' });
  expect(await listed()).toEqual(['stuck', 'step-1 stays', 'step-2 may stay']);
  const ledger = await takeback.get('chat').ledger();
  const { stuck, remaining } = ledger;
  expect(withLiveRemaining({ ...ledger, format: 1, remaining: [] }).remaining).toEqual(remaining);
  expect((await takeback.get('chat').wait()).remaining).toEqual(remaining);
  expect(stuck.repairs.find(({ as }) => as === 'kept').meaning).toMatch(/list it as remaining, and carry on$/);

  await operator(takeback).resolve('chat', { as: 'kept', ...ANA });
  expect(await listed()).toEqual(['running', 'step-2 may stay']);
  await live.close();
  expect(await listed()).toEqual(['completed', 'step-2 may stay']);
});

test.each([
  ['kept', ['step-1 stays']],
  ['undone', []],
])('a conflict is listed, and resolving it as %s leaves %j', async (as, left) => {
  const { world, takeback, live, listed } = await open();
  await live.call('paint', { colour: 'blue' });
  world.colour = 'green';
  await live.undo();
  expect(await listed()).toEqual(['stuck', 'step-1 stays']);
  await operator(takeback).resolve('chat', { as, ...ANA });
  await live.close();
  expect([world.colour, await listed()]).toEqual(['green', ['completed', ...left]]);
});

test('what an undo left is listed, and a call that outlived its time to undo is not', async () => {
  const { world, takeback, live, listed } = await open();
  await live.call('paint', { colour: 'blue' });
  await live.call('desk.book', { title: 't' });
  await live.undo();
  expect(await listed()).toEqual(['running', 'step-2 stays']);
  await takeback.advance('25h');
  expect(world).toEqual({ tickets: [], colour: 'blue' });
  expect(await listed()).toEqual(['completed', 'step-2 stays']);
});

test('an undo with no description of its own is named by its tool and arguments, without secrets', async () => {
  const { world, live } = await open();
  await live.call('desk.open', { title: 't' });
  expect((await live.undo({ dryRun: true })).message).toBe('This would undo desk.open (title: t).');
  expect((await live.undo()).message).toBe('Undone: desk.open (title: t).');
  await live.call('desk.open', { title: 'u', password: 'hunter2-'.repeat(20) });
  const { message } = await live.undo();
  expect(message).toMatch(/^Undone: desk\.open \(title: u, password: /);
  expect(message).not.toContain('hunter2');
  expect(world.tickets).toEqual([]);
});
