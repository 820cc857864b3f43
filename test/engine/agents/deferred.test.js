// What a model, a front end and an operator are told while a provider's answer is to come.
import { agentSession } from 'takeback/agents';
import { expect, onTestFinished, test } from 'vitest';
import { openBank } from '../../support/bank.js';
import { all, listenTo, statusesOf } from '../../support/events.js';
import { until } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';

const step = (tool, name) => ({ tool, args: { name } });
const TIME = expect.stringMatching(/^\d{4}-.*Z$/);

async function setUp() {
  const bank = openBank();
  const { takeback, ops } = await inMemory(bank.config);
  const live = await takeback.open('chat', { agent: 'bot' });
  const updates = [];
  const agent = agentSession(live, bank.config, { onUpdate: (update) => updates.push(update) });
  onTestFinished(() => agent.stop());
  const settle = () => takeback.complete(bank.settle(), { result: { id: 7 } });
  const refuse = () => takeback.complete(bank.refuse(), { refused: 'account closed' });
  const told = (status) => until(() => updates.find((update) => update.status === status));
  const state = (id, wanted) => until(async () => (await live.step(id)).state === wanted);
  const submitted = () => until(() => bank.jobs.length > 0);
  return { bank, takeback, ops, live, agent, updates, settle, refuse, told, state, submitted };
}

test('a model is told that its call was submitted, and later that it is done', async () => {
  const { bank, agent, live, settle, told } = await setUp();
  const events = listenTo(live);
  const reply = await agent.call('pay', { name: 'ana' });
  expect(reply).toMatchObject({ status: 'submitted', action: 'step-1', waitsUntil: TIME });
  expect(reply.message).toBe(
    `Submitted, and not done yet: the step to pay ana waits for the provider's answer until ${reply.waitsUntil}.`,
  );
  expect(await agent.call('action_status', { id: 'step-1' })).toEqual(reply);
  expect((await agent.call('list_actions', {})).actions).toMatchObject([{ step: 'step-1', status: 'submitted' }]);
  await events.sees('step-1 deferred');
  expect(events.seen.at(-1).waitsUntil).toBe(reply.waitsUntil);
  const [{ token }] = bank.jobs;

  await settle();
  expect(await told('done')).toMatchObject({ action: 'step-1', result: { id: 7 } });
  expect((await agent.call('note', { name: 'x' })).updates).toMatchObject([{ status: 'done' }]);
  await events.sees('step-1 done');
  expect(statusesOf(events.seen, 'step-1').slice(-2)).toEqual(['deferred', 'done']);
  expect(statusesOf(events.seen, 'step-1')).not.toContain('unknown');
  expect(JSON.stringify([reply, events.seen])).not.toContain(token);
  expect([bank.sent, bank.paid]).toEqual([['pay ana'], ['ana']]);
});

test('a refusal and a missed deadline each reach the model', async () => {
  const { agent, takeback, refuse, told, bank } = await setUp();
  await agent.call('pay', { name: 'ana' });
  await agent.call('pay', { name: 'bo' });
  await refuse();
  expect(await told('stopped')).toMatchObject({ action: 'step-1', message: expect.stringContaining('account closed') });
  await takeback.advance('3h');
  expect(await told('unknown')).toMatchObject({ action: 'step-2' });
  expect((await agent.call('action_status', { id: 'step-2' })).waitsUntil).toBeUndefined();
  expect(bank.sent).toEqual(['pay ana', 'pay bo']);
});

test('a call behind a deferred one is answered at once and runs after it, and other calls go ahead', async () => {
  const { agent, bank, settle, state } = await setUp();
  const { waitsUntil } = await agent.call('pay', { name: 'ana' });
  const behind = await agent.call('note', { name: 'ana' });
  expect(behind).toMatchObject({ status: 'in-progress', waitsUntil });
  expect(behind.message).toContain("waits behind step-1, which waits for the provider's answer");
  expect((await agent.call('note', { name: 'bo' })).status).toBe('done');
  expect((await agent.call('undo_action', { id: 'step-3' })).status).toBe('undone');
  expect(bank.notes).toEqual([]);
  await settle();
  await state('step-2', 'confirmed');
  expect(bank.notes).toEqual(['ana']);
});

test('"undo that" on a deferred call waits for its answer, and then for the answer to its undo', async () => {
  const { agent, bank, live, settle, told, updates, submitted } = await setUp();
  const events = listenTo(live);
  await agent.call('pay', { name: 'ana' });
  expect((await live.undo({ dryRun: true })).message).toContain('It would have to wait');
  const reply = await agent.call('undo_last_action', {});
  expect(reply).toMatchObject({ status: 'submitted', waitsUntil: TIME, kept: [{ step: 'step-1', certain: false }] });
  expect(reply.message).toMatch(/^Not undone yet: .*its undo follows if it went through/);
  expect((await agent.call('note', { name: 'bo' })).status).toBe('done');
  expect(bank.sent).toEqual(['pay ana']);

  await settle();
  await submitted();
  await events.sees('step-1 undo-deferred');
  expect(await agent.call('action_status', { id: 'step-1' })).toMatchObject({
    status: 'submitted',
    message: expect.stringContaining('Not undone yet: the undo of the step to pay ana was submitted'),
  });
  expect((await agent.call('note', { name: 'ana' })).status).toBe('in-progress');
  expect(updates.map(({ status }) => status)).not.toContain('undone');
  await settle();
  await told('undone');
  expect([bank.sent, bank.paid]).toEqual([['pay ana', 'recall ana'], []]);
});

test('an undo that waited for a call which was then refused sends nothing', async () => {
  const { live, bank, refuse, state } = await setUp();
  await live.call('note', { name: 'ana' });
  await live.call('pay', { name: 'ana' });
  const undo = () => live.undo({ all: true, callId: 'u' });
  expect(await undo()).toMatchObject({ undone: [], waitsUntil: TIME });
  expect(bank.notes).toEqual(['ana']);
  await refuse();
  await state('step-1', 'undone');
  const reply = await undo();
  expect(reply).toMatchObject({ undone: [{ step: 'step-1' }], dropped: ['step-2'], kept: [] });
  expect(reply.waitsUntil).toBeUndefined();
  expect([bank.sent, bank.notes]).toEqual([['pay ana'], []]);
});

test('an undo whose call misses its deadline needs a person, and goes on after a late answer', async () => {
  const { agent, takeback, bank, updates, settle, told, submitted } = await setUp();
  await agent.call('pay', { name: 'ana' });
  await agent.call('undo_last_action', {});
  await takeback.advance('3h');
  await until(() => updates.some(({ status, kept }) => status === 'unknown' && kept));
  expect(bank.sent).toEqual(['pay ana']);
  await settle();
  await submitted();
  await settle();
  await told('undone');
  expect(bank.paid).toEqual([]);
});

test('a plan is answered at its deferred step, and a close lets it finish', async () => {
  const { agent, live, bank, settle, told } = await setUp();
  const reply = await agent.call('run_plan', { steps: [step('pay', 'ana'), step('note', 'bo')] });
  expect(reply).toMatchObject({ status: 'submitted', waitsUntil: TIME });
  const closing = live.close();
  await settle();
  expect((await closing).status).toBe('completed');
  await told('done');
  expect([bank.paid, bank.notes]).toEqual([['ana'], ['bo']]);
});

test('the undo of a plan that waits drops its later steps, and takes back the others after the answer', async () => {
  const { agent, bank, settle, told, submitted } = await setUp();
  await agent.call('run_plan', { steps: [step('note', 'a'), step('pay', 'ana'), step('note', 'b')] });
  expect((await agent.call('undo_last_action', {})).status).toBe('submitted');
  expect(bank.notes).toEqual(['a']);
  await settle();
  await submitted();
  await settle();
  await told('undone');
  expect([bank.paid, bank.notes]).toEqual([[], []]);
});

test('a redo that is deferred is answered at once', async () => {
  const { agent, bank, settle, state } = await setUp();
  await agent.call('pay', { name: 'ana' });
  await settle();
  await state('step-1', 'confirmed');
  expect((await agent.call('undo_last_action', {})).message).toContain('its undo was submitted');
  await settle();
  await state('step-1', 'undone');
  expect(await agent.call('redo_action', {})).toMatchObject({ status: 'submitted', action: 'step-2' });
  expect(bank.sent).toEqual(['pay ana', 'recall ana', 'pay ana']);
});

test.each(['conversation', 'plan'])('undo-agent, lists and the audit say what waits: %s', async (kind) => {
  const { takeback, ops, live, bank, settle, submitted } = await setUp();
  const steps = [step('note', 'ana'), step('pay', 'ana')];
  if (kind === 'plan') await takeback.start({ id: 'order', steps }, { agent: 'bot' });
  else for (const { tool, args } of steps) await live.call(tool, args);
  await submitted();
  await takeback.advance('1m');
  const [{ deferred }] = (await takeback.search({ id: kind === 'plan' ? 'order' : 'chat' })).sagas;
  expect(deferred).toMatchObject({ tool: 'pay', on: 'call', count: 1 });
  const records = await all(ops.audit());
  const call = records.find(({ type, tool }) => type === 'call' && tool === 'pay');
  expect(call).toMatchObject({ state: 'submitted', remains: [{ certain: false }] });
  expect(call.endedAt).toBeUndefined();
  expect(call.reverse.how).toContain(deferred.until);
  expect(JSON.stringify(records)).not.toContain(bank.jobs[0].token);

  const scope = { agent: 'bot', since: '1h', by: 'Ana' };
  for (const report of [await ops.previewUndoAgent(scope), await ops.undoAgent(scope)]) {
    expect(report).toMatchObject({ undone: [], complete: false });
    expect(report.remaining).toMatchObject([
      { tool: 'pay', why: 'deferred', certain: false, reason: expect.stringContaining('its undo follows') },
      { tool: 'note', why: 'held' },
    ]);
  }
  await settle();
  await submitted();
  await takeback.advance('1m');
  expect((await ops.undoAgent(scope)).remaining[0].reason).toContain('its undo was submitted');
  await settle();
  await until(() => bank.notes.length === 0);
  expect(await ops.undoAgent(scope)).toMatchObject({ complete: true });
  expect([bank.sent, bank.paid]).toEqual([['pay ana', 'recall ana'], []]);
});

test('an undo that is sent again after a cancel is still answered at once', async () => {
  const { live, ops, bank, settle, submitted, state } = await setUp();
  await live.call('pay', { name: 'ana' });
  await live.undo({ callId: 'u' });
  await ops.cancel('chat', { by: 'Ana' });
  expect(await live.undo({ callId: 'u' })).toMatchObject({ undone: [], waitsUntil: TIME });
  await settle();
  await submitted();
  await settle();
  await state('step-1', 'undone');
  expect([bank.sent, bank.paid]).toEqual([['pay ana', 'recall ana'], []]);
});
