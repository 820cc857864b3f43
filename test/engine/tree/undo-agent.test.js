// Taking back one agent's work, where agents share a conversation.
import { expect, test } from 'vitest';
import { by, openShop } from '../../support/live/shop.js';
import { add, send, stepsOf, whenIt, write } from '../../support/tree/support.js';

const scope = (agent) => ({ agent, since: '1h' });
const removed = (provider) => provider.record.filter((line) => line.startsWith('remove'));

/** Runs the preview and then the undo, which must agree. */
async function takeBack(ops, agent) {
  const preview = await ops.previewUndoAgent(scope(agent));
  const report = await ops.undoAgent({ ...scope(agent), ...by });
  const gist = ({ undone, remaining, stopped, gaps }) => ({
    undone: undone.map(({ id, step }) => [id, step]),
    remaining: remaining.map(({ step, why }) => [step, why]),
    stopped,
    gaps,
  });
  expect(gist(report)).toEqual(gist(preview));
  return report;
}

async function sharedConversation() {
  const shop = await openShop();
  const { live } = shop;
  const first = await live.child('first', { agent: 'researcher' });
  const inner = await first.child('notes', { agent: 'scribe' });
  const second = await live.child('second', { agent: 'researcher' });
  const other = await live.child('other', { agent: 'editor' });
  const callers = { a: first, root: live, b: second, c: inner, other, d: first };
  for (const [name, who] of Object.entries(callers)) await who.call('add', { name });
  return { ...shop, inner };
}

test.each(['open', 'closed'])("takes back only a sub-agent's and its descendants' steps: %s", async (state) => {
  const { takeback, live, ops, provider, inner } = await sharedConversation();
  if (state === 'closed') await live.close();
  const report = await takeBack(ops, 'researcher');
  expect(removed(provider)).toEqual(['remove d', 'remove c', 'remove b', 'remove a']);
  expect(report).toMatchObject({ complete: true, outsideWindow: 0, message: 'Undid 4 effects in 1 saga.' });
  expect(report.undone[1]).toMatchObject({ id: live.id, branch: inner.id, agent: 'scribe' });
  expect(await takeBack(ops, 'researcher')).toMatchObject({ undone: [], alreadyUndone: 4, complete: true });
  await whenIt(takeback, live.id, state === 'closed' ? 'completed' : 'running');
});

test("the root's agent takes back the whole tree", async () => {
  const { ops, provider } = await sharedConversation();
  expect((await takeBack(ops, 'bot')).complete).toBe(true);
  expect(removed(provider)).toEqual(['d', 'other', 'c', 'b', 'root', 'a'].map((name) => `remove ${name}`));
});

test("leaves a step that another agent's later step rests on, and that agent's waiting call", async () => {
  const { live, ops, read, write: inRoot, provider } = await openShop();
  const helper = await live.child('helper', { agent: 'researcher' });
  await helper.call('write', { name: 'home', text: 'child' });
  await inRoot('home', 'root');
  await helper.call('write', { name: 'notes', text: 'child' });
  const own = await helper.call('send', { name: 'child' });
  const { gate } = await live.call('send', { name: 'root' });

  const report = await takeBack(ops, 'researcher');
  expect(report.remaining).toMatchObject([{ step: 'step-1', why: 'held', reason: expect.stringContaining('step-2') }]);
  expect(report.stopped).toEqual([{ id: live.id, step: own.id }]);
  expect([read('home'), read('notes'), provider.record]).toEqual(['root', null, []]);
  expect((await live.ledger()).gates.map(({ code }) => code)).toEqual([gate.code]);
});

test.each(['bot', 'researcher'])('stops a waiting plan of %s, and undoes its steps in turn', async (agent) => {
  const { takeback, live, ops, read, provider } = await openShop();
  const who = agent === 'bot' ? live : await live.child('helper', { agent });
  const plan = await who.plan([
    write('home', 'one'),
    send('first'),
    write('home', 'three'),
    send('last'),
    add('never'),
  ]);
  await takeback.advance('1s');
  await (await takeback.start({ id: 'between', steps: [write('home', 'two')] }, { agent })).wait();
  await takeback.advance('1s');
  await ops.approve(plan.id, { gate: plan.gates[0].code, ...by });
  await whenIt(takeback, plan.id, 'awaiting-approval');
  expect(read('home')).toBe('three');

  const report = await takeBack(ops, agent);
  expect(report.undone.map(({ id }) => id)).toEqual([live.id, 'between', live.id]);
  expect(report).toMatchObject({ stopped: [{ id: plan.id }], remaining: [{ why: 'irreversible' }], gaps: [] });
  expect([read('home'), provider.record]).toEqual([null, ['add first']]);
  expect(await takeback.get(plan.id).ledger()).toMatchObject({ status: 'partly-undone', gates: [] });
});

test('goes by the order of effects in a closed conversation whose plan waited', async () => {
  const { takeback, live, ops, read, write: inRoot } = await openShop();
  const plan = await live.plan([send('first'), write('home', 'three')]);
  await inRoot('home', 'one');
  await takeback.advance('1s');
  await (await takeback.start({ id: 'between', steps: [write('home', 'two')] }, { agent: 'bot' })).wait();
  await takeback.advance('1s');
  await ops.approve(plan.id, { gate: plan.gates[0].code, ...by });
  await whenIt(takeback, plan.id, 'completed');
  await live.close();
  expect((await takeBack(ops, 'bot')).undone.map(({ id }) => id)).toEqual([live.id, 'between', live.id]);
  expect(read('home')).toBe(null);
});

test("takes back a sub-agent's step that the root has redone", async () => {
  const { live, ops, read } = await openShop();
  const helper = await live.child('helper', { agent: 'researcher' });
  await helper.call('write', { name: 'home', text: 'child' });
  await live.undo();
  await live.redo();
  expect(stepsOf((await takeBack(ops, 'researcher')).undone)).toEqual(['step-2']);
  expect(read('home')).toBe(null);
});

test('finds a sub-agent whose steps are archived, and suggests its name', async () => {
  const { takeback, live, ops, read } = await openShop();
  const helper = await live.child('helper', { agent: 'researcher' });
  await helper.call('write', { name: 'home', text: 'child' });
  await helper.close();
  for (let count = 0; count < 110; count++) await live.plan([write('other', String(count))]);
  await live.close();
  await takeback.open(live.id, { agent: 'bot' });

  expect((await takeback.list({ agent: 'researcher' })).map(({ id }) => id)).toEqual([live.id]);
  expect((await ops.previewUndoAgent(scope('reseacher'))).gaps[0]).toContain('Did you mean "researcher"');
  expect((await takeBack(ops, 'researcher')).complete).toBe(true);
  expect([read('home'), read('other')]).toEqual([null, '109']);
}, 60_000);
