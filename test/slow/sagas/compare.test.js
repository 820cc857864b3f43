// A conflict is read by a worker on the tool's own queue, through a real server.
import { connect } from 'takeback/client';
import { files } from 'takeback/files';
import { operator } from 'takeback/operator';
import { startWorker } from 'takeback/worker';
import { expect, inject, onTestFinished, test } from 'vitest';
import { changed } from '../../support/comparison.js';
import { silent, unique, until } from '../../support/harness.js';
import { world } from '../../support/toolkits/files-world.js';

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
  for (const step of steps) await live.undo({ step });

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
