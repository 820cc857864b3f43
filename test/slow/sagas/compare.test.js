// A conflict is read by a worker on the tool's own queue, through a real server.
import { defineTool } from 'takeback';
import { connect } from 'takeback/client';
import { files } from 'takeback/files';
import { operator } from 'takeback/operator';
import { startWorker } from 'takeback/worker';
import { expect, inject, onTestFinished, test } from 'vitest';
import { changed, conflictOf } from '../../support/comparison.js';
import { embedIn, newProject } from '../../support/embedded/private.js';
import { silent, unique, until } from '../../support/harness.js';
import { driving, step, world } from '../../support/toolkits/files-world.js';

test("a live saga's conflicts are read on the tool's queue, and it is said when no worker is there", async () => {
  const { root, blobs, put, text } = world();
  const [taskQueue, queue] = [unique('sagas'), unique('disk')];
  const config = { taskQueue, blobs, tools: files({ root, queue }) };
  const place = inject('temporal');
  const workers = await Promise.all(
    [taskQueue, queue].map((one) => startWorker(config, { ...place, queues: [one], logger: silent })),
  );
  const takeback = await connect({ ...place, taskQueue });
  onTestFinished(() => Promise.all([takeback.disconnect(), ...workers.map((worker) => worker.stop())]));
  const [ops, live] = [operator(takeback), await takeback.open(unique('chat'))];
  const steps = [];
  for (const path of ['a.txt', 'b.txt']) {
    steps.push((await live.call('files.write', { path, content: 'agent\n' })).id);
    put(path, `Ben in ${path}\n`);
  }
  for (const id of steps) await live.undo({ step: id });

  await expect(ops.compare(live.id)).rejects.toThrow('is stuck on several steps');
  const { parts, seen } = await ops.compare(live.id, { step: steps[0] });
  expect(changed(parts[0].since)).toEqual(['-agent', '+Ben in a.txt']);
  await ops.undo(live.id, { by: 'Ana', force: true, step: steps[0], seen });
  await until(async () => (await takeback.get(live.id).ledger()).steps[0].state === 'undone');
  expect([text('a.txt'), text('b.txt')]).toEqual(['one\ntwo\n', 'Ben in b.txt\n']);

  await workers[1].stop();
  expect(await ops.compare(live.id)).toEqual({
    ...{ step: steps[1], parts: [], more: 0, notes: [] },
    notRead: expect.stringContaining(`No worker answered on task queue "${queue}"`),
  });
}, 90_000);

test("a client without the project's key has no worker read anything", async () => {
  let [value, reads] = ['before', 0];
  const set = defineTool({
    name: 'set',
    reversibility: 'compensable',
    snapshot: () => (reads++, value),
    run: () => void (value = 'agent'),
    undo: () => undefined,
  });
  const { takeback, ops, keyless } = await embedIn(newProject(), { tools: [set] });
  const { ledger, comparison } = await conflictOf(driving(takeback), [step('set', {})], () => (value = 'Ben'));
  expect(changed(comparison.parts[0].since)).toEqual(['-agent', '+Ben']);
  const { workflowId, runId } = await until(async () => (await listed('takebackResume'))[0]);
  const own = await until(async () => (await listed('takebackCompare'))[0]);
  await expect(keyless.client.workflow.getHandle(own.workflowId).result()).rejects.toThrow(/binary\/encrypted/);

  const readsBefore = reads;
  const request = { run: { workflowId, runId }, step: comparison.step, queue: 'takeback' };
  await keyless.run(keyless.client, 'takebackCompare', [request]);
  await keyless.run(keyless.copier, 'takebackCompare', await keyless.inputOf(own.workflowId), own.workflowId);
  expect(reads).toBe(readsBefore);
  await ops.compare(ledger.id);
  expect(reads).toBe(readsBefore + 1);

  async function listed(type) {
    const rows = [];
    for await (const row of takeback.temporal.workflow.list({ query: `WorkflowType = '${type}'` })) rows.push(row);
    return rows;
  }
}, 90_000);
