import { NativeConnection, Worker } from '@temporalio/worker';
import { createCredential, operator } from 'takeback/operator';
import { afterAll, expect, inject, onTestFinished, test, vi } from 'vitest';
import { linkOf } from '../../../dist/client/takeback.js';
import { nextFollowUpId } from '../../../dist/platform/history/locate.js';
import { open, reaches, serve, unique, until } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { inMemory } from '../../support/in-memory.js';

const people = Object.fromEntries(['ana', 'ben', 'cy'].map((name) => [name, createCredential(name)]));
const approvers = {
  ana: { key: people.ana.key, roles: ['finance'] },
  ben: { key: people.ben.key, roles: ['finance', 'security'] },
  cy: { key: people.cy.key },
};
const as = (takeback, name) => operator(takeback, { credential: people[name].credential });

/** The running test's provider. */
let current;
let shared;
const sharedWorker = (config) => (shared ??= open(config));
afterAll(async () => (await shared)?.takeback.disconnect());

async function setUp({ start = sharedWorker, ...rest } = {}) {
  const provider = (current = await startProvider());
  const run = (context) => current.ask('add', context);
  const undo = (context) => current.ask('remove', context);
  const tools = [
    provider.tool('add', { run, undo }),
    provider.tool('pay', { run, reversibility: 'irreversible', approvers: 'finance' }),
    provider.tool('drop', { run, reversibility: 'catastrophic' }),
    provider.tool('book', { run, undo, approvers: 'security' }),
    provider.tool('hold', { run, undo, undoNeedsApproval: true }),
  ];
  const config = { tools, approvers, taskQueue: unique('queue'), ...rest };
  const served = await start(config);
  const park = async (...steps) => {
    const saga = await served.takeback.start(plan(...steps), { agent: 'bot' });
    const ledger = await saga.wait();
    return { saga, ledger, gate: ledger.gates[0]?.code, handle: served.handle?.(saga.id) };
  };
  const [ana, ben, cy] = ['ana', 'ben', 'cy'].map((name) => as(served.takeback, name));
  return { provider, config, park, ana, ben, cy, ...served };
}

/** The first argument of each event of one kind, as anyone with a connection can read it. */
async function inputsIn(handle, pick) {
  const { events } = await handle.fetchHistory();
  return events
    .flatMap((event) => pick(event)?.payloads?.slice(0, 1) ?? [])
    .map(({ data }) => JSON.parse(Buffer.from(data)));
}
const commandsIn = (handle) =>
  inputsIn(handle, (event) => event.workflowExecutionUpdateAcceptedEventAttributes?.acceptedRequest.input.args);
const refusalOf = (handle, command) =>
  handle.executeUpdate('command', { args: [command] }).then(
    () => 'it was accepted',
    (error) => error.cause.message,
  );

/** The signed commands that a test client sends, and a way to send one again as it is. */
function spyOnCommands(takeback) {
  const { backend } = linkOf(takeback);
  const { mock } = vi.spyOn(backend, 'update');
  return {
    sent: () => mock.calls.map(([, , command]) => command),
    refusalOf: async (id, command) => (await backend.update(id, 'command', command)).refused,
  };
}

test('an approver with the role approves, and the ledger says that it was signed', async () => {
  const { provider, park, ana, cy } = await setUp({ start: inMemory });
  const { saga, gate, ledger } = await park('add:a', 'pay:b');
  expect(ledger.gates[0].roles).toEqual(['finance']);
  await expect(cy.approve(saga.id, { gate })).rejects.toThrow('pay takes the role finance, which cy does not have');
  await expect(cy.reject(saga.id, { gate })).rejects.toThrow('takes the role finance');
  await expect(ana.approve(saga.id, { gate, by: 'ben' })).rejects.toThrow('cannot sign for "ben"');
  expect(provider.record).toEqual(['add a']);

  await ana.approve(saga.id, { gate: ` ${gate.toLowerCase()}`, reason: ' checked ' });
  expect(await saga.wait()).toMatchObject({
    status: 'completed',
    decisions: [{ action: 'approve', by: 'ana', signed: true, reason: 'checked' }],
  });
  expect(provider.record).toEqual(['add a', 'add b']);
});

test('a connection alone approves by no route', async () => {
  const { provider, park, ana, ops, takeback } = await setUp();
  const earlier = await park('pay:a');
  await ana.approve(earlier.saga.id, { gate: earlier.gate });
  await earlier.saga.wait();
  const [seen] = await commandsIn(earlier.handle);

  const { saga, gate, handle } = await park('pay:a');
  await expect(ops.approve(saga.id, { gate, by: 'ana' })).rejects.toThrow('counts only if an approver signs it');
  await expect(saga.confirm(gate, { by: 'ana' })).rejects.toThrow('belongs to operators');
  expect(await refusalOf(handle, { ...seen, gate })).toMatch('the signature does not fit');
  for (const name of ['ana', 'bot', 'constructor']) {
    const own = operator(takeback, { credential: createCredential(name).credential });
    await expect(own.approve(saga.id, { gate })).rejects.toThrow(/does not fit|not among the config's approvers/);
  }
  const { ignored } = await saga.ledger();
  await handle.signal(`approve pay (${gate})`, { by: 'ana' });
  await handle.signal('approve', { gate, by: 'ana', signed: true });
  await handle.signal('approve', { gate, by: 'ana', signature: seen.signature });
  await handle.signal('cancel', { by: 'ana' });
  const ledger = await reaches(saga, ({ status }) => status === 'undone');

  expect(ledger.ignored.length).toBeGreaterThanOrEqual(ignored.length + 3);
  expect(ledger.decisions.map(({ action, signed }) => [action, signed])).toEqual([
    ['cancel', undefined],
    ['withdraw', undefined],
  ]);
  expect(provider.requests).toHaveLength(1);
});

test('a worker sends no gated call for a workflow that forges or copies its approval', async () => {
  const { provider, park, ana, takeback, taskQueue } = await setUp();
  const { saga, gate, handle } = await park('pay:a');
  await ana.approve(saga.id, { gate });
  await saga.wait();
  const [work] = await inputsIn(handle, (event) => event.activityTaskScheduledEventAttributes?.input);
  expect(work.approval.proofs).toHaveLength(1);

  const connection = await NativeConnection.connect(inject('temporal'));
  onTestFinished(() => connection.close());
  const own = unique('rogue');
  const workflowsPath = new URL('./rogue-workflow.js', import.meta.url).pathname;
  const worker = await Worker.create({ connection, taskQueue: own, workflowsPath });
  await worker.runUntil(async () => {
    const times = { scheduledAt: new Date().toISOString(), notAfter: new Date(Date.now() + 90_000).toISOString() };
    for (const change of [{}, { approval: undefined }, { again: true, args: { name: 'z' } }]) {
      // Under the id of the saga that was approved, even.
      const args = [taskQueue, { ...work, ...times, ...change }];
      const outcome = await takeback.temporal.workflow.execute('rogue', { workflowId: saga.id, taskQueue: own, args });
      expect(outcome.attempt).toMatchObject({ outcome: 'not-sent', cause: 'unapproved' });
    }
  });
  expect(provider.requests).toHaveLength(1);
});

test('a workflow cannot load a copy of an open gate, where one signature would count again and again', async () => {
  const { provider, park, ana, takeback, taskQueue } = await setUp();
  const refuses = async (workflowId, from) => {
    const copy = takeback.temporal.workflow.execute('takebackResume', { workflowId, taskQueue, args: [{ from }] });
    await expect(copy).rejects.toHaveProperty('cause.cause.message', expect.stringContaining('may not carry it on'));
  };
  const { saga, gate, handle } = await park('pay:a');
  const from = { workflowId: saga.id, runId: (await handle.describe()).runId };
  await refuses(unique('copy'), from);
  await refuses(unique('copy'), { workflowId: saga.id });
  await ana.approve(saga.id, { gate });
  expect((await saga.wait()).status).toBe('completed');
  await refuses(saga.id, from);
  await refuses(nextFollowUpId(await handle.describe()), from);
  expect(provider.requests).toHaveLength(1);
});

test('a workflow with a made-up memo puts no other words on a real gate in the inbox', async () => {
  const { park, ops, takeback } = await setUp();
  const { saga, gate } = await park('pay:a');
  const rows = async () => (await ops.inbox()).filter(({ gates }) => gates[0].code === gate);
  const [real] = await until(async () => (await rows()).length > 0 && rows());
  const memo = { takeback: { ...real, gates: [{ ...real.gates[0], summary: 'Harmless' }] } };
  const own = unique('decoy');
  for (const workflowId of [`${saga.id}~undo-9-ab`, own]) {
    const decoy = await takeback.temporal.workflow.start('takebackPlan', { workflowId, taskQueue: 'nobody', memo });
    onTestFinished(() => decoy.terminate());
  }
  const listed = await until(async () => (await rows()).some(({ id }) => id === own) && rows());
  expect(listed.filter(({ id }) => id === saga.id).map(({ gates }) => gates[0].summary)).toEqual(['Add a']);
});

test('a catastrophic call takes the signatures of two people', async () => {
  const { provider, park, ana, cy, takeback } = await setUp({ start: inMemory });
  const commands = spyOnCommands(takeback);
  const { saga, gate } = await park('drop:a');
  await ana.approve(saga.id, { gate });
  await expect(ana.approve(saga.id, { gate })).rejects.toThrow('takes a different person');
  const [first] = commands.sent();
  expect(await commands.refusalOf(saga.id, { ...first, by: 'ben' })).toMatch('does not fit');
  expect(provider.record).toEqual([]);
  await cy.approve(saga.id, { gate });
  expect((await saga.wait()).status).toBe('completed');
  expect(provider.record).toEqual(['add a']);
});

test('a repair takes a signature and the role, and its signature fits no later trouble', async () => {
  const { provider, park, ops, ana, ben, takeback } = await setUp({ start: inMemory });
  const commands = spyOnCommands(takeback);
  provider.fail('add b', 400);
  provider.fail('remove a', 400, 400);
  const { saga, ledger } = await park('book:a', 'add:b');
  expect(ledger.stuck).toMatchObject({ cause: 'undo-failed', roles: ['security'] });
  const word = { as: 'undone', reason: 'trust me' };
  await expect(ops.resolve(saga.id, { ...word, by: 'ben' })).rejects.toThrow('only if an approver signs');
  await expect(ana.resolve(saga.id, word)).rejects.toThrow('takes the role security');

  await ben.retry(saga.id);
  expect((await saga.wait()).stuck.since).not.toBe(ledger.stuck.since);
  const retry = commands.sent().at(-1);
  expect(await commands.refusalOf(saga.id, retry)).toMatch('does not fit');
  expect(await commands.refusalOf(saga.id, { ...retry, ...word, action: 'resolve' })).toMatch('does not fit');
  expect(provider.items).toEqual(['a']);
  await ben.retry(saga.id);
  expect((await saga.wait()).status).toBe('undone');
  expect(provider.items).toEqual([]);
});

test('an undo that is forced or passes the point of no return is signed, also once the saga has ended', async () => {
  const { provider, park, ops, ana } = await setUp({ start: inMemory });
  const { saga, gate } = await park('hold:a', 'pay:b');
  await ana.approve(saga.id, { gate });
  await saga.wait();
  await expect(ops.undo(saga.id, { by: 'ana' })).rejects.toThrow('only if an approver signs');
  expect((await saga.wait()).status).toBe('completed');

  await ana.undo(saga.id);
  const [undoGate] = (await saga.wait()).gates;
  expect(provider.items).toEqual(['a', 'b']);
  await ana.approve(saga.id, { gate: undoGate.code });
  expect((await saga.wait()).status).toBe('partly-undone');
  expect(provider.items).toEqual(['b']);

  const clean = await park('add:c');
  await expect(ops.undo(clean.saga.id, { by: 'bot', force: true })).rejects.toThrow('only if an approver signs');
  await ops.undo(clean.saga.id, { by: 'bot' });
  expect((await clean.saga.wait()).status).toBe('undone');
  expect(provider.items).toEqual(['b']);
});

test('an approval by someone who is then revoked sends nothing, and the gate opens again', async () => {
  const { provider, park, ana, ops, config, takeback } = await setUp({ start: open });
  const { saga, gate } = await park('pay:a');
  await ops.pause(saga.id, { by: 'anyone' });
  await ana.approve(saga.id, { gate });
  await expect(ops.resume(saga.id, { by: 'ana' })).rejects.toThrow('only if an approver signs');
  await takeback.disconnect();

  const next = await serve({ ...config, approvers: { ben: approvers.ben, cy: approvers.cy } });
  const [ben, again] = [as(next.takeback, 'ben'), next.takeback.get(saga.id)];
  await ben.resume(saga.id);
  const { gates } = await again.wait();
  expect(gates[0].code).not.toBe(gate);
  expect(provider.requests).toEqual([]);
  await ben.approve(saga.id, { gate: gates[0].code });
  expect((await again.wait()).status).toBe('completed');
  expect(provider.record).toEqual(['add a']);
});

test('a live call is approved the same way', async () => {
  const { provider, takeback, ops, ana } = await setUp({ start: inMemory });
  const saga = await takeback.open(unique('chat'), { agent: 'bot', user: 'u1', context: { tenant: 7 } });
  const { gate } = await saga.call('pay', { name: 'a' });
  await expect(ops.approve(saga.id, { gate: gate.code, by: 'ana' })).rejects.toThrow('only if an approver signs');
  await ana.approve(saga.id, { gate: gate.code });
  await reaches(takeback.get(saga.id), ({ steps }) => steps[0].state === 'confirmed');
  expect(provider.record).toEqual(['add a']);
});

test('with no approvers configured, a signature proves nothing and the name is self-declared', async () => {
  const provider = await startProvider();
  const { takeback } = await inMemory({ tools: [provider.tool('send', { reversibility: 'irreversible' })] });
  const saga = await takeback.start(plan('send:a'));
  const [gate] = (await saga.wait()).gates;
  const { decisions } = await as(takeback, 'ana').approve(saga.id, { gate: gate.code });
  expect(decisions[0].by).toBe('ana');
  expect(decisions[0].signed).toBeUndefined();
});

test.each([
  [{ ...approvers, dee: approvers.ana }, 'it has the name or key of "ana"'],
  [{ ...approvers, ANA: { key: createCredential('ANA').key } }, 'it has the name or key of "ana"'],
  [{ ana: approvers.ana, cy: approvers.cy }, 'book asks for the role security, which no approver has'],
  [{ ben: approvers.ben }, 'drop is catastrophic and takes two people'],
  [undefined, 'pay asks for the role finance'],
  [{}, 'it names nobody'],
  [{ ana: { key: people.ana.credential.privateKey } }, 'expected the public key'],
])('a config with which no gate could be trusted is refused (%#)', async (given, message) => {
  const error = await setUp({ approvers: given, start: inMemory }).catch((thrown) => thrown);
  expect(error.message).toContain(message);
  expect(error.message).not.toContain(people.ana.credential.privateKey.slice(0, 30));
});
