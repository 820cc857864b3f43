// Runs the workflows of `activityTool`. They have a queue and a `Worker` of their own, so a user's bundle needs no change.
import type { Client } from '@temporalio/client';
import { type NativeConnection, Worker, type WorkerPlugin } from '@temporalio/worker';
import type { Logger } from 'pino';
import { activityCallsQueue, ENDED_ACTIVITY } from '../contract/protocol/other-workers.js';
import { projectKeyOf } from '../platform/codec/codec.js';
import { WORKER_OPTIONS } from './activities.js';
import { runBeside } from './beside.js';
import { workflowBundle } from './bundle.js';
import { guardingConverter } from './private/codec.js';

interface Options {
  client: Client;
  /** The catalog's. */
  taskQueue: string;
  /** takeback's activities. */
  activities: Record<string, unknown>;
  logger: Logger;
}

/** It stops only after `others` has settled, since a call that they are finishing may still need it. */
export async function serveActivityCalls(
  { client, taskQueue, activities, logger }: Options,
  connection: NativeConnection | undefined,
  others: Promise<unknown>,
): Promise<void> {
  const project = projectKeyOf(client);
  try {
    const worker = await Worker.create({
      ...WORKER_OPTIONS,
      connection,
      namespace: client.options.namespace,
      taskQueue: activityCallsQueue(taskQueue),
      activities: { [ENDED_ACTIVITY]: activities[ENDED_ACTIVITY] },
      dataConverter: project ? guardingConverter(client, project) : client.options.dataConverter,
      workflowBundle: { code: await workflowBundle(logger) },
      // Each history is a few events, and may wait for days.
      maxCachedWorkflows: 0,
    });
    await worker.runUntil(Promise.allSettled([others]));
  } catch (err) {
    logger.error({ err }, "The worker that starts other workers' activities failed");
    throw err;
  }
}

/** For a user's own `Worker`. */
export function activityCallsPlugin(options: Options): WorkerPlugin {
  return runBeside('takeback.activity-calls', (connection, running) =>
    serveActivityCalls(options, connection, running),
  );
}
