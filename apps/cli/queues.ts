import type { Config } from '../../contract/config.js';
import { DEFAULT_TASK_QUEUE } from '../../contract/protocol/names.js';
import { configuredTarget } from '../../platform/temporal/target.js';

/**
 * The queues of a process that agents talk to. On a configured server it leaves a tool's own queue to the workers
 * that hold its credentials, unless it is told to serve it. On the embedded server it may be the only worker.
 */
export function agentServerQueues({ taskQueue }: Config, named?: string[], own: string[] = []): string[] | undefined {
  if (!named && !configuredTarget()) return undefined;
  return [taskQueue ?? (process.env.TAKEBACK_TASK_QUEUE || DEFAULT_TASK_QUEUE), ...(named ?? []), ...own];
}
