// Runs the workflows of `activityTool` beside a user's own `Worker`, whose bundle then needs no change.
import type { Client } from '@temporalio/client';
import { type NativeConnection, Worker, type WorkerPlugin } from '@temporalio/worker';
import type { Logger } from 'pino';
import { projectKeyOf } from '../platform/codec/codec.js';
import { WORKER_OPTIONS } from './activities.js';
import { workflowBundle } from './bundle.js';
import { guardingConverter } from './private/codec.js';

interface Options {
  client: Client;
  taskQueue: string;
  activities: object;
  logger: Logger;
}

export function activityCallsPlugin({ client, taskQueue, activities, logger }: Options): WorkerPlugin {
  let connection: NativeConnection | undefined;

  async function serve(running: Promise<void>): Promise<void> {
    const project = projectKeyOf(client);
    const worker = await Worker.create({
      ...WORKER_OPTIONS,
      connection,
      taskQueue,
      activities,
      namespace: client.options.namespace,
      dataConverter: project ? guardingConverter(client, project) : client.options.dataConverter,
      workflowBundle: { code: await workflowBundle(logger) },
      // Each history is a few events, and may wait for days.
      maxCachedWorkflows: 0,
    });
    // It stops last, since a call that the user's worker is finishing may still need it.
    await worker.runUntil(running.catch(() => undefined));
  }

  return {
    name: 'takeback.activity-calls',
    configureWorker(options) {
      ({ connection } = options);
      return options;
    },
    async runWorker(worker, next) {
      const running = next(worker);
      const serving = serve(running).catch((err: unknown) => {
        logger.error({ err }, "The worker that starts other workers' activities failed");
        if (worker.getState() === 'RUNNING') worker.shutdown();
        throw err;
      });
      for (const result of await Promise.allSettled([running, serving]))
        if (result.status === 'rejected') throw result.reason;
    },
  };
}
