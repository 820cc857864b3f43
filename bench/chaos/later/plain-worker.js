// A team's own Temporal worker. It imports nothing of takeback, and checks no deadline.
import { activityInfo, CompleteAsyncError } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { providerAt } from '../api.js';
import { PLAIN_QUEUE } from './terms.js';

const { name, target, url } = JSON.parse(process.argv[2]);
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
const provider = providerAt(url, name);

async function ask(op, args, { key }) {
  const request = { ...args, op, key, taskToken: activityInfo().base64TaskToken };
  const answer = await provider(request, { signal: null }).catch((error) => {
    throw error.status === 402 ? ApplicationFailure.nonRetryable(error.message, 'OutOfStock') : error;
  });
  if (answer?.queued) throw new CompleteAsyncError();
  return answer;
}

Runtime.install({ logger: new DefaultLogger('ERROR') });
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address: target.address }),
  namespace: target.namespace,
  taskQueue: PLAIN_QUEUE,
  activities: {
    reserve: (args, options) => ask('call', args, options),
    release: (args, options) => ask('undo', args, options),
    findReservation: (args, options) => ask('find', args, options).then((result) => result && { result }),
  },
});
process.send({ type: 'ready' });
await worker.run();
