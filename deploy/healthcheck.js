// Exits 0 if Temporal has lately been polled by a worker on this host. The argument is the queue, if not the default.
import { hostname } from 'node:os';
import { DEFAULT_TASK_QUEUE } from '../dist/contract/protocol/names.js';
import { configuredTarget } from '../dist/platform/temporal/target.js';
import { connectClient } from '../dist/platform/temporal/connect.js';

const ACTIVITY_QUEUE = 2;
/** An idle worker starts a new poll every minute. */
const LATELY = 120_000;

const name = process.argv[2] ?? (process.env.TAKEBACK_TASK_QUEUE || DEFAULT_TASK_QUEUE);
try {
  const target = configuredTarget();
  if (!target) throw new Error('TEMPORAL_ADDRESS is not set.');
  const client = await connectClient(target);
  const request = { namespace: target.namespace, taskQueue: { name }, taskQueueType: ACTIVITY_QUEUE };
  const { pollers } = await client.workflowService.describeTaskQueue(request);
  await client.connection.close();
  const ours = pollers.filter(({ identity }) => identity.endsWith(`@${hostname()}`));
  if (!ours.some(({ lastAccessTime }) => Date.now() - Number(lastAccessTime.seconds) * 1000 < LATELY)) {
    throw new Error(`No worker on this host is polling the queue "${name}".`);
  }
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
