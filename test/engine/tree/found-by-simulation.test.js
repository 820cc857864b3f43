// Faults of the tree that the simulation has found.
import { AlreadyDone, defineTool } from 'takeback';
import { operator } from 'takeback/operator';
import { expect, test } from 'vitest';
import { applyCommand, carryOver, undoDryRun } from '../../../dist/workflows/machine/index.js';
import { until } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';
import { by, openShop } from '../../support/live/shop.js';
import { add, send, stepsOf, UNGATED, whenIt, write } from '../../support/tree/support.js';

test('"undo everything" leaves a write that is under one which only an operator may undo', async () => {
  const { live, takeback, read } = await openShop(UNGATED);
  await live.call('write', { name: 'home', text: 'first' });
  await live.plan([write('home', 'second'), send('mail')]);
  const { undone, kept } = await live.undo({ all: true });
  expect([undone, stepsOf(kept), read('home')]).toEqual([[], ['step-3', 'step-2', 'step-1'], 'second']);
  expect((await takeback.get(live.id).ledger()).status).toBe('running');
});

/** A child's call `old` is in the archive, behind a plan of the root. A call named `gated` needs approval. */
async function withArchivedChild() {
  const items = new Set();
  const run = ({ args }) => void items.add(args.name);
  const undo = ({ args }) => void items.delete(args.name);
  const { takeback } = await inMemory({
    tools: [defineTool({ name: 'add', reversibility: 'compensable', run, undo })],
    gates: { gated: ({ args }) => args.name === 'gated' },
  });
  const live = await takeback.open('chat');
  const helper = await live.child('helper');
  await helper.call('add', { name: 'old' });
  await live.plan(Array.from({ length: 120 }, (_, index) => add(index)));
  await live.close();
  await takeback.open('chat');
  return { items, live, helper };
}

test('"undo that" of a child whose latest call waits undoes its archived steps too', async () => {
  const { items, live, helper } = await withArchivedChild();
  await live.call('add', { name: 'own' });
  await helper.call('add', { name: 'gated' });
  const { undone, dropped } = await live.undo();
  expect([stepsOf(undone), dropped, items.has('old'), items.size]).toEqual([['step-1'], ['step-123'], false, 121]);
});

test('a child that names itself undoes its archived steps too', async () => {
  const { items, helper } = await withArchivedChild();
  await helper.call('add', { name: 'new' });
  await helper.undo({ step: helper.id });
  expect([items.has('old'), items.has('new'), items.size]).toEqual([false, false, 120]);
});

test('a retry of an undo that was set aside does not go under a later call that its tool cannot see', async () => {
  const order = { address: 'home', isPacked: true };
  const move = defineTool({
    name: 'move',
    reversibility: 'compensable',
    resources: ['order'],
    run: ({ args }) => [order.address, (order.address = args.to)][0],
    undo: ({ result }) => void (order.address = result),
    undoGuards: { unpacked: () => order.isPacked && 'it is packed' },
  });
  const { takeback } = await inMemory({ tools: [move] });
  const live = await takeback.open('chat');
  await live.call('move', { to: 'office' });
  await live.undo();
  await live.call('move', { to: 'hotel' });
  order.isPacked = false;
  await operator(takeback).retry('chat', by);
  const { remaining } = await live.close();
  expect([order.address, stepsOf(remaining)]).toEqual(['hotel', ['step-1']]);
});

test('an undo of a branch is refused by a conversation that has none, and takes nothing else back', async () => {
  const { live } = await openShop();
  await live.call('add', { name: 'a' });
  const command = { action: 'undo', branch: `${live.id}~~helper`, ...by };
  const decided = applyCommand(await live.ledger(), command, 'update', { now: 0, random: () => 0 });
  expect(decided).toEqual({ refusal: expect.stringContaining('~~helper') });
});

test('an operator can let a plan go on to its gate after its conversation has closed', async () => {
  const { live, takeback, provider } = await openShop();
  const ops = operator(takeback);
  const approveNext = async () =>
    ops.approve(live.id, { gate: (await whenIt(takeback, live.id, 'awaiting-approval')).gates[0].code, ...by });
  const plan = await live.plan([send('first'), send('second')]);
  await approveNext();
  await until(async () => (await live.ledger()).gates[0]?.step === 'step-2');
  await live.close();
  await whenIt(takeback, plan.id, 'stuck');
  await ops.retry(live.id, by);
  await approveNext();
  await whenIt(takeback, plan.id, 'completed');
  expect(provider.record).toHaveLength(2);
});

test('a branch is not `undone` once the undo of a later step outside it has put its write back', async () => {
  const { live, takeback, read } = await openShop();
  const ops = operator(takeback);
  const helper = await live.child('helper');
  const plan = await live.plan([write('home', 'first'), { tool: 'send', args: { name: 'mail' } }]);
  await helper.call('write', { name: 'home', text: 'second' });
  await ops.reject(plan.id, { gate: plan.gates[0].code, ...by });
  await whenIt(takeback, plan.id, 'stuck');
  await ops.resolve(plan.id, { as: 'undone', ...by });
  await whenIt(takeback, plan.id, 'undone');
  for (const name of ['a', 'b']) await live.call('read', { name });
  // However long the saga grows, the step is not retired while that can happen.
  expect(carryOver(await live.ledger(), undefined, 0, 1).ledger.steps[0].id).toBe('step-1');
  await helper.undo();
  const { status, remaining } = await takeback.get(plan.id).ledger();
  expect([read('home'), status, stepsOf(remaining)]).toEqual(['first', 'partly-undone', ['step-1']]);
});

test('a long saga keeps the latest effect of a child, so that its "undo that" does not take the one before', async () => {
  const { live } = await openShop(UNGATED);
  const helper = await live.child('helper');
  await helper.call('add', { name: 'a' });
  await helper.call('send', { name: 'mail' });
  for (const name of ['b', 'c']) await live.call('send', { name });
  const { ledger, archive } = carryOver(await live.ledger(), undefined, 0, 1);
  expect([...ledger.steps, ...archive.contents.steps].map(({ id }) => id)).toContain('step-2');
});

test('an unwind with nothing to undo answers with a whole sentence', async () => {
  const { live, read } = await openShop();
  const { status } = await live.plan([write('home', 'rude')]);
  const messages = (await live.ledger()).live.undos.map(({ reply }) => reply.message);
  expect([status, read('home'), messages]).toEqual(['undone', null, ['Nothing was undone: there is nothing to undo.']]);
});

test("a plan's unwind and another undo do not write to one thing at the same time", async () => {
  const log = [];
  let finish;
  const slow = new Promise((resolve) => (finish = resolve));
  const page = { reversibility: 'compensable', resources: ['page'], run() {} };
  async function undoSlowly() {
    log.push('unwind begins');
    await slow;
    log.push('unwind ends');
  }
  const { takeback, ops } = await inMemory({
    tools: [
      defineTool({ ...page, name: 'first', undo: undoSlowly }),
      defineTool({ ...page, name: 'second', undoNeedsApproval: true, undo: () => void log.push('undo') }),
      defineTool({ name: 'ask', reversibility: 'irreversible', resources: ['other'], run() {} }),
    ],
  });
  const live = await takeback.open('chat');
  const plan = await live.plan(['first', 'ask'].map((tool) => ({ tool, args: {} })));
  const call = await live.call('second', {});
  // An undo that waits at a gate has been answered, so the unwind does not wait for it.
  await live.undo({ step: call.id });
  const { gate } = await live.step(call.id);
  await ops.reject(plan.id, { gate: plan.gates[0].code, ...by });
  await until(() => log.length > 0);
  await ops.approve(live.id, { gate: gate.code, ...by });
  const { attempts } = (await live.step(call.id)).undo;
  finish();
  await until(() => log.length === 3);
  expect([attempts, log]).toEqual([[], ['unwind begins', 'unwind ends', 'undo']]);
});

test('force with `to` covers the named steps of an unfinished plan, and not its earlier ones', async () => {
  const held = new Set();
  const hold = defineTool({
    name: 'hold',
    reversibility: 'compensable',
    run: ({ args }) => void held.add(args.name),
    undo: ({ args }) => void held.delete(args.name),
    undoGuards: { never: () => 'it has shipped' },
  });
  const gated = defineTool({ name: 'gated', reversibility: 'irreversible', run() {} });
  const { takeback, ops } = await inMemory({ tools: [hold, gated] });
  const live = await takeback.open('chat');
  await live.plan([...['a', 'b'].map((name) => ({ tool: 'hold', args: { name } })), { tool: 'gated' }]);
  await ops.undo('chat', { ...by, to: 'step-2', force: true });
  await takeback.advance('1m');
  expect([...held]).toEqual(['a']);
  expect((await live.ledger()).stuck).toMatchObject({ step: 'step-1', on: 'undo' });
  await ops.undo('chat', { ...by, step: 'step-1', force: true });
  await takeback.advance('1m');
  expect([...held]).toEqual([]);
});

test('the undo of a plan that has left the ledger does not hide its irreversible step', async () => {
  const { live } = await openShop(UNGATED);
  const { id: branch } = await live.plan([send('mail')]);
  for (const name of ['a', 'b']) await live.plan([send(name)]);
  const { ledger } = carryOver(await live.ledger(), undefined, 0, 1);
  expect(ledger.live.branches.map(({ id }) => id)).not.toContain(branch);
  const { kept } = undoDryRun(ledger, { all: true }, 0, { branch, asker: 'operator' });
  expect(kept).toMatchObject([{ step: 'earlier steps', certain: false }]);
});

function takenBack() {
  throw new AlreadyDone();
}

test.each([
  ['undone', () => {}],
  ['kept', takenBack],
])(
  'a step that a waiting undo has left, and that is %s after another undo, is in the next run',
  async (state, undo) => {
    const tool = (name, more) => defineTool({ name, reversibility: 'compensable', run() {}, undo() {}, ...more });
    const { takeback, ops } = await inMemory({
      tools: [
        tool('first', { undoNeedsApproval: true, resources: ['one'] }),
        tool('second', { resources: ['two'], idempotency: 'natural', undo }),
        ...['mail', 'gated'].map((name) =>
          defineTool({ name, reversibility: 'irreversible', resources: [name], run() {} }),
        ),
      ],
      waivers: { mail: 'mail' },
    });
    const live = await takeback.open('chat');
    await live.call('first', {});
    const plan = await live.plan([{ tool: 'second' }, { tool: 'mail' }, { tool: 'gated' }]);
    expect((await live.undo({ all: true })).kept).toContainEqual(expect.objectContaining({ step: 'step-2' }));
    await ops.undo('chat', { ...by, branch: plan.id });
    await takeback.advance('1m');
    for (let count = 0; count < 2; count++) await live.call('mail', {});
    // A later step takes the one place for effects that were left behind.
    const whole = structuredClone(await live.ledger());
    whole.steps.at(-1).foundLater = true;
    const { ledger } = carryOver(whole, undefined, takeback.now().getTime(), 1);
    // Without it, that undo's last answer would say that the step stays.
    expect(ledger.steps.find(({ id }) => id === 'step-2')?.state).toBe(state);
  },
);
