import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import type { Worker } from '@temporalio/worker';

const IDLE_SECONDS = 10;

type Activity = (...inputs: never[]) => Promise<unknown>;

/**
 * Makes each activity fail when the worker's grace is over, so that a tool which hangs cannot hold up a shutdown.
 * The saga then treats the call as it would after a worker's death: as one that may still land.
 */
export function abandonAfterGrace(activities: Record<string, Activity>): Record<string, Activity> {
  const wrap =
    (activity: Activity): Activity =>
    (...inputs) => {
      const { cancellationSignal: signal } = Context.current();
      return new Promise((resolve, reject) => {
        signal.addEventListener('abort', () => {
          if ((signal.reason as Error).message === 'WORKER_SHUTDOWN') reject(new Error('the worker was stopped'));
        });
        activity(...inputs).then(resolve, reject);
      });
    };
  return Object.fromEntries(Object.entries(activities).map(([name, activity]) => [name, wrap(activity)]));
}

/**
 * Resolves `true` once every worker has been stopping, with nothing to do, for some seconds, and `false` once they have
 * stopped. The SDK waits for the server to end each open poll, and a server that is down never does.
 */
export async function idleWhileStopping(workers: Worker[]): Promise<boolean> {
  const idle = (worker: Worker): boolean => {
    const { runState, numInFlightActivities, numInFlightWorkflowActivations } = worker.getStatus();
    return runState !== 'RUNNING' && numInFlightActivities + numInFlightWorkflowActivations === 0;
  };
  for (let seconds = 0; seconds < IDLE_SECONDS; seconds = workers.every(idle) ? seconds + 1 : 0) {
    await sleep(1000, undefined, { ref: false });
    if (workers.every((worker) => ['STOPPED', 'FAILED'].includes(worker.getState()))) return false;
  }
  return true;
}
