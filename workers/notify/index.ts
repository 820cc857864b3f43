import type { WorkerOptions } from '@temporalio/worker';
import { ACTIVITIES, noticeQueue } from '../../contract/protocol/names.js';
import type { Delivery } from '../../contract/protocol/notice.js';
import { deliver, type NotifierHost } from './deliver.js';
import { configuredConsole } from './links.js';

export { watchSagas } from './watcher.js';

/** For the `Worker` that delivers notices. */
export function noticeWorkerOptions(host: NotifierHost): WorkerOptions {
  // A bad address is refused now, and not at each delivery.
  configuredConsole();
  return {
    taskQueue: noticeQueue(host.taskQueue),
    activities: { [ACTIVITIES.deliver]: (delivery: Delivery) => deliver(host, delivery) },
    maxConcurrentActivityTaskExecutions: 20,
    maxConcurrentWorkflowTaskExecutions: 4,
    // A notice's history is a few events, and it may wait for days.
    maxCachedWorkflows: 0,
    // A delivery that is cut off is tried again, so a slow receiver need not hold up a shutdown.
    shutdownGraceTime: 3000,
  };
}
