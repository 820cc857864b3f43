import { defineTool, TakebackError, z } from 'takeback';
import { agentSession } from 'takeback/agents';
import { expect, onTestFinished, test } from 'vitest';
import { undoResult } from '../../../client/agents/undo-results.ts';
import { unique, until } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { inMemory } from '../../support/in-memory.js';

async function setUp(options, moreTools = () => []) {
  // It has no keys, so anything that is sent twice shows in its record.
  const provider = await startProvider({ keys: false });
  const tool = (name, contract) => provider.tool(name, { idempotency: 'none', ...contract });
  const config = {
    tools: [
      tool('crm.add', { description: 'Add a record.', undoWindow: '2h' }),
      tool('crm.wipe', { confirm: true }),
      tool('mail.send', { reversibility: 'irreversible', alternative: 'crm.add' }),
      ...moreTools(tool),
    ],
  };
  const served = await inMemory(config);
  const live = await served.takeback.open(unique('chat'), { agent: 'bot' });
  const attach = () => {
    const session = agentSession(live, config, options);
    onTestFinished(() => session.stop());
    return session;
  };
  return { ...served, provider, live, attach, agent: attach() };
}

test('the model is told each tier, window and alternative, and gets no way to decide a gate', async () => {
  const { agent } = await setUp();
  expect(agent.tools.map(({ name }) => name)).toEqual([
    ...['crm_add', 'crm_wipe', 'mail_send'],
    ...['undo_last_action', 'undo_action', 'undo_last_turn', 'redo_action', 'keep_action'],
    ...['list_actions', 'action_status', 'run_plan'],
  ]);
  expect(agent.tools[0].description).toBe('Add a record.\n\nTier 1 (compensable): it can be undone for 2 hours.');
  expect(agent.tools[2].description).toMatch(/Tier 2.*cannot be undone.*approve.*alternative is crm_add/);
});

test('a union reaches the model as one object, and is still checked as a union', async () => {
  const input = z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('person'), name: z.string() }),
    z.object({ kind: z.literal('firm'), name: z.string(), vat: z.string() }),
  ]);
  const { agent, provider } = await setUp({}, (tool) => [tool('crm.party', { input })]);
  expect(agent.tools.find(({ name }) => name === 'crm_party').inputSchema).toEqual({
    type: 'object',
    properties: {
      kind: { anyOf: ['person', 'firm'].map((kind) => ({ type: 'string', const: kind })) },
      name: { type: 'string' },
      vat: { type: 'string' },
    },
    required: ['kind', 'name'],
  });
  await agent.call('crm_party', { kind: 'firm', name: 'a' });
  await agent.call('crm_party', { kind: 'person', name: 'b' });
  expect(provider.record).toEqual(['add b']);
});

test('a rerun with the same call id gives the stored result; a repeat under a new id is flagged to the model and the approver', async () => {
  const { agent, provider, live, ops } = await setUp();
  const first = await agent.call('crm_add', '{"name":"a"}', { callId: 'c1' });
  expect(first).toMatchObject({ status: 'done', action: 'step-1', result: { name: 'a' } });
  expect(await agent.call('crm_add', '{"name":"a"}', { callId: 'c1' })).toEqual(first);
  expect(provider.record).toEqual(['add a']);

  const { action } = await agent.call('mail_send', { name: 'm' });
  await ops.approve(live.id, { gate: (await live.step(action)).gate.code, by: 'Ana' });
  await live.wait(action);
  const repeat = await agent.call('mail_send', { name: 'm' });
  expect(repeat.message).toContain(`a repeat of ${action}`);
  expect((await live.step(repeat.action)).gate.why).toContain(`repeats ${action}`);
  expect(provider.record).toEqual(['add a', 'add m']);
});

test('a gated call answers at once, without its code, and its outcome comes with a later result', async () => {
  const told = [];
  const { agent, live, ops } = await setUp({ onUpdate: (update) => told.push(update) });
  const pending = await agent.call('mail_send', { name: 'm' });
  const { gate } = await live.step(pending.action);
  expect(pending).toMatchObject({ status: 'awaiting-approval', next: expect.stringContaining('Do not call it again') });
  const listed = await agent.call('list_actions', {});
  expect(listed.actions).toMatchObject([{ step: pending.action, status: 'awaiting-approval' }]);
  expect(JSON.stringify([pending, listed])).not.toContain(gate.code);

  await ops.approve(live.id, { gate: gate.code, by: 'Ana' });
  await until(() => told.length > 0);
  expect((await agent.call('list_actions')).updates).toMatchObject([
    { action: pending.action, status: 'done', result: { name: 'm' } },
  ]);
  expect((await agent.call('list_actions')).updates).toBeUndefined();
});

test('a refusal, an unknown outcome and a slip of the model are results that invite no retry', async () => {
  const { agent, provider, takeback } = await setUp();
  provider.fail('add a', 402);
  provider.fail('add b', 'lose');
  const other = await takeback.start(plan('crm.add:x'));
  await other.wait();
  const results = [
    await agent.call('crm_add', { name: 'a' }),
    await agent.call('crm_add', { name: 'b' }),
    await agent.call('approve', {}),
    await agent.call('crm_add', '{"name":'),
    await agent.call('undo_action', {}),
    await agent.call('action_status', { id: other.id }),
  ];
  expect(results.map(({ status }) => status)).toEqual([
    'stopped',
    'unknown',
    'stopped',
    'stopped',
    'stopped',
    'needs-attention',
  ]);
  for (const { next } of results) expect(next).toMatch(/^Do not/);
  expect((await agent.call('undo_action', { id: other.id })).status).toBe('not-undone');
  expect(provider.items).toEqual(['x', 'b']);
});

test('the host confirms for the end user, in a call and in a plan', async () => {
  const { agent, provider } = await setUp();
  expect([
    await agent.needsConfirmation('crm_wipe', { name: 'a' }),
    await agent.needsConfirmation('crm_add', { name: 'a' }),
  ]).toEqual([true, false]);
  expect((await agent.call('crm_wipe', { name: 'a' })).status).toBe('awaiting-confirmation');
  expect((await agent.call('crm_wipe', { name: 'b' }, { confirm: () => false })).status).toBe('stopped');
  expect((await agent.call('crm_wipe', { name: 'c' }, { confirm: ({ summary }) => summary === 'Add c' })).status).toBe(
    'done',
  );
  expect((await agent.call('run_plan', plan('crm_wipe:d'), { confirm: () => true })).status).toBe('done');
  expect(provider.record).toEqual(['add c', 'add d']);
});

test('"undo that" takes a plan as one action, once, also in a new session', async () => {
  const { agent, attach, provider } = await setUp();
  await agent.call('crm_add', { name: 'a' });
  expect(await agent.call('run_plan', plan('crm_add:b', 'crm_add:c'))).toMatchObject({
    status: 'done',
    result: { b: { name: 'b' } },
  });
  expect((await agent.call('run_plan', plan('crm_ad:x'))).message).toContain('did you mean');
  await agent.call('crm_add', { name: 'd' });

  const later = attach();
  await until(async () => (await later.call('list_actions')).actions.length === 3);
  for (const callId of ['u1', 'u1', 'u2', 'u2', 'u1'])
    expect((await later.call('undo_last_action', {}, { callId })).status).toBe('undone');
  expect(provider.record.slice(4)).toEqual(['remove d', 'remove c', 'remove b']);
  expect((await later.call('undo_action', { description: 'add' })).status).toBe('undone');
  expect(provider.items).toEqual([]);
});

test("a plan past its point of no return is not the model's to undo", async () => {
  const { agent, provider, takeback, ops } = await setUp();
  const { action, status } = await agent.call('run_plan', plan('crm_add:a', 'mail_send:m'));
  expect(status).toBe('awaiting-approval');
  await ops.approve(action, { gate: (await takeback.get(action).ledger()).gates[0].code, by: 'Ana' });
  await takeback.get(action).wait();
  expect(await agent.call('undo_action', { id: action })).toMatchObject({
    status: 'not-undone',
    kept: [{ tool: 'mail.send' }, { reason: expect.stringContaining('an operator must decide') }],
  });
  expect(provider.items).toEqual(['a', 'm']);
});

test('"undo that" drops the call or plan that waits, and leaves the action before it', async () => {
  const { agent, provider, live, takeback } = await setUp();
  await agent.call('run_plan', plan('crm_add:a'));
  const call = await agent.call('mail_send', { name: 'm' });
  await agent.call('undo_last_action', {});
  expect([(await live.step(call.action)).state, provider.record]).toEqual(['skipped', ['add a']]);

  const waiting = await agent.call('run_plan', plan('mail_send:n'));
  for (const callId of ['u1', 'u1']) await agent.call('undo_last_action', {}, { callId });
  expect([(await takeback.get(waiting.action).ledger()).status, provider.record]).toEqual(['undone', ['add a']]);
});

test('only true confirms, and a plan that has started is never said to have run nothing', async () => {
  const { agent, provider } = await setUp();
  const confirm = () => 'no';
  expect((await agent.call('crm_wipe', { name: 'a' }, { confirm })).status).toBe('awaiting-confirmation');
  expect((await agent.call('run_plan', plan('crm_wipe:b'), { confirm })).status).toBe('awaiting-confirmation');
  const fail = () => Promise.reject(new TakebackError('not-found', 'no such user'));
  expect((await agent.call('run_plan', plan('crm_add:c', 'crm_wipe:d'), { confirm: fail })).status).toBe('unknown');
  expect(provider.record).toEqual(['add c']);
});

test('no status claims more than happened: a late "done", an empty undo, a skipped step, a stopped saga', async () => {
  const told = [];
  const look = defineTool({ name: 'crm.look', reversibility: 'read', run: () => 1 });
  const { agent, provider, live, takeback, ops } = await setUp({ onUpdate: (update) => told.push(update) }, () => [
    look,
  ]);
  const late = await agent.call('crm_wipe', { name: 'a' });
  await live.confirm((await live.step(late.action)).gate.code);
  await until(() => told.length > 0);
  const undone = await agent.call('undo_last_action', {});
  expect([undone.status, undone.updates, provider.items]).toEqual(['undone', undefined, []]);

  const read = await agent.call('run_plan', { steps: [{ tool: 'crm_look' }] });
  expect((await agent.call('undo_action', { id: read.action })).status).toBe('not-undone');
  const message = 'The saga was stopped before this undo began.';
  expect(undoResult({ undone: [], kept: [], candidates: [], message }).status).toBe('not-undone');

  provider.fail('add b', 400);
  const { action } = await agent.call('run_plan', plan('mail_send:m', 'crm_add:b'));
  await ops.approve(action, { gate: (await takeback.get(action).ledger()).gates[0].code, by: 'Ana' });
  await until(async () => (await takeback.get(action).ledger()).stuck);
  await ops.resolve(action, { as: 'skipped', by: 'Ana', reason: 'not needed' });
  await takeback.get(action).wait({ until: 'end' });
  expect(await agent.call('action_status', { id: action })).toMatchObject({
    status: 'needs-attention',
    message: expect.stringContaining('skipped b'),
  });

  const gated = await agent.call('mail_send', { name: 'n' });
  await takeback.get(live.id).cancel();
  // The plan's mail is the conversation's own point of no return.
  await until(async () => (await live.ledger()).stuck);
  expect((await agent.call('action_status', { id: gated.action })).status).toBe('stopped');
  expect(provider.items).toEqual(['m']);
});

test('the model hears that an approved call got stuck, and then how it ended', async () => {
  const told = [];
  const { agent, live, ops, provider } = await setUp({ onUpdate: (update) => told.push(update) });
  provider.fail('add m', 500);
  const { action } = await agent.call('mail_send', { name: 'm' });
  await ops.approve(live.id, { gate: (await live.step(action)).gate.code, by: 'Ana' });
  await until(() => told.length === 1);
  await ops.resolve(live.id, { as: 'not-happened', by: 'Ana', reason: 'checked' });
  await until(() => told.length === 2);
  expect(told).toMatchObject([
    { action, status: 'unknown', error: 'HTTP 500' },
    { action, status: 'stopped' },
  ]);
  expect(agent.takeUpdates()).toEqual([told[1]]);
  expect(provider.items).toEqual([]);
});

test('the model hears when an undo that waited for an operator is done', async () => {
  const told = [];
  const { agent, live, ops, provider } = await setUp({ onUpdate: (update) => told.push(update) });
  provider.fail('remove a', 403);
  await agent.call('crm_add', { name: 'a' });
  expect((await agent.call('undo_last_action')).status).toBe('not-undone');
  await ops.retry(live.id, { by: 'Ana' });
  await until(() => told.length === 1);
  expect(told).toMatchObject([{ status: 'undone', undone: [{ step: 'step-1' }] }]);
  expect(provider.items).toEqual([]);
});
