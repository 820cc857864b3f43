import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { bundleWorkflowCode, NativeConnection, Worker } from '@temporalio/worker';
import { connect } from 'takeback/client';
import { operator } from 'takeback/operator';
import { takebackWorkerOptions } from 'takeback/worker';
import { beforeAll, expect, inject, onTestFinished, test, vi } from 'vitest';
import { loadSdk, sdkLogger } from '../../../dist/workers/runtime.js';
import { silent, states, unique, until } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';

const by = { by: 'Ana', reason: 'on call' };
let workflowBundle;
beforeAll(async () => {
  await loadSdk(silent);
  const workflowsPath = fileURLToPath(new URL('../../support/agents/own-workflows.js', import.meta.url));
  workflowBundle = await bundleWorkflowCode({ workflowsPath, logger: sdkLogger(() => silent) });
});

async function start(script, ...steps) {
  const provider = await startProvider({ keys: false });
  script(provider);
  const tools = [
    provider.tool('add', { idempotency: 'none' }),
    provider.tool('half', {
      idempotency: 'none',
      onBroken: 'keep',
      postconditions: { whole: () => 'half is missing' },
    }),
    provider.tool('send', { idempotency: 'none', reversibility: 'irreversible' }),
  ];
  const [takeback, connection] = await Promise.all([
    connect(inject('temporal')),
    NativeConnection.connect(inject('temporal')),
  ]);
  const [client, taskQueue, id] = [takeback.temporal, unique('own'), unique('saga')];
  const worker = await Worker.create({
    connection,
    workflowBundle,
    ...(await takebackWorkerOptions({ tools }, { client, taskQueue, logger: silent })),
  });
  const running = worker.run();
  onTestFinished(async () => {
    worker.shutdown();
    await running;
    await Promise.all([connection.close(), takeback.disconnect()]);
  });
  const parent = await client.workflow.start('steps', {
    workflowId: unique('parent'),
    taskQueue,
    args: [id, plan(...steps).steps],
  });
  const saga = takeback.get(id);
  const parked = () =>
    until(() =>
      saga.ledger().then(
        (ledger) => (ledger.stuck ?? ledger.gates[0]) && ledger,
        () => false,
      ),
    );
  return { provider, parent, saga, parked, ops: operator(takeback) };
}

test("a user's workflow gets each result, through a gate and across its saga's continue-as-new", async () => {
  vi.stubEnv('TAKEBACK_HISTORY_EVENTS', '20');
  onTestFinished(() => vi.unstubAllEnvs());
  const { provider, parent, saga, parked, ops } = await start(() => {}, 'add:a', 'add:b', 'send:c', 'add:d');
  await ops.approve(saga.id, { gate: (await parked()).gates[0].code, ...by });
  expect(await parent.result()).toEqual([...'abcd']);
  expect([(await saga.ledger()).status, provider.items]).toEqual(['completed', [...'abcd']]);
});

test('a failed step unwinds the rest, and the workflow waits while an undo is stuck', async () => {
  const script = (provider) => [provider.fail('add c', 400), provider.fail('remove b', 403)];
  const { provider, parent, saga, parked, ops } = await start(script, 'add:a', 'add:b', 'add:c');
  expect((await parked()).stuck).toMatchObject({ cause: 'undo-failed', owed: ['step-1'] });
  await until(async () => (await ops.stuck()).some(({ id }) => id === saga.id));
  expect((await parent.describe()).status.name).toBe('RUNNING');
  await ops.retry(saga.id, by);
  await expect(parent.result()).rejects.toMatchObject({ cause: { type: 'TakebackStepFailed' } });
  expect(provider.record).toEqual(['add a', 'add b', 'remove b', 'remove a']);
});

test('a step that went wrong throws although its tool keeps it, and the saga unwinds', async () => {
  const { provider, parent, saga } = await start(() => {}, 'add:a', 'half:b', 'add:c');
  await expect(parent.result()).rejects.toMatchObject({ cause: { type: 'TakebackStepFailed' } });
  expect((await saga.ledger()).steps[1]).toMatchObject({ stays: true, state: 'undone' });
  expect(provider.record).toEqual(['add a', 'add b', 'remove b', 'remove a']);
});

test.each(['cancel', 'terminate'])("a %s of the user's workflow unwinds its saga", async (how) => {
  const { provider, parent, saga, parked } = await start(() => {}, 'add:a', 'send:b');
  await parked();
  await parent[how]();
  expect(states(await saga.wait({ until: 'end' }))).toEqual(['undone', 'skipped']);
  await expect(parent.result()).rejects.toThrow(how === 'cancel' ? /cancel/i : /terminat/i);
  expect(provider.record).toEqual(['add a', 'remove a']);
});

test('the example completes one order and takes back the other', { timeout: 180_000 }, async () => {
  const env = { ...process.env, TEMPORAL_ADDRESS: inject('temporal').address };
  const { stdout } = await promisify(execFile)(process.execPath, ['examples/temporal/main.js'], { env });
  expect(stdout).toContain('approve: the saga is completed, and left 3 paths');
  expect(stdout).toContain('reject: the saga is undone, and left 0 paths');
});
