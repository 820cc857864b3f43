// Why a saga is not moving.
import { TakebackError } from '../contract/errors.js';
import { KEYS_SETTING } from '../platform/codec/keys.js';
import { ACTIVITIES } from '../contract/names.js';
import { excerpt, oneLine } from '../contract/text.js';
import { messageIn, millisOf } from '../platform/history/run-log.js';
import { type Link, reach } from './link.js';

/** A worker polls at least once a minute. Temporal goes on listing a dead one for five. */
const POLL_INTERVAL = 75_000;
const NEVER_POLLED_GRACE = 3000;
const NOT_POLLED_GRACE = 12_000;
const [WORKFLOW_TASKS, ACTIVITY_TASKS] = [1, 2];

/** When a worker last polled the queue; 0 if Temporal knows of none. */
async function lastPoll(link: Link, name: string, taskQueueType: number): Promise<number> {
  const { client } = link;
  const request = { namespace: client.options.namespace, taskQueue: { name }, taskQueueType };
  const { pollers } = await reach(link, () => client.workflowService.describeTaskQueue(request));
  return Math.max(0, ...pollers.map(({ lastAccessTime }) => millisOf(lastAccessTime)));
}

export async function hasWorker(link: Link, queue: string): Promise<boolean> {
  if (link.ownWorker && queue === link.taskQueue) return true;
  // A tool's own queue has only activity tasks, and a worker with every call slot taken polls only for the others.
  for (const type of [WORKFLOW_TASKS, ACTIVITY_TASKS]) {
    if ((await lastPoll(link, queue, type)) > Date.now() - POLL_INTERVAL) return true;
  }
  return false;
}

/** Keeps its parts, for a caller that has better advice about this queue. */
export class NoWorker extends TakebackError {
  constructor(
    readonly queue: string,
    readonly consequence: string,
  ) {
    super(
      'no-worker',
      `No worker is polling task queue "${queue}". ${consequence} Start one with \`takeback worker\`.`,
    );
  }
}

export const noWorker = (queue: string, consequence: string): TakebackError => new NoWorker(queue, consequence);

/** Throws if the workflow, which has been silent for `silence` milliseconds, cannot go on by itself. */
export async function diagnose(link: Link, workflowId: string, silence: number, failure?: string): Promise<void> {
  const { raw, taskQueue } = await reach(link, () => link.client.workflow.getHandle(workflowId).describe());
  const task = raw.pendingWorkflowTask;
  const load = raw.pendingActivities?.find(({ activityType }) => activityType?.name === ACTIVITIES.load);
  const loadFailure =
    load?.lastFailure?.applicationFailureInfo &&
    (load.attempt ?? 0) > 5 &&
    (await messageIn(load.lastFailure, link.client.options.loadedDataConverter));
  const cause = ((task?.attempt ?? 0) > 3 && failure) || loadFailure;
  if (cause && cause.includes(KEYS_SETTING))
    throw new TakebackError(
      'no-key',
      `Workflow ${workflowId} waits, because its worker cannot read it. The worker says: ${oneLine(cause)}`,
    );
  if (cause) {
    const advice = "The worker's log has more. To give up on it, terminate the workflow and run `takeback undo`.";
    throw new TakebackError(
      'stalled',
      `Workflow ${workflowId} is stalled, and keeps failing with ${excerpt(cause)}. ${advice}`,
    );
  }
  if (!task || task.startedTime || (link.ownWorker && taskQueue === link.taskQueue)) return;
  const waited = Math.min(silence, Date.now() - millisOf(task.scheduledTime));
  const polledAt = await lastPoll(link, taskQueue, WORKFLOW_TASKS);
  if (polledAt === 0 ? waited >= NEVER_POLLED_GRACE : waited >= NOT_POLLED_GRACE && polledAt < Date.now() - waited) {
    throw noWorker(taskQueue, `Saga ${workflowId} is stored, and goes on as soon as there is one.`);
  }
}
