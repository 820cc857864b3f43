// `RECORD_HISTORIES=name npx vitest run test/replay/record` adds histories of today's code to the fixtures.
// Without the setting, the same sagas are run and replayed, and nothing is saved.
import { writeFileSync } from 'node:fs';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { Worker } from '@temporalio/worker';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readRun } from '../../dist/history/fetch.js';
import { workflowBundle } from '../../dist/workers/bundle.js';
import { serve, silent, unique, until } from '../support/harness.js';
import { plan, startProvider } from '../support/provider.js';

const by = { by: 'Ana', reason: 'on call' };

const scenarios = {
  async live({ takeback, ops }) {
    vi.stubEnv('TAKEBACK_HISTORY_EVENTS', '40');
    const live = await takeback.open(unique('chat'), { agent: 'bot' });
    await live.check('add', { name: 'a' });
    await Promise.all([...'abc'].map((name) => live.call('add', { name })));
    await live.undo();
    const { id, gate } = await live.call('send', { name: 'd' });
    await ops.approve(live.id, { gate: gate.code, ...by });
    await live.wait(id);
    await live.call('send', { name: 'e' });
    return [takeback.get(live.id), 'awaiting-approval'];
  },
  async 'approved-then-undone'({ start, ops, handle }) {
    const saga = await start('add:a', 'send:b');
    const [{ code }] = (await saga.wait()).gates;
    await handle(saga.id).signal('approve', 42);
    await ops.approve(saga.id, { gate: code, ...by });
    await saga.wait();
    await ops.undo(saga.id, by);
    return [saga, 'partly-undone'];
  },
  async 'waiting-at-a-gate'({ start }) {
    return [await start('add:a', 'send:b'), 'awaiting-approval'];
  },
  async 'settled-then-stuck'({ start, provider, handle }) {
    vi.stubEnv('TAKEBACK_HISTORY_EVENTS', '25');
    provider.fail('add a', 429, 'lose');
    provider.fail('remove a', 403, 403);
    const saga = await start('add:a', 'send:b');
    await saga.wait();
    await handle(saga.id).cancel();
    await saga.wait();
    await handle(saga.id).signal('retry', by);
    return [saga, 'stuck'];
  },
};

test.each(Object.keys(scenarios))('each run of a saga %s replays', async (name) => {
  onTestFinished(() => vi.unstubAllEnvs());
  const provider = await startProvider();
  const add = provider.tool('add', { idempotency: 'none', lookup: provider.lookup, resources: [unique('item')] });
  const served = await serve({ tools: [add, provider.tool('send', { reversibility: 'irreversible' })] });
  const { temporal } = served.takeback;
  const start = (...steps) => served.takeback.start(plan(...steps), { agent: 'bot' });
  const [saga, status] = await scenarios[name]({ ...served, provider, start });
  expect((await saga.wait()).status).toBe(status);

  const runs = await until(async () => {
    const found = [];
    for await (const run of temporal.workflow.list({ query: `WorkflowId STARTS_WITH '${saga.id}'` }))
      found.unshift(run);
    return found.at(-1)?.memo?.takeback?.status === status && found;
  });
  for (const [index, { workflowId, runId }] of runs.entries()) {
    const history = await temporal.workflow.getHandle(workflowId, runId).fetchHistory();
    await Worker.runReplayHistory({ workflowBundle: { code: await workflowBundle(silent) } }, history, workflowId);
    if (!process.env.RECORD_HISTORIES) continue;
    const anonymous = historyToJSON(history).replace(/\d+@[^"]+/g, 'worker');
    const { ledger } = await readRun(temporal, { workflowId, runId });
    const file = new URL(
      `../fixtures/histories/${process.env.RECORD_HISTORIES}-${name}-${index + 1}.json`,
      import.meta.url,
    );
    writeFileSync(file, `${JSON.stringify({ run: { workflowId, runId }, ledger, history: JSON.parse(anonymous) })}\n`);
  }
});
