// `activityTool` with a plain Temporal worker in another process.
import { writeFileSync } from 'node:fs';
import { activityTool, Refused } from 'takeback';
import { connect } from 'takeback/client';
import { expect, inject, onTestFinished, test } from 'vitest';
import { newStock, reserving } from '../../support/activities/stock.js';
import { runScript } from '../../support/embedded/processes.js';
import { reaches, serve, unique, until } from '../../support/harness.js';

const onError = (error) => (error.type === 'OutOfStock' ? new Refused(error.message) : undefined);

async function spawn(code) {
  const script = runScript(`${code}\nconsole.log('true');`);
  onTestFinished(() => void script.child.kill('SIGKILL'));
  await script.firstLine();
  return script.child;
}

const spawnWarehouse = ({ file, taskQueue }) =>
  spawn(`import { warehouseWorker } from './test/support/activities/warehouse.js';
    await warehouseWorker(${JSON.stringify({ ...inject('temporal'), file, taskQueue })});`);

test('that worker is killed after the effect: a lookup finds the call, and a refusal undoes it', async () => {
  const stock = newStock();
  const tool = activityTool({ ...stock.fields, onError, timeout: '3s', lookupActivity: 'find', settleWithin: '1s' });
  const [{ takeback }, first] = await Promise.all([serve({ tools: [tool] }), spawnWarehouse(stock)]);
  const saga = await takeback.start(reserving({ sku: 'a', wait: 'after' }, { sku: 'none' }));
  await until(() => stock.held().length);
  first.kill('SIGKILL');
  await spawnWarehouse(stock);

  const { steps } = await saga.wait();
  expect(steps).toMatchObject([{ state: 'undone', attempts: [{ outcome: 'unknown' }] }, { state: 'failed' }]);
  expect(stock.world()).toEqual(['reserve a', 'release a']);
});

test('with no worker on the queue nothing was sent, and nothing starts when one comes', async () => {
  const stock = newStock();
  const { takeback } = await serve({ tools: [activityTool(stock.fields)], queueTimeout: '2s' });
  const { steps } = await (await takeback.start(reserving({ sku: 'a' }))).wait();
  expect(steps[0]).toMatchObject({ state: 'failed', attempts: [{ outcome: 'not-sent', cause: 'no-worker' }] });

  await spawnWarehouse(stock);
  await until(async () => (await (await takeback.start(reserving({ sku: 'b' }))).wait()).status === 'completed');
  expect(stock.world()).toEqual(['reserve b']);
});

test('our worker is killed mid-call: the next one waits for the activity, though a lookup would find nothing', async () => {
  const [stock, server, taskQueue] = [newStock(), inject('temporal'), unique('queue')];
  const fields = { ...stock.fields, lookupActivity: 'find', settleWithin: 0 };
  const takeback = await connect({ ...server, taskQueue });
  onTestFinished(() => takeback.disconnect());
  const [ours] = await Promise.all([
    spawn(`import { activityTool } from 'takeback';
      import { startWorker } from 'takeback/worker';
      await startWorker({ tools: [activityTool(${JSON.stringify(fields)})], taskQueue: '${taskQueue}' }, ${JSON.stringify(server)});`),
    spawnWarehouse(stock),
  ]);
  const saga = await takeback.start(reserving({ sku: 'a', wait: 'before' }));
  await until(() => stock.held().length);
  ours.kill('SIGKILL');
  await serve({ tools: [activityTool(fields)], taskQueue });
  await reaches(saga, ({ steps }) => steps[0].checks.length > 0);
  writeFileSync(`${stock.file}.go`, '');

  const { status, steps } = await saga.wait();
  expect([status, stock.world()]).toEqual(['completed', ['reserve a']]);
  expect(steps[0]).toMatchObject({ result: { id: steps[0].key }, attempts: [{ outcome: 'ok', late: true }] });
});

test('an activity that completes asynchronously holds no slot, and a cancel waits for it', async () => {
  const stock = newStock();
  const tool = activityTool({ ...stock.fields, timeout: '2h', snapshotActivity: 'count' });
  const [{ takeback, ops }] = await Promise.all([serve({ tools: [tool] }), spawnWarehouse(stock)]);
  const saga = await takeback.start(reserving({ sku: 'a', wait: 'token' }));
  await reaches(saga, ({ steps }) => steps[0]?.attempts[0]?.deferred);
  const pending = async () => (await takeback.temporal.workflow.getHandle(saga.id).describe()).raw.pendingActivities;
  await until(async () => (await pending()).length === 0);
  await ops.cancel(saga.id, { by: 'Ana' });
  expect(stock.world()).toEqual(['reserve a']);

  await takeback.temporal.activity.complete(Buffer.from(stock.held()[0], 'base64'), { id: 'later' });
  const { steps } = await saga.wait({ until: 'end' });
  expect(steps[0]).toMatchObject({ state: 'undone', result: { id: 'later' }, attempts: [{ outcome: 'ok' }] });
  expect(stock.world()).toEqual(['reserve a', 'release a']);
});
