// The root's side of a nested saga: branches that a workflow opens, fills and ends by signal.
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, NativeConnection, Worker } from '@temporalio/worker';
import { connect } from 'takeback/client';
import { takebackWorkerOptions } from 'takeback/worker';
import { beforeAll, expect, inject, onTestFinished, test } from 'vitest';
import { loadSdk, sdkLogger } from '../../../dist/workers/runtime.js';
import { silent, unique } from '../../support/harness.js';
import { startProvider } from '../../support/provider.js';

let workflowBundle;
beforeAll(async () => {
  await loadSdk(silent);
  const workflowsPath = fileURLToPath(new URL('../../support/tree/nested-workflows.js', import.meta.url));
  workflowBundle = await bundleWorkflowCode({ workflowsPath, logger: sdkLogger(() => silent) });
});

async function run(fails) {
  const provider = await startProvider({ keys: false });
  const [takeback, connection] = await Promise.all([
    connect(inject('temporal')),
    NativeConnection.connect(inject('temporal')),
  ]);
  onTestFinished(() => Promise.all([connection.close(), takeback.disconnect()]));
  const [client, taskQueue, id] = [takeback.temporal, unique('own'), unique('saga')];
  const options = await takebackWorkerOptions({ tools: [provider.tool('add')] }, { client, taskQueue, logger: silent });
  const worker = await Worker.create({ connection, workflowBundle, ...options });
  const parent = () => client.workflow.execute('outer', { workflowId: unique('parent'), taskQueue, args: [id, fails] });
  const result = await worker.runUntil(parent).catch((error) => error.cause.message);
  const statusOf = async (name) => (await takeback.get(`${id}~~${name}`).ledger()).status;
  return { provider, result, statuses: await Promise.all(['kept', 'dropped', 'unfinished'].map(statusOf)) };
}

test('a nested saga completes or unwinds by itself, and one that is unfinished when the root ends unwinds', async () => {
  const { provider, result, statuses } = await run(false);
  expect(result).toMatchObject([
    { ok: true, status: 'completed' },
    { ok: false, status: 'undone' },
  ]);
  expect(provider.record.slice(4)).toEqual(['remove d', 'remove c', 'add e', 'remove e']);
  expect([provider.items, statuses]).toEqual([
    ['a', 'b'],
    ['completed', 'undone', 'undone'],
  ]);
});

test("the root's unwind takes back a nested saga that had completed", async () => {
  const { provider, result, statuses } = await run(true);
  expect([result, provider.record.slice(-3)]).toEqual(['it failed', ['remove e', 'remove b', 'remove a']]);
  expect([provider.items, statuses]).toEqual([[], ['undone', 'undone', 'undone']]);
});
