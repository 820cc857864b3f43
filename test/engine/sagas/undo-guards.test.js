// A tool's `undoGuards`.
import { Refused, z } from 'takeback';
import { expect, test } from 'vitest';
import { inMemory } from '../../support/in-memory.js';

const MOVE = { tool: 'move', args: { to: 'Lisbon' } };

async function shop(fields) {
  const order = { address: 'Porto', shipped: false };
  const move = {
    name: 'move',
    input: z.object({ to: z.string() }),
    reversibility: 'compensable',
    idempotency: 'natural',
    resources: ['order'],
    snapshot: () => order.address,
    run: ({ args }) => void (order.address = args.to),
    undo: ({ before }) => void (order.address = before),
    undoGuards: { 'not shipped': async ({ after }) => order.shipped && `it has shipped to ${after}` },
    ...fields,
  };
  const shipAndFail = () => {
    order.shipped = true;
    throw new Refused('no');
  };
  const fail = { name: 'fail', reversibility: 'read', run: shipAndFail };
  const { takeback, ops } = await inMemory({ tools: [move, fail] });
  const by = { by: 'Ana', reason: 'checked' };
  const after = async (command) => (await command, takeback.get('plan').wait());
  return {
    order,
    takeback,
    ops,
    run: (...steps) => after(takeback.start({ id: 'plan', steps })),
    undo: (options) => after(ops.undo('plan', { ...by, ...options })),
    retry: () => after(ops.retry('plan', by)),
  };
}

test('an objection parks an unwind, stays through a retry, and yields to force', async () => {
  const { order, run, undo, retry } = await shop();
  const { stuck, remaining } = await run(MOVE, { tool: 'fail' });
  expect(stuck).toMatchObject({
    cause: 'undo-objected',
    discrepancy:
      'The undo of move was stopped by guard "not shipped": it has shipped to Lisbon. The undo was not sent.',
  });
  expect(remaining).toMatchObject([{ step: 'step-1', certain: true }]);
  expect([(await retry()).stuck.cause, order.address]).toEqual(['undo-objected', 'Lisbon']);
  expect([(await undo({ force: true })).status, order.address]).toEqual(['undone', 'Porto']);
});

test('a retry sends the undo once the reason has gone', async () => {
  const { order, run, retry } = await shop();
  await run(MOVE, { tool: 'fail' });
  order.shipped = false;
  expect([(await retry()).status, order.address]).toEqual(['undone', 'Porto']);
});

test('force past a guard does not overwrite a change that nobody has seen', async () => {
  const { order, run, undo } = await shop();
  await run(MOVE, { tool: 'fail' });
  order.address = 'Faro';
  expect([(await undo({ force: true })).stuck.cause, order.address]).toEqual(['conflict', 'Faro']);
  expect([(await undo({ force: true })).status, order.address]).toEqual(['undone', 'Porto']);
});

test('force over a conflict does not skip a guard that nobody has heard', async () => {
  const { order, run, undo, retry } = await shop();
  await run(MOVE);
  Object.assign(order, { address: 'Faro', shipped: true });
  expect((await undo()).stuck.cause).toBe('conflict');
  expect([(await undo({ force: true })).stuck.cause, order.address]).toEqual(['undo-objected', 'Faro']);
  expect([(await retry()).status, order.address]).toEqual(['stuck', 'Faro']);
});

test('an undo that is forced from the start asks no guard', async () => {
  const { order, run, undo } = await shop();
  await run(MOVE);
  order.shipped = true;
  expect([(await undo({ force: true })).status, order.address]).toEqual(['undone', 'Porto']);
});

test('a guard that throws sends nothing', async () => {
  const { order, run } = await shop({ undoGuards: { down: () => Promise.reject(new Error('no warehouse')) } });
  const { stuck } = await run(MOVE, { tool: 'fail' });
  expect([stuck.cause, stuck.discrepancy, order.address]).toEqual([
    'undo-failed',
    expect.stringContaining('guard "down" could not be asked: no warehouse'),
    'Lisbon',
  ]);
});

test('an objection to a resend leaves the outcome unknown, since the first request may land', async () => {
  const sent = [];
  const { run, undo } = await shop({
    undo() {
      sent.push('undo');
      throw new Error('socket hang up');
    },
    undoGuards: { late: () => sent.length > 0 && 'it has shipped' },
  });
  await run(MOVE);
  expect([(await undo()).stuck.cause, sent]).toEqual(['unknown-outcome', ['undo']]);
});

test('a guard is asked after the wait at the gate of its undo', async () => {
  const { order, run, undo, ops, takeback } = await shop({ undoNeedsApproval: true });
  await run(MOVE);
  const { gates } = await undo();
  order.shipped = true;
  await ops.approve('plan', { gate: gates[0].code, by: 'Ana' });
  expect([(await takeback.get('plan').wait()).stuck.cause, order.address]).toEqual(['undo-objected', 'Lisbon']);
});

test('an objection ends a user\'s "undo that" with the reason, and holds up no other call', async () => {
  const { order, takeback } = await shop();
  const live = await takeback.open('chat');
  await live.call(MOVE.tool, MOVE.args);
  order.shipped = true;
  const { undone, kept, message } = await live.undo();
  expect([undone, kept.length, message]).toEqual([[], 1, expect.stringContaining('it has shipped to Lisbon')]);
  expect(order.address).toBe('Lisbon');
  expect([(await live.call('move', { to: 'Faro' })).state, order.address]).toEqual(['confirmed', 'Faro']);
});

test('the step stays undoable: the user can ask again, and an operator can force it', async () => {
  const { order, takeback, ops } = await shop();
  const live = await takeback.open('chat');
  await live.call(MOVE.tool, MOVE.args);
  await live.call('move', { to: 'Faro' });
  order.shipped = true;
  await live.undo({ all: true });
  order.shipped = false;
  expect([(await live.undo()).undone.length, order.address]).toEqual([1, 'Lisbon']);
  order.shipped = true;
  expect([(await live.undo()).undone.length, order.address]).toEqual([0, 'Lisbon']);
  await ops.undo('chat', { force: true, by: 'Ana', reason: 'the carrier agreed' });
  await expect.poll(async () => (await live.step('step-1')).state).toBe('undone');
  expect(order.address).toBe('Porto');
});
