import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, NativeConnection, Worker } from '@temporalio/worker';
import { defineTool } from 'takeback';
import { connect } from 'takeback/client';
import { takebackWorkerOptions } from 'takeback/worker';
import { expect, inject, onTestFinished, test } from 'vitest';
import { loadSdk, sdkLogger } from '../../../dist/workers/runtime.js';
import { silent, unique } from '../../support/harness.js';

test("a result that is too large for the ledger reaches a user's workflow whole", async () => {
  await loadSdk(silent);
  const workflowsPath = fileURLToPath(new URL('../../support/agents/own-workflows.js', import.meta.url));
  const workflowBundle = await bundleWorkflowCode({ workflowsPath, logger: sdkLogger(() => silent) });
  const [takeback, connection] = await Promise.all([
    connect(inject('temporal')),
    NativeConnection.connect(inject('temporal')),
  ]);
  onTestFinished(() => Promise.all([connection.close(), takeback.disconnect()]));

  const [client, taskQueue, name] = [takeback.temporal, unique('own'), 'a'.repeat(100_000)];
  const tools = [defineTool({ name: 'report', reversibility: 'read', run: () => ({ name }) })];
  const options = await takebackWorkerOptions({ tools }, { client, taskQueue, logger: silent });
  const worker = await Worker.create({ connection, workflowBundle, ...options });
  const args = [unique('saga'), [{ tool: 'report' }]];
  const run = () => client.workflow.execute('steps', { workflowId: unique('parent'), taskQueue, args });
  expect(await worker.runUntil(run)).toEqual([name]);
});
