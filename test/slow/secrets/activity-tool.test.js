// What another worker's activity gets, with encryption keys and on the private embedded server.
import { fileURLToPath } from 'node:url';
import { NativeConnection, Worker } from '@temporalio/worker';
import { activityTool } from 'takeback';
import { connect, dataConverter } from 'takeback/client';
import { operator } from 'takeback/operator';
import { startWorker, takebackWorkerOptions } from 'takeback/worker';
import { expect, inject, onTestFinished, test } from 'vitest';
import { acquireServer } from '../../../dist/platform/server/server.js';
import { newStock, reserving } from '../../support/activities/stock.js';
import { activitiesOn, warehouseWorker } from '../../support/activities/warehouse.js';
import { ANY_PORTS, keylessClient, newProject } from '../../support/embedded/private.js';
import { reaches, serve, silent, until } from '../../support/harness.js';
import { canary, leaks, newKey, newNamespace, rawRecords } from '../../support/secrets/search.js';

async function warehouse(options) {
  const worker = await warehouseWorker(options);
  onTestFinished(() => worker.stop());
}

async function thereAndBack(takeback, stock, sku) {
  const { id, status } = await (await takeback.start(reserving({ sku }))).wait();
  expect(status).toBe('completed');
  await operator(takeback).undo(id, { by: 'Ana' });
  expect((await takeback.get(id).wait()).status).toBe('undone');
  expect(stock.world()).toEqual([`reserve ${sku}`, `release ${sku}`]);
}

async function withKeys(fields, sharesCodec) {
  const [stock, encryptionKeys] = [newStock(), newKey('a')];
  const server = { address: inject('temporal').address, namespace: await newNamespace() };
  const { takeback } = await serve({ tools: [activityTool({ ...stock.fields, ...fields })], encryptionKeys }, server);
  await warehouse({ ...server, ...stock, dataConverter: sharesCodec ? dataConverter(encryptionKeys) : undefined });
  return { takeback, stock };
}

test('with keys, a worker that shares the codec gets its arguments, and history shows none', async () => {
  const [{ takeback, stock }, sku] = [await withKeys({}, true), canary()];
  await thereAndBack(takeback, stock, sku);
  const written = async () => {
    const records = await rawRecords(takeback.temporal);
    return records.rows.filter(({ type }) => type.name === 'takebackActivity').length === 2 && records;
  };
  expect(leaks(await until(written))).toEqual([]);
});

test('with keys, a plain worker runs nothing, and the failure names the next step', async () => {
  const { takeback, stock } = await withKeys({ retry: { attempts: 1 } });
  const { steps } = await (await takeback.start(reserving({ sku: 'a' }))).wait();
  expect([steps[0].state, stock.world()]).toEqual(['failed', []]);
  expect(steps[0].reason).toContain('plaintext: true');
});

test('with keys and plaintext, a plain worker is enough', async () => {
  const { takeback, stock } = await withKeys({ plaintext: true });
  await thereAndBack(takeback, stock, 'a');
});

async function privateServer() {
  const server = await acquireServer({ directory: newProject(), ...ANY_PORTS });
  const { address } = server.target;
  const takeback = await connect({ address });
  onTestFinished(() => Promise.all([takeback.disconnect(), server.release()]));
  return { address, takeback };
}

test('on the private server a plain worker is enough, but secrets are not sent to it unasked', async () => {
  const [{ address, takeback }, stock] = [await privateServer(), newStock()];
  const secret = activityTool({ ...stock.fields, name: 'stock.secret', secrets: ['pin'] });
  const worker = await startWorker({ tools: [activityTool(stock.fields), secret] }, { address, logger: silent });
  onTestFinished(() => worker.stop());
  await warehouse({ address, ...stock });
  const { steps } = await (await takeback.start({ steps: [{ tool: secret.name, args: { pin: canary() } }] })).wait();
  expect(steps[0]).toMatchObject({ state: 'failed', reason: expect.stringContaining('plaintext: true') });
  await thereAndBack(takeback, stock, 'a');
});

test("a user's own worker can serve the activities too, with its bundle unchanged", async () => {
  const [{ address, takeback }, stock] = [await privateServer(), newStock()];
  const [{ client }, connection] = [keylessClient(address), await NativeConnection.connect({ address })];
  onTestFinished(() => connection.close());
  const config = { tools: [activityTool({ ...stock.fields, taskQueue: 'takeback', timeout: '1h' })] };
  const options = { client, taskQueue: 'takeback', activities: activitiesOn(stock.file), logger: silent };
  const worker = await Worker.create({
    connection,
    workflowsPath: fileURLToPath(new URL('../../support/embedded/two-sagas.js', import.meta.url)),
    ...(await takebackWorkerOptions(config, options)),
  });
  await worker.runUntil(async () => {
    await thereAndBack(takeback, stock, 'a');
    const saga = await takeback.start(reserving({ sku: 'b', wait: 'token' }));
    await reaches(saga, ({ steps }) => steps[0]?.attempts[0]?.deferred && stock.held().length);
    await client.activity.complete(Buffer.from(stock.held()[0], 'base64'), { id: 'later' });
    expect((await saga.wait({ until: 'end' })).steps[0].result).toEqual({ id: 'later' });
  });
});
