// A worker and a workflow of your own, with takeback's steps, gates and unwind in them.
// Run it with TEMPORAL_ADDRESS set, for example to the address that `takeback dev` prints.
import { randomUUID } from 'node:crypto';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { connect } from 'takeback/client';
import { files } from 'takeback/files';
import { operator } from 'takeback/operator';
import { takebackWorkerOptions } from 'takeback/worker';

const address = process.env.TEMPORAL_ADDRESS ?? '127.0.0.1:7233';
const folder = mkdtempSync(join(tmpdir(), 'takeback-orders-'));
const root = mkdtempSync(join(folder, 'orders-'));
const config = { tools: [...files({ root })], blobs: join(folder, 'blobs') };

const client = new Client({ connection: await Connection.connect({ address }) });
const connection = await NativeConnection.connect({ address });
const taskQueue = `orders-${randomUUID()}`;
const worker = await Worker.create({
  connection,
  workflowsPath: fileURLToPath(new URL('./workflows.js', import.meta.url)),
  ...(await takebackWorkerOptions(config, { client, taskQueue, activities: { quote: async () => 4200 } })),
});

const takeback = await connect({ address });
await worker.runUntil(async () => {
  for (const answer of ['approve', 'reject']) {
    const customer = `${answer}-${randomUUID().slice(0, 8)}`;
    const order = await client.workflow.start('order', { workflowId: customer, taskQueue, args: [customer] });

    // An operator finds the gate in the inbox, as with any other saga.
    let waiting;
    while (!waiting) {
      await new Promise((resolve) => setTimeout(resolve, 200));
      waiting = (await operator(takeback).inbox({ agent: 'orders' })).find(({ id }) => id === `order-${customer}`);
    }
    await operator(takeback)[answer](waiting.id, { gate: waiting.gates[0].code, by: 'the example' });

    await order.result().catch((error) => console.log(error.cause.message));
    const { status } = await takeback.get(waiting.id).ledger();
    const left = readdirSync(root, { recursive: true }).filter((path) => path.startsWith(answer));
    console.log(`${answer}: the saga is ${status}, and left ${left.length} paths`);
  }
});
await Promise.all([takeback.disconnect(), connection.close(), client.connection.close()]);
rmSync(folder, { recursive: true });
