// `activityTool` on the private embedded server.
import { fileURLToPath } from 'node:url';
import { NativeConnection, Worker } from '@temporalio/worker';
import { activityTool } from 'takeback';
import { connect } from 'takeback/client';
import { startWorker, takebackWorkerOptions } from 'takeback/worker';
import { expect, onTestFinished, test } from 'vitest';
import { acquireServer } from '../../../dist/platform/server/server.js';
import { newStock, reserving, thereAndBack, warehouse } from '../../support/activities/stock.js';
import { activitiesOn } from '../../support/activities/warehouse.js';
import { ANY_PORTS, keylessClient, newProject } from '../../support/embedded/private.js';
import { reaches, silent } from '../../support/harness.js';
import { canary } from '../../support/secrets/search.js';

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
    workflowsPath: fileURLToPath(new URL('../../support/activities/workflows.js', import.meta.url)),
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
