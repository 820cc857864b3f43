// `RECORD_FIXTURES=v2 npm test -- replay/` adds these runs to the fixtures. Without the setting, nothing is saved.
import { join } from 'node:path';
import { NativeConnection, Worker } from '@temporalio/worker';
import { connect } from 'takeback/client';
import { operator } from 'takeback/operator';
import { takebackWorkerOptions } from 'takeback/worker';
import { inject, onTestFinished, test, vi } from 'vitest';
import { noticeQueue } from '../../../dist/contract/protocol/names.js';
import { activityCallsQueue } from '../../../dist/contract/protocol/other-workers.js';
import { newNamespace } from '../../support/secrets/search.js';
import { serve, silent, unique, until } from '../../support/harness.js';
import { startProvider } from '../../support/provider.js';
import { KEYS, recording, save } from '../../support/replay/fixtures.js';
import { expectToReplay, fixtureOf, workflows } from '../../support/replay/runs.js';
import { scenarios as first, toolsOf } from '../../support/replay/scenarios.js';
import { scenarios as sinceV2 } from '../../support/replay/scenarios-v2.js';
import { scratch } from '../../support/replay/stored.js';

const scenarios = { ...first, ...sinceV2 };

async function serveOwn(config, { namespace }) {
  const { address } = inject('temporal');
  const taskQueue = unique('own');
  const workflowBundle = await workflows();
  const takeback = await connect({ address, namespace, taskQueue, encryptionKeys: config.encryptionKeys });
  const connection = await NativeConnection.connect({ address });
  const ours = await takebackWorkerOptions(config, { client: takeback.temporal, taskQueue, logger: silent });
  const worker = await Worker.create({ connection, namespace, workflowBundle, ...ours });
  const running = worker.run();
  onTestFinished(async () => {
    worker.shutdown();
    await running;
    await Promise.all([connection.close(), takeback.disconnect()]);
  });
  return { takeback, taskQueue, ops: operator(takeback) };
}

/** Every run on the worker's queues, oldest first: sagas, their parents and their helpers. */
async function runsOn({ takeback: { temporal }, taskQueue }) {
  // The list lags behind. Once it shows a workflow that was started last, it has the others too.
  const last = await temporal.workflow.start('last', { workflowId: unique('last'), taskQueue: unique('nobody') });
  await last.terminate();
  const list = async (query) => {
    const found = [];
    for await (const run of temporal.workflow.list({ query })) found.push(run);
    return found;
  };
  await until(async () => (await list(`WorkflowId='${last.workflowId}'`))[0]?.closeTime);
  const queues = [taskQueue, noticeQueue(taskQueue), activityCallsQueue(taskQueue)];
  return (await list(`TaskQueue IN ('${queues.join("','")}')`)).toSorted((a, b) => a.startTime - b.startTime);
}

test.each(Object.keys(scenarios))('each run of %s replays', async (name) => {
  onTestFinished(() => vi.unstubAllEnvs());
  const { act, config, setUp, ownWorker, sameQueue, saves = () => true, encrypted = false } = scenarios[name];
  const { folder, root } = scratch({ 'notes.txt': 'A note.\n' });
  const world = { provider: await startProvider(), state: new Map(), folder, root };
  // An encrypted saga in the shared namespace would stop the lists of tests that have no key.
  const namespace = encrypted ? await newNamespace() : inject('temporal').namespace;
  const { tools = [], ...more } = { ...config, ...(await setUp?.(world)) };
  const served = await (ownWorker ? serveOwn : serve)(
    {
      tools: [...toolsOf(world), ...tools],
      blobs: join(folder, 'blobs'),
      encryptionKeys: encrypted ? KEYS : undefined,
      ...more,
    },
    { namespace },
  );
  await act({ ...world, ...served });

  const runs = [];
  for (const run of await runsOn(served)) runs.push(await fixtureOf(served.takeback.temporal, run, encrypted));
  const taskQueue = sameQueue && served.taskQueue;
  await expectToReplay({ encrypted, taskQueue, runs });
  if (recording) save(`scenarios/${name}.json`, { encrypted, taskQueue, runs: runs.filter(saves) });
});
