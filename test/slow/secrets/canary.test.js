// With no encryption: history's payloads hold the real values, and nothing that is shown does.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { redactLedger } from 'takeback';
import { agentSession } from 'takeback/agents';
import { drill } from 'takeback/testing';
import { afterAll, afterEach, beforeAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { open, unique, until } from '../../support/harness.js';
import { canary, leaks, rawRecords, textOf } from '../../support/secrets/search.js';
import { mailOfToken, vault } from '../../support/secrets/vault.js';

const folder = mkdtempSync(join(tmpdir(), 'takeback-secrets-'));
const world = vault(join(folder, 'world.json'));
const config = { tools: world.tools, blobs: join(folder, 'blobs'), allowUnencryptedSecrets: true };
const logs = [];
let takeback, ops, handle, taskQueue;

beforeAll(async () => {
  const logger = pino({ level: 'trace' }, { write: (line) => logs.push(line) });
  ({ takeback, ops, handle, taskQueue } = await open(config, { logger }));
});
afterAll(async () => {
  await takeback.disconnect();
  rmSync(folder, { recursive: true });
});
beforeEach(() => rmSync(join(folder, 'world.json'), { force: true }));
afterEach(() => {
  vi.unstubAllEnvs();
  expect(leaks(logs)).toEqual([]);
  // The SDK's traces would hold payloads, as base64 or as bytes.
  expect(logs.filter((line) => line.includes('"encoding"'))).toEqual([]);
});

/** What Temporal shows without opening a payload, and what takeback shows. */
async function shown(saga) {
  const ledger = await saga.ledger();
  await until(async () => (await takeback.list({ status: ledger.status })).some(({ id }) => id === saga.id));
  const { rows, events } = await rawRecords(takeback.temporal, `TaskQueue = '${taskQueue}'`);
  const details = ledger.endedAt ? '' : await handle(saga.id).query('__temporal_workflow_metadata');
  return [rows, events.map(({ userMetadata }) => userMetadata), details, ledger.gates, redactLedger(ledger)];
}

test('a token that is passed on by reference reaches the later tool, and nothing that is shown', async () => {
  const password = `${canary()} &"é`;
  const saga = await takeback.start({
    goal: `Give Ana ${password}`,
    steps: [{ tool: 'user.password', args: { user: 'ana', password } }, ...mailOfToken()],
  });
  const { gates } = await saga.wait();
  expect(gates).toMatchObject([{ args: { text: 'Use [redacted] soon' }, preview: '+ Use [redacted] soon' }]);
  const atGate = await shown(saga);
  expect(leaks(atGate)).toEqual([]);
  for (const sign of ['Give Ana [redacted]', 'Arguments:', 'of ana to [redacted]'])
    expect(textOf(atGate)).toContain(sign);

  await ops.approve(saga.id, { gate: gates[0].code, by: 'Bo' });
  expect((await saga.wait()).status).toBe('completed');
  const { passwords, tokens, mail } = world.read();
  expect({ passwords, mail }).toEqual({ passwords: { ana: password }, mail: [`Use ${tokens[0]} soon`] });
  expect(leaks(await shown(saga))).toEqual([]);
  for (const sign of ['setting [redacted]', 'weak: [redacted]', 'minted [redacted]', 'sending Use [redacted] soon'])
    expect(logs.join()).toContain(sign);
});

test('large values are redacted too, and a rejection undoes with the real ones', async () => {
  const attachment = 'a'.repeat(40_000);
  const saga = await takeback.start({ steps: mailOfToken(attachment) });
  const [gate] = (await saga.wait()).gates;
  expect(await takeback.value(gate.args)).toEqual({ text: 'Use [redacted] soon', attachment });
  expect(leaks(await shown(saga))).toEqual([]);
  expect(world.read().tokens).toHaveLength(1);
  await ops.reject(saga.id, { gate: gate.code, by: 'Bo', reason: `it holds ${world.read().tokens[0]}` });
  expect((await saga.wait()).status).toBe('undone');
  expect(world.read().tokens).toEqual([]);
  expect(leaks(await shown(saga))).toEqual([]);
});

test("a conflict names neither the old password, the new one nor a stranger's", async () => {
  const [old, mine, theirs] = [canary(), canary(300), canary()];
  world.change(({ passwords }) => (passwords.ana = old));
  const saga = await takeback.start({ steps: [{ tool: 'user.password', args: { user: 'ana', password: mine } }] });
  await saga.wait();
  world.change(({ passwords }) => (passwords.ana = theirs));
  await ops.undo(saga.id, { by: 'Bo' });
  expect((await saga.wait()).stuck).toMatchObject({ cause: 'conflict', found: { password: '[redacted]' } });
  expect(leaks(redactLedger(await saga.ledger()))).toEqual([]);
  await until(async () => (await ops.stuck()).some(({ id }) => id === saga.id));
  expect(leaks((await rawRecords(takeback.temporal, `TaskQueue = '${taskQueue}'`)).rows)).toEqual([]);

  await ops.undo(saga.id, { by: 'Bo', force: true });
  expect((await saga.wait()).status).toBe('undone');
  expect(world.read().passwords.ana).toBe(old);
});

test('no reply to an agent holds a secret or a credential, whatever became of the call', async () => {
  vi.stubEnv('VAULT_API_KEY', canary());
  const live = await takeback.open(unique('chat'), { agent: 'bot' });
  const agent = agentSession(live, config);
  onTestFinished(() => agent.stop());
  const replies = [
    await agent.call('token_mint', {}),
    await agent.call('token_mint', { padding: 40_000 }),
    await agent.call('user_password', { user: 'ana', password: canary() }),
    await agent.call('user_password', { user: 'root', password: canary() }),
    await agent.call('user_password', { user: 'nobody', password: canary(100) }),
    await agent.call('user_password', JSON.stringify({ user: 7, password: canary(500) })),
    await agent.call('db_connect', {}),
    await agent.call('db_connect', { tell: true }),
    await agent.call('run_plan', { steps: [{ id: 'mint', tool: 'token_mint', args: {} }] }),
    await agent.call('list_actions', {}),
    await agent.call('undo_action', { id: 'step-1' }),
  ];
  expect(replies.map(({ status }) => status).join()).toBe(
    'done,done,done,stopped,stopped,stopped,stopped,done,done,done,undone',
  );
  expect(leaks(replies)).toEqual([]);
  expect(replies[0].result).toEqual({ id: 't1', token: '[redacted]', padding: '' });
  expect(replies[6].message).toContain('postgres://app:[redacted]@db/app refused the key [redacted]');

  await live.call('user.pasword', { user: 'ana', password: canary() });
  expect(leaks(await shown(live))).toEqual([]);
  // The host is given the real value.
  expect((await live.step('step-2')).result.token).toMatch(/^CANARY/);
});

test('a credential that a tool only quotes in an error never reaches history', async () => {
  vi.stubEnv('VAULT_API_KEY', canary());
  const saga = await takeback.start({ steps: [{ tool: 'db.connect' }] });
  expect((await saga.wait()).reason).toContain('refused the key [redacted]');
  expect(leaks(await handle(saga.id).fetchHistory())).toEqual([]);
});

test("a drill's report shows that a secret was not restored, and not the secret", async () => {
  const tools = [{ ...world.tools[0], undo() {} }];
  const report = await drill(
    { tools },
    { steps: [{ tool: 'user.password', args: { user: 'ana', password: canary() } }] },
  );
  expect(report.differences.length).toBeGreaterThan(0);
  expect(leaks(report)).toEqual([]);
});
