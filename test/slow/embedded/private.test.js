// What a plain Temporal client without the project's key can and cannot do on the embedded server.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'takeback/client';
import { expect, onTestFinished, test, vi } from 'vitest';
import { forgetServer } from '../../../dist/platform/server/registry.js';
import { embedIn, newProject } from '../../support/embedded/private.js';
import { until } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { upgradeTools } from '../../support/replay/upgrade-tools.js';
import { canary, leaks, rawRecords } from '../../support/secrets/search.js';

const by = { by: 'Ana', reason: 'on call' };
const NO_KEY = /sent without the project's key/;

async function setUp() {
  const [directory, provider] = [newProject(), await startProvider()];
  const failing = provider.tool('failing', {
    guards: { any: ({ args }) => Promise.reject(new Error(args.name)) },
    retry: { attempts: 1 },
  });
  return { directory, provider, ...(await embedIn(directory, { tools: [...upgradeTools(provider.url), failing] })) };
}

async function ignored(saga, count) {
  await until(async () => (await saga.ledger()).ignored.length >= count);
  return saga.ledger();
}

test('it reads no payload, starts nothing, and lifts no switch', async () => {
  const { directory, provider, takeback, ops, keyless } = await setUp();
  expect(statSync(join(directory, '.takeback', 'key.json')).mode & 0o777).toBe(0o600);
  const [secret, large] = [canary(), canary().repeat(30_000)];
  const done = await takeback.start({ id: 'done', goal: secret, ...plan(`add:${secret}`) });
  expect((await done.wait()).status).toBe('completed');
  expect((await (await takeback.start(plan(`failing:${secret}`))).wait()).reason).toContain(secret);
  await (await takeback.start({ steps: [{ tool: 'send', args: { name: large } }] })).wait();
  await ops.disable({ tool: 'once' }, { by: 'Ana', reason: secret });

  const stored = await rawRecords(keyless.client);
  expect(stored.rows.length).toBeGreaterThan(3);
  expect(leaks(stored)).toEqual([]);
  const store = join(directory, '.takeback', 'blobs');
  const blobs = readdirSync(store, { recursive: true }).filter((name) => name !== '.gitignore');
  const stats = ['.', ...blobs].map((name) => statSync(join(store, name)));
  expect(stats.some(({ size }) => size > large.length)).toBe(true);
  expect(stats.filter(({ mode }) => mode & 0o077)).toEqual([]);

  const { client, copier, run } = keyless;
  const input = await keyless.inputOf('done');
  expect(await run(client, 'takebackPlan', [plan('add:plain')])).toMatch(NO_KEY);
  expect(await run(client, 'takebackLive', [])).toMatch(NO_KEY);
  expect(await run(copier, 'takebackPlan', input)).toMatch(NO_KEY);
  const undo = { from: { workflowId: 'done' }, command: { action: 'undo', ...by } };
  const { firstExecutionRunId: firstRunId } = (await keyless.events('done'))[0].workflowExecutionStartedEventAttributes;
  await run(client, 'takebackResume', [undo], `done~undo-1-${firstRunId.slice(-8)}`);
  expect(await run(copier, 'takebackPlan', input, 'done')).toMatch(NO_KEY);

  // The address leads this account to the key, and no other.
  const ours = await connect({ address: keyless.address });
  onTestFinished(() => ours.disconnect());
  expect((await (await ours.start(plan('add:ours'))).wait()).status).toBe('completed');
  forgetServer(Number(keyless.address.split(':')[1]));
  const elsewhere = await connect({ address: keyless.address });
  onTestFinished(() => elsewhere.disconnect());
  await expect(elsewhere.start(plan('add:sdk'))).rejects.toMatchObject({ code: 'no-key' });

  await client.workflow.getHandle('takeback-switch/tool/once').terminate();
  expect(await ops.disabled()).toMatchObject([{ tool: 'once', by: 'Ana' }]);
  expect((await (await takeback.start(plan('once:barred'))).wait()).status).toBe('invalid');
  await ops.enable({ tool: 'once' }, by);
  expect((await (await takeback.start(plan('once:allowed'))).wait()).status).toBe('completed');
  expect(provider.record).toEqual([`add ${secret}`, 'add ours', 'add allowed']);
});

test('it decides nothing, not even with a payload from history, but can cancel', async () => {
  const { provider, takeback, ops, keyless } = await setUp();
  provider.fail('add stuck', 'lose');
  const [gated, stuck] = await Promise.all([
    takeback.start(plan('add:a', 'send:b')),
    takeback.start(plan('once:stuck')),
  ]);
  const [{ gates }] = await Promise.all([gated.wait(), stuck.wait()]);
  const [plain, copying] = [keyless.client, keyless.copier].map(({ workflow }) => workflow.getHandle(gated.id));
  const approve = `approve send (${gates[0].code})`;

  // An operator's signal leaves data in history that would also fit an approval.
  await takeback.temporal.workflow.getHandle(gated.id).signal('pause', by);
  await until(async () => (await gated.ledger()).paused);
  await ops.resume(gated.id, by);
  await ops.pause(gated.id, by);
  const paused = (await keyless.events(gated.id)).find((event) => event.workflowExecutionSignaledEventAttributes);
  const [resume] = await keyless.updatesOf(gated.id);

  await plain.signal(approve);
  await plain.signal(approve, 'Mallory');
  await plain.signal('undo', by);
  await copying.signal(approve, paused.workflowExecutionSignaledEventAttributes.input.payloads[0]);
  const asked = { action: 'approve', gate: gates[0].code, ...by };
  expect(await keyless.fails(plain.executeUpdate('command', { args: [asked] }))).toMatch(NO_KEY);
  expect(await keyless.fails(copying.executeUpdate('command', { args: resume.args.payloads }))).toMatch(NO_KEY);
  const after = await ignored(gated, 4);
  expect(after.ignored.map(({ why }) => why)).toEqual(
    Array(4).fill(expect.stringMatching('`takeback console` prints')),
  );
  expect(after.decisions.map(({ action }) => action)).toEqual(['pause', 'resume', 'pause']);

  await keyless.client.workflow.getHandle(stuck.id).signal('resolve', { as: 'happened', ...by });
  expect(await ignored(stuck, 1)).toMatchObject({ status: 'stuck', decisions: [] });

  const live = await takeback.open('chat', { agent: 'bot' });
  await live.call('add', { name: 'first' });
  await live.undo();
  await live.call('add', { name: 'second' });
  const chat = keyless.copier.workflow.getHandle('chat');
  const sent = await keyless.updatesOf('chat');
  expect(sent).toHaveLength(3);
  for (const { name, args } of sent)
    expect(await keyless.fails(chat.executeUpdate(name, { args: args.payloads }))).toMatch(NO_KEY);

  await plain.signal('cancel', by);
  expect((await gated.wait({ until: 'end' })).status).toBe('undone');
  expect(provider.record.filter((write) => !write.endsWith('stuck'))).toEqual([
    'add a',
    'add first',
    'remove first',
    'add second',
    'remove a',
  ]);
});

test('a live saga continues as new, and an Update of an earlier run does not count again', async () => {
  vi.stubEnv('TAKEBACK_HISTORY_EVENTS', '20');
  onTestFinished(() => vi.unstubAllEnvs());
  const { provider, takeback, ops, keyless } = await setUp();
  const live = await takeback.open('chat', { agent: 'bot' });
  await ops.pause('chat', by);
  await ops.resume('chat', by);
  const [, resume] = await keyless.updatesOf('chat');
  for (const name of ['a', 'b', 'c', 'd']) await live.call('add', { name });
  await ops.pause('chat', by);
  expect((await keyless.events('chat'))[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId).not.toBe(
    '',
  );

  const again = keyless.copier.workflow.getHandle('chat').executeUpdate('command', { args: resume.args.payloads });
  expect(await keyless.fails(again)).toMatch(NO_KEY);
  expect((await live.ledger()).status).toBe('paused');
  await ops.resume('chat', by);
  await live.undo();
  expect(provider.record).toEqual(['add a', 'add b', 'add c', 'add d', 'remove d']);
});
