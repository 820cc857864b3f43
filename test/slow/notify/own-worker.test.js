import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, NativeConnection, Worker } from '@temporalio/worker';
import { connect } from 'takeback/client';
import { takebackWorkerOptions } from 'takeback/worker';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { loadSdk, sdkLogger } from '../../../dist/workers/runtime.js';
import { silent, unique, until } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';

test(
  "a user's own Worker sends notices until it is shut down, and keeps its plugins",
  { timeout: 180_000 },
  async () => {
    vi.stubEnv('TAKEBACK_CONSOLE_URL', 'http://127.0.0.1:7255/#token=HUSH');
    onTestFinished(() => vi.unstubAllEnvs());
    await loadSdk(silent);
    const workflowsPath = fileURLToPath(new URL('../../support/agents/own-workflows.js', import.meta.url));
    const workflowBundle = await bundleWorkflowCode({ workflowsPath, logger: sdkLogger(() => silent) });
    const [provider, takeback, connection] = await Promise.all([
      startProvider(),
      connect(inject('temporal')),
      NativeConnection.connect(inject('temporal')),
    ]);
    onTestFinished(() => takeback.disconnect());
    const [client, taskQueue, id, heard] = [takeback.temporal, unique('own'), unique('saga'), []];
    const config = {
      tools: [provider.tool('send', { reversibility: 'irreversible' })],
      notify: { to: (notice) => void heard.push(notice), every: '200ms' },
    };
    const plugins = [{ name: 'mine', configureWorker: (options) => ({ ...options, identity: 'mine' }) }];
    const options = await takebackWorkerOptions(config, { client, taskQueue, plugins, logger: silent });
    const worker = await Worker.create({ connection, workflowBundle, ...options });
    expect(worker.options.identity).toBe('mine');

    await client.workflow.start('steps', { workflowId: unique('parent'), taskQueue, args: [id, plan('send:a').steps] });
    await worker.runUntil(until(() => heard.length > 0));
    expect(heard).toMatchObject([{ type: 'gate.opened', saga: { id }, gate: { tool: 'send' } }]);
    expect(heard[0].url).toBe(`http://127.0.0.1:7255/#/inbox?id=${id}&gate=${heard[0].gate.code}`);
    // This throws while any worker still uses the connection.
    await connection.close();
  },
);
