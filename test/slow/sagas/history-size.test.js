// What a saga adds to its history, and that the ledger is still whole when it is read from there.
import { z } from 'takeback';
import { connect } from 'takeback/client';
import { expect, inject, onTestFinished, test } from 'vitest';
import { linkOf } from '../../../dist/client/takeback.js';
import { serve, unique } from '../../support/harness.js';

const note = (mark, length) => mark.padEnd(length, '.');

function shop() {
  const stock = new Map();
  const tool = {
    input: z.object({ item: z.string(), amount: z.number(), note: z.string().optional() }),
    reversibility: 'compensable',
    idempotency: 'key',
    resources: ({ args }) => [args.item],
    run: ({ args }) => (stock.set(args.item, args.amount), { amount: args.amount }),
    undo: ({ args }) => void stock.delete(args.item),
  };
  const wordy = {
    ...tool,
    name: 'wordy',
    describe: ({ args }) => `Stock ${args.item}`,
    snapshot: ({ args }) => note(stock.has(args.item) ? 'AFTER' : 'BEFORE', 2000),
    run: (context) => ({ ...tool.run(context), receipt: note('RESULT', 2000) }),
  };
  return { stock, tools: [{ ...tool, name: 'add' }, wordy] };
}

const stepsOf = (count) =>
  Array.from({ length: count }, (_, index) => ({ tool: 'add', args: { item: `item-${index}`, amount: index + 1 } }));

/** The text of each payload in a history. */
function payloadsIn(node) {
  if (!node || typeof node !== 'object') return [];
  return node.data instanceof Uint8Array
    ? [Buffer.from(node.data).toString()]
    : Object.values(node).flatMap(payloadsIn);
}

const countIn = (texts, part) => texts.join().split(part).length - 1;
const pagesIn = (history) => payloadsIn(history).flatMap((text) => text.match(/\{"changes":.*/s) ?? []);

test("a plan of five steps takes 40 events, and has the tool's terms once before its result", async () => {
  const { stock, tools } = shop();
  const { takeback, handle } = await serve({ tools });
  const { id } = await takeback.start({ steps: stepsOf(5) });
  await handle(id).result();

  const { historyLength, historySize } = await handle(id).describe();
  expect([stock.size, historyLength]).toEqual([5, 40]);
  expect(historySize).toBeLessThan(19_000);
  const { events } = await handle(id).fetchHistory();
  expect(countIn(payloadsIn(events.slice(0, -1)), '"idempotency"')).toBe(1);
  expect(['"fingerprint"', '"keySeed"', '"notAfter":'].map((field) => countIn(pagesIn(events), field))).toEqual([
    0, 0, 0,
  ]);
});

test("a plan's journal repeats no argument, and after a terminate the ledger is whole", async () => {
  const { stock, tools } = shop();
  const held = { ...tools[0], name: 'held', reversibility: 'irreversible', undo: undefined };
  const { takeback, ops, handle } = await serve({ tools: [...tools, held] });
  const steps = ['add', 'wordy', 'held', 'add'].map((tool, index) => ({
    tool,
    args: { item: `item-${index}`, amount: 1, ...(tool !== 'held' && { note: note('ARGS', 1000) }) },
  }));
  const { id } = await takeback.start({ steps });
  await expect
    .poll(async () => (await takeback.get(id).ledger()).status, { timeout: 30_000 })
    .toBe('awaiting-approval');
  expect(countIn(pagesIn(await handle(id).fetchHistory()), 'ARGS.')).toBe(0);
  const inMemory = await handle(id).query('ledger');
  expect(await takeback.get(id).ledger()).toEqual(inMemory);

  await handle(id).terminate('a test');
  const ledger = await takeback.get(id).ledger();
  expect([ledger.status, stock.size]).toEqual(['abandoned', 2]);
  expect(ledger.steps.slice(0, 2)).toEqual(inMemory.steps.slice(0, 2));
  await ops.undo(id, { by: 'Ana', reason: 'tidying' });
  expect([(await takeback.get(id).wait()).status, stock.size]).toEqual(['undone', 0]);
});

test('a live call takes 12 events, with no marker after its activity', async () => {
  const { stock, tools } = shop();
  const { takeback, handle } = await serve({ tools });
  const live = await takeback.open(unique('chat'), { agent: 'bot' });
  const [first, second] = stepsOf(2);
  await live.call(first.tool, first.args);
  const { historyLength } = await handle(live.id).describe();
  await live.call(second.tool, second.args);

  const events = (await handle(live.id).fetchHistory()).events.slice(historyLength);
  const kinds = events.map((event) => Object.keys(event).find((field) => field.endsWith('EventAttributes')));
  expect(kinds.map((kind) => kind.replace('EventAttributes', ''))).toEqual([
    ...['workflowTaskScheduled', 'workflowTaskStarted', 'workflowTaskCompleted'],
    ...['workflowExecutionUpdateAccepted', 'markerRecorded'],
    ...['activityTaskScheduled', 'activityTaskStarted', 'activityTaskCompleted'],
    ...['workflowTaskScheduled', 'workflowTaskStarted', 'workflowTaskCompleted'],
    'workflowExecutionUpdateCompleted',
  ]);
  expect(stock.size).toBe(2);
});

// What the marker before a live call's activity is for.
test('while a live call runs, history has what a worker worked out for it, and other calls go ahead', async () => {
  const { stock, tools } = shop();
  let release;
  const answer = new Promise((resolve) => (release = resolve));
  const slow = {
    ...tools[0],
    name: 'slow',
    input: z.object({ item: z.string(), amount: z.number().default(7) }),
    describe: ({ args }) => `Stock ${args.amount} of ${args.item}`,
    run: (context) => (tools[0].run(context), answer),
  };
  const { takeback, handle } = await serve({ tools: [...tools, slow] });
  const live = await takeback.open(unique('chat'), { agent: 'bot' });
  const unanswered = live.call('slow', { item: 'a' }).catch(() => undefined);
  await expect.poll(() => stock.get('a'), { timeout: 30_000 }).toBe(7);
  expect((await live.call('add', { item: 'b', amount: 1 })).state).toBe('confirmed');

  await handle(live.id).terminate('a test');
  release();
  await unanswered;
  const { steps, remaining } = await live.ledger();
  expect(steps[0]).toMatchObject({ args: { amount: 7 }, call: { summary: 'Stock 7 of a', resources: ['a'] } });
  expect(remaining.map(({ certain }) => certain)).toEqual([false, true]);
});

test("a live saga's remaining effects are in no page, and every way to read its ledger has them", async () => {
  const { stock, tools } = shop();
  const undo = (context) => (tools[0].undo(context), { residue: 'a fee of $5' });
  const { takeback, handle } = await serve({ tools: [{ ...tools[0], undo }] });
  const live = await takeback.open(unique('chat'), { agent: 'bot' });
  await live.call('add', { item: 'a', amount: 1 });
  await live.undo();

  const open = [await live.ledger(), await handle(live.id).query('ledger')];
  const closed = [await live.close(), await takeback.get(live.id).wait(), await handle(live.id).result()];
  for (const { remaining } of [...open, ...closed])
    expect(remaining).toEqual([{ step: 'step-1', tool: 'add', certain: true, reason: 'a fee of $5' }]);
  expect([stock.size, countIn(pagesIn(await handle(live.id).fetchHistory()), '["remaining')]).toEqual([0, 0]);
});

test('the journal repeats no argument, snapshot or result, and after a terminate the ledger has all that callers were told', async () => {
  const { stock, tools } = shop();
  const { takeback, ops, handle } = await serve({ tools });
  const live = await takeback.open(unique('chat'), { agent: 'bot' });
  const call = (item) => live.call('wordy', { item, amount: 1, note: note('ARGS', 2000) });
  const told = [await call('a'), await call('b')];
  const pages = pagesIn(await handle(live.id).fetchHistory());
  expect(['ARGS.', 'BEFORE.', 'RESULT.', 'AFTER.'].map((mark) => countIn(pages, mark))).toEqual([0, 0, 0, 0]);

  // Calls side by side put replies and activities, each with a page, in the same workflow tasks.
  told.push(...(await Promise.all([...'cdefgh'].map(call))));
  const inMemory = await handle(live.id).query('ledger');
  expect(await takeback.get(live.id).ledger()).toEqual(inMemory);
  await handle(live.id).terminate('a test');
  const { steps, status } = await takeback.get(live.id).ledger();
  expect([status, stock.size]).toEqual(['abandoned', 8]);
  for (const reply of told)
    expect({ ...steps.find(({ id }) => id === reply.id), message: reply.message }).toEqual(reply);

  await ops.undo(live.id, { by: 'Ana', reason: 'tidying' });
  expect([(await takeback.get(live.id).wait()).status, stock.size]).toEqual(['undone', 0]);
});

test('a page copies from a check that another worker first declined', async () => {
  const { stock, tools } = shop();
  const send = { ...tools[0], name: 'send', reversibility: 'irreversible', undo: undefined };
  const taskQueue = unique('shared');
  await serve({ taskQueue, tools: [{ ...tools[0], name: 'other' }] });
  const { takeback, handle } = await serve({ taskQueue, tools: [...tools, send] });
  const [first, second] = stepsOf(2);
  // A plan that `takeback` starts goes straight to its own worker. This client names the same tools, and uses the queue.
  const { address, namespace } = inject('temporal');
  const client = await connect({ address, namespace, taskQueue });
  onTestFinished(() => client.disconnect());
  linkOf(client).caller = linkOf(takeback).caller;

  // Temporal chooses the worker, so plans are started until one has gone to the wrong one first.
  for (let declined = false; !declined; stock.clear()) {
    const { id } = await client.start({ steps: [first, { ...second, tool: 'send' }] });
    const ledger = await takeback.get(id).wait();
    expect([ledger.status, stock.size]).toEqual(['awaiting-approval', 1]);
    expect(ledger).toEqual(await handle(id).query('ledger'));
    const { events } = await handle(id).fetchHistory();
    declined = events.some(
      (event) => event.activityTaskScheduledEventAttributes?.activityType.name === 'takeback:check',
    );
  }
});
