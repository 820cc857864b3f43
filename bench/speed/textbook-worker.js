// A plain Temporal worker with default settings. It runs eager activities wherever the server allows them.
import { fileURLToPath } from 'node:url';
import { ApplicationFailure } from '@temporalio/common';
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { add, remove, report } from './world.js';

const { target, taskQueue } = JSON.parse(process.argv[2]);
const logger = new DefaultLogger('ERROR');
Runtime.install({ logger });
const workflowsPath = fileURLToPath(new URL('textbook-workflows.js', import.meta.url));
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address: target.address }),
  namespace: target.namespace,
  taskQueue,
  workflowBundle: await bundleWorkflowCode({ workflowsPath, logger }),
  activities: {
    add,
    remove,
    nothing: async () => {},
    refuse: () => Promise.reject(ApplicationFailure.nonRetryable('declined')),
  },
});
report();
await worker.run();
