// `RECORD_FIXTURES=v2 npm test -- replay/record` adds what today's code stores to the fixtures.
// Without the setting, the same sagas are run, replayed and opened, and nothing is saved.
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { NativeConnection, Worker } from '@temporalio/worker';
import { takebackWorkerOptions } from 'takeback/worker';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { namespaceIdOf } from '../../../dist/platform/blobs/locate.js';
import { readRun } from '../../../dist/platform/history/fetch.js';
import { workflowBundle } from '../../../dist/workers/bundle.js';
import { newNamespace } from '../../support/secrets/search.js';
import { serve, silent, unique, until } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { KEYS, OWN_WORKFLOWS, pathIn, recording, save } from '../../support/replay/fixtures.js';
import { historyOf } from '../../support/replay/runs.js';
import { expectProjectToOpen, storeProject } from '../../support/replay/stored-project.js';
import { expectMoreToOpen, moreToStore } from '../../support/replay/stored-v2.js';
import { expectToOpen, scratch, STEPS, WORLD } from '../../support/replay/stored.js';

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
  async 'group-then-paused'({ takeback, ops, provider }) {
    provider.fail('add b', 429);
    const saga = await takeback.start([
      { parallel: plan('keyed:a', 'keyed:b', 'add:c').steps },
      ...plan('send:d').steps,
    ]);
    const [{ code }] = (await saga.wait()).gates;
    await ops.pause(saga.id, by);
    await ops.approve(saga.id, { gate: code, ...by });
    return [saga, 'paused'];
  },
  async 'terminated-then-undone'({ start, ops, handle }) {
    const saga = await start('add:a', 'send:b');
    await saga.wait();
    await handle(saga.id).terminate();
    await ops.undo(saga.id, by);
    return [saga, 'undone'];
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
  const keyed = provider.tool('keyed', { resources: ({ args }) => [args.name] });
  const served = await serve({ tools: [add, keyed, provider.tool('send', { reversibility: 'irreversible' })] });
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
    const history = await historyOf(temporal.workflow.getHandle(workflowId, runId));
    await Worker.runReplayHistory({ workflowBundle: { code: await workflowBundle(silent) } }, history, workflowId);
    const { ledger } = await readRun(temporal, { workflowId, runId });
    const run = { workflowId, runId };
    if (recording) save(`histories/${name}-${index + 1}.json`, { run, ledger, history });
  }
});

test("a user's own workflow runs its saga", async () => {
  const { folder, tools } = scratch();
  const { takeback, ops } = await serve({ tools: [] });
  const connection = await NativeConnection.connect({ address: inject('temporal').address });
  onTestFinished(() => connection.close());
  const options = { client: takeback.temporal, taskQueue: unique('orders'), activities: { quote: async () => 4200 } };
  const ours = await takebackWorkerOptions({ tools, blobs: join(folder, 'blobs') }, { ...options, logger: silent });
  const worker = await Worker.create({ connection, workflowsPath: OWN_WORKFLOWS, ...ours });
  await worker.runUntil(async () => {
    const workflowId = unique('own');
    const order = await takeback.temporal.workflow.start('order', { ...options, workflowId, args: [workflowId] });
    const { id, gates } = await until(async () => (await ops.inbox()).find(({ id }) => id === `order-${workflowId}`));
    await ops.approve(id, { gate: gates[0].code, ...by });
    expect(await order.result()).toBe(4200);
    if (recording) save('own-workflow.json', { workflowId, history: await historyOf(order) });
  });
});

test.each([
  ['plain', undefined],
  ['encrypted', KEYS],
])('what a saga stores outside Temporal, %s, opens and is enough to undo it', async (kind, encryptionKeys) => {
  const { folder, tools } = scratch(WORLD);
  const out = join(folder, 'out');
  mkdirSync(out);
  // An encrypted saga in the shared namespace would stop the lists of tests that have no key.
  const namespace = await newNamespace();
  const more = moreToStore();
  const config = { tools: [...tools, ...more.tools], blobs: join(out, 'blobs'), encryptionKeys };
  const { takeback, ops } = await serve(config, { namespace });
  const ledger = await (await takeback.start(STEPS)).wait();
  const namespaceId = await namespaceIdOf(takeback.temporal);
  writeFileSync(join(out, 'ledger.json'), JSON.stringify({ namespaceId, ledger }));
  await ops.exportIncident(join(out, 'incident.jsonl'), { saga: ledger.id });
  writeFileSync(join(out, 'more.json'), JSON.stringify({ namespaceId, ...(await more.store(takeback)) }));
  await expectToOpen(out, encryptionKeys);
  await expectMoreToOpen(out, encryptionKeys);
  if (recording)
    cpSync(out, pathIn(recording, kind), { recursive: true, filter: (path) => !path.endsWith('.gitignore') });
});

test('what a project keeps in its own folder opens', async () => {
  const { root } = scratch();
  await storeProject(root);
  await expectProjectToOpen(root);
  if (recording) cpSync(root, pathIn(recording, 'project'), { recursive: true });
});
