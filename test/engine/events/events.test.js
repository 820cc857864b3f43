import { defineTool, z } from 'takeback';
import { expect, test } from 'vitest';
import { all, lines, linkOf, listenTo, outcomes, statusesOf } from '../../support/events.js';
import { inMemory } from '../../support/in-memory.js';
import { openShop } from '../../support/live/shop.js';
import { add, send, write } from '../../support/tree/support.js';

const words = { by: 'Olga Operator', reason: 'PRIVATE suspected fraud' };

test('turns, calls, a plan, a child, an undo and a redo are told in order, to every reader alike', async () => {
  const { live, read, provider } = await openShop();
  const page = listenTo(live);
  await live.turn('Rename it');
  await live.call('write', { name: 'a', text: 'one' });
  await live.turn('Stock up');
  await live.plan({ goal: 'Two things', steps: [add('x'), add('y')] });
  await live.undo({ turn: true });
  await page.sees('undo undone');
  expect(provider.items).toEqual([]);
  await live.redo();
  await (await live.child('helper', { agent: 'researcher' })).call('write', { name: 'b', text: 'rude' });
  await live.close();
  await page.ended;

  expect([read('a'), read('b'), provider.items]).toEqual(['one', null, ['x', 'y']]);
  expect(outcomes(page.seen)).toEqual([
    'turn Rename it',
    'step-1 done',
    'turn Stock up',
    'step-2 done',
    'step-3 done',
    'branch Two things completed',
    'step-3 undone',
    'step-2 undone',
    'branch Two things undone',
    'undo undone',
    'step-4 done',
    'step-5 done',
    'branch Redo: add x and add y completed',
    'redo redone',
    'step-6 failed',
    'branch helper completed',
    'saga completed',
  ]);
  expect(page.seen.findLast(({ step }) => step === 'step-1')).toMatchObject({
    tool: 'write',
    summary: 'Write the a page',
    turn: 'turn-1',
    undoable: true,
  });
  expect(page.seen.findLast(({ step }) => step === 'step-4').redoes).toBe('step-2');
  expect(await all(live.events())).toEqual(page.seen);
  for (const [index, { id }] of page.seen.entries())
    expect(await all(live.events({ after: id }))).toEqual(page.seen.slice(index + 1));
});

test("gates are told with no code, key, name or operator's reason", async () => {
  const { live, ops, takeback, provider } = await openShop();
  const gates = [];
  for (const name of ['yes', 'no', 'late']) gates.push((await live.call('send', { name })).gate);
  await ops.approve(live.id, { gate: gates[0].code, ...words });
  await live.wait('step-1');
  await ops.reject(live.id, { gate: gates[1].code, ...words });
  gates.push((await live.call('careful', { name: 'c', text: 'VALUE' })).gate);
  await live.confirm(gates[3].code);
  await takeback.advance(Date.parse(gates[2].deadline) - Date.parse(gates[2].openedAt) + 1000);
  const ledger = await (await takeback.open(live.id, { agent: 'bot' })).close();
  const events = await all(live.events());

  expect(provider.items).toEqual(['yes']);
  expect(lines(events.filter(({ type }) => type === 'gate'))).toEqual([
    ...['gate step-1 open', 'gate step-2 open', 'gate step-3 open'],
    ...['gate step-1 approved', 'gate step-2 rejected', 'gate step-4 open', 'gate step-4 approved'],
    'gate step-3 expired',
  ]);
  expect(statusesOf(events, 'step-2').slice(-2)).toEqual(['awaiting-approval', 'rejected']);
  expect(statusesOf(events, 'step-4')).toContain('awaiting-confirmation');
  expect(JSON.stringify(ledger)).toContain(words.reason);
  const hidden = [...gates.map(({ code }) => code), ...ledger.steps.map(({ key }) => key), 'PRIVATE', 'Olga', 'VALUE'];
  for (const text of hidden) expect(JSON.stringify(events)).not.toContain(text);
});

test('a secret stays out of summaries and titles', async () => {
  const login = defineTool({
    name: 'login',
    input: z.object({ pin: z.string() }),
    secrets: ['pin'],
    reversibility: 'read',
    run: () => 'ok',
    describe: ({ args }) => `Log in with ${args.pin}`,
  });
  const live = await (await inMemory({ tools: [login] })).takeback.open('chat');
  await live.call('login', { pin: 'hunter2-hunter2' });
  await live.turn('Was it hunter2-hunter2?');
  await live.close();
  const text = JSON.stringify(await all(live.events()));
  expect(text).toMatch(/Log in with .*Was it/);
  expect(text).not.toContain('hunter2');
});

test('an undo that meets a conflict is never told as undone', async () => {
  const { live, put, read, write } = await openShop();
  await write('a', 'ours');
  put('a', 'theirs');
  await live.undo();
  await live.keep('step-1');
  await live.close();
  const events = await all(live.events());
  expect(read('a')).toBe('theirs');
  expect(statusesOf(events, 'step-1').slice(-2)).toEqual(['undo-blocked', 'kept']);
  expect(events.filter(({ type }) => type === 'undo')).toMatchObject([{ status: 'not-undone', undone: 0 }]);
});

test('a call whose answer is lost is unknown, not failed', async () => {
  const pay = defineTool({
    name: 'pay',
    input: z.object({}),
    reversibility: 'compensable',
    idempotency: 'none',
    run: () => Promise.reject(new Error('socket hang up')),
    undo: () => {},
  });
  const live = await (await inMemory({ tools: [pay] })).takeback.open('chat');
  const page = listenTo(live);
  await live.call('pay');
  await page.sees('saga stuck');
  expect(statusesOf(page.seen, 'step-1').slice(-2)).toEqual(['running', 'unknown']);
});

test("a child's events are its own part of the root's, under the same ids, and end with it", async () => {
  const { live, write } = await openShop();
  await live.turn('Outer');
  const child = await live.child('helper');
  await write('outside', 'x');
  await child.turn('Inner');
  await child.plan({ goal: 'Nested', steps: [add('x')] });
  await child.close();
  const own = await all(child.events());
  expect(outcomes(own)).toEqual(['turn Inner', 'step-2 done', 'branch Nested completed', 'branch helper completed']);
  expect(own.findLast(({ step }) => step).turn).toBe('turn-2');
  await live.close();
  const ofRoot = (await all(live.events())).filter(({ branch }) => branch?.startsWith(child.id));
  expect(ofRoot.map(({ id }) => id)).toEqual(own.map(({ id }) => id));
});

test('a plain plan has events too, through its unwind and a termination', async () => {
  const { takeback, read } = await openShop();
  const saga = await takeback.start({ steps: [write('a', 'one'), write('b', 'rude'), add('never')] });
  const events = await all(saga.events());
  const [first, , last] = (await saga.ledger()).steps.map(({ id }) => statusesOf(events, id));
  expect([first.slice(-3), last.at(-1), read('a')]).toEqual([['done', 'undoing', 'undone'], 'skipped', null]);
  expect(lines(events).at(-1)).toBe('saga undone');

  const cut = await takeback.start({ steps: [write('a', 'one'), send('x')] });
  await cut.wait();
  await linkOf(takeback).backend.terminate({ workflowId: cut.id }, 'PRIVATE');
  const told = await all(cut.events());
  expect(lines(told).at(-1)).toBe('saga abandoned');
  expect(JSON.stringify(told)).not.toContain('PRIVATE');
});

test('a saga that closes for being idle stays open to its reader', async () => {
  const { live, takeback, write } = await openShop();
  const page = listenTo(live);
  await write('a', 'one');
  await takeback.advance('8d');
  expect((await live.ledger()).status).toBe('completed');
  await write('b', 'two');
  await page.sees('step-2 done');
  expect(lines(page.seen)).not.toContain('saga completed');
});

test('a close after an idle one ends its readers, and no later call opens it', async () => {
  const { live, takeback, write, read } = await openShop();
  const child = await live.child('helper');
  const [page, childPage] = [listenTo(live), listenTo(child)];
  await write('a', 'one');
  await takeback.advance('8d');
  await child.close();
  await childPage.sees('branch helper completed');
  await takeback.advance('8d');
  expect((await live.close()).status).toBe('completed');
  await page.sees('saga completed');
  await Promise.all([page.ended, childPage.ended]);
  await expect(write('b', 'two')).rejects.toMatchObject({ code: 'refused' });
  expect([read('a'), read('b')]).toEqual(['one', null]);
});

test('a wrong id is refused, and a signal or a disconnect stops the reading', async () => {
  const { live, takeback, write } = await openShop();
  await write('a', 'one');
  for (const after of ['', 'step-1', 7, '99999-1'])
    await expect(all(live.events({ after }))).rejects.toMatchObject({ code: 'usage' });
  for (const id of ['nobody', `${live.id}~~nobody`])
    await expect(all(takeback.get(id).events())).rejects.toMatchObject({ code: 'not-found' });
  await expect(all(live.events({ signal: AbortSignal.timeout(20) }))).rejects.toMatchObject({ name: 'TimeoutError' });
  const reading = all(live.events()).catch((error) => error);
  await takeback.disconnect();
  expect((await reading).message).toMatch(/disconnect/);
});
