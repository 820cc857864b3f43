// A plain Temporal worker for the textbook saga.
import { ApplicationFailure } from '@temporalio/common';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { providerAt } from '../api.js';
import { TASK_QUEUE } from '../terms.js';

const { name, target, url } = JSON.parse(process.argv[2]);
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
const provider = providerAt(url, name);

/** A key is the same on every retry, and after a reset. */
function ask(op, request) {
  const key = `${request.saga}-${request.step}-${op === 'undo' ? 'undo' : 'call'}`;
  return provider({ ...request, op, key }).catch(({ status, message, headers }) => {
    // A DELETE that finds nothing has nothing left to do.
    if (status === 404 && op === 'undo') return null;
    const nextRetryDelay = status === 429 ? `${headers.get('retry-after')}s` : undefined;
    throw ApplicationFailure.create({ message, nonRetryable: status === 402, nextRetryDelay });
  });
}

const activities = {
  read: (request) => ask('read', request),
  call: (request) => ask('call', request),
  requestApproval: async (saga) => void process.send({ type: 'gate', saga }),
  // It was registered before the call, so it must do no harm if the call never happened.
  async compensate({ request, before, result }) {
    const isRecord = request.effect === 'record';
    const needed = result ?? (request.kind === 'neither' ? isRecord : await ask('find', request));
    if (needed) await ask('undo', { ...request, value: before });
  },
};

Runtime.install({ logger: new DefaultLogger('ERROR') });
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address: target.address }),
  namespace: target.namespace,
  taskQueue: TASK_QUEUE,
  workflowBundle: { codePath: 'textbook.bundle.js' },
  activities,
  stickyQueueScheduleToStartTimeout: 2000,
});
process.send({ type: 'ready' });
await worker.run();
