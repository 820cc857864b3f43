// What Temporal knows of the workers: whether one polls, whether it encrypts, and why a saga is not moving.
import { TakebackError } from '../../contract/errors.js';
import { ACTIVITIES } from '../../contract/protocol/names.js';
import { excerpt, oneLine } from '../../contract/common/text.js';
import { configuredKeysOf, projectKeyOf } from '../../platform/codec/codec.js';
import { HAS_KEYS, IS_PRIVATE, KEYS_SETTING } from '../../platform/codec/keys.js';
import { messageIn, millisOf } from '../../platform/history/run-log.js';
import { NoWorker } from '../health.js';
import { type Connection, request } from './request.js';

/** A worker polls at least once a minute. Temporal goes on listing a dead one for five. */
const POLL_INTERVAL = 75_000;
const NEVER_POLLED_GRACE = 3000;
const NOT_POLLED_GRACE = 12_000;
const KEY_CHECK_TIMEOUT = 3000;
const [WORKFLOW_TASKS, ACTIVITY_TASKS] = [1, 2];

/** The worker that last polled the queue, if Temporal knows of one. */
async function lastPoller(
  connection: Connection,
  name: string,
  taskQueueType: number,
  timeout?: number,
): Promise<{ at: number; identity: string } | undefined> {
  const { options, workflowService } = connection.client;
  const queue = { namespace: options.namespace, taskQueue: { name }, taskQueueType };
  const { pollers } = await request(connection, () => workflowService.describeTaskQueue(queue), timeout);
  return pollers
    .map(({ lastAccessTime, identity }) => ({ at: millisOf(lastAccessTime), identity: identity ?? '' }))
    .sort((a, b) => b.at - a.at)[0];
}

export async function isPolled(connection: Connection, queue: string): Promise<boolean> {
  // A tool's own queue has only activity tasks, and a worker with every call slot taken polls only for the others.
  for (const type of [WORKFLOW_TASKS, ACTIVITY_TASKS]) {
    if (((await lastPoller(connection, queue, type))?.at ?? 0) > Date.now() - POLL_INTERVAL) return true;
  }
  return false;
}

/** A client with no keys would put its plans in history in clear. The check runs until it has seen a worker that needs no more keys than it has. */
export function keyCheck(connection: Connection, queue: string): () => Promise<void> {
  let asking: ReturnType<typeof lastPoller> | undefined;
  return async () => {
    const { client, ownQueue, target } = connection;
    const [hasKeys, hasProjectKey] = [configuredKeysOf(client), projectKeyOf(client)];
    const mayBeEmbedded = /^(127\.0\.0\.1|localhost)\b/.test(target.address);
    if (ownQueue === queue || (hasKeys && (hasProjectKey || !mayBeEmbedded))) return;
    asking ??= lastPoller(connection, queue, WORKFLOW_TASKS, KEY_CHECK_TIMEOUT).catch(() => undefined);
    const identity = (await asking)?.identity;
    const lacks =
      identity?.includes(IS_PRIVATE) && !hasProjectKey
        ? `belong to a project's private embedded server, and this client does not have its key. Run it under the account that runs that project, in its folder`
        : identity?.endsWith(HAS_KEYS) && !hasKeys
          ? `encrypt, and this client has no keys. Give it the same ${KEYS_SETTING}`
          : undefined;
    if (lacks || identity === undefined) asking = undefined;
    if (lacks) throw new TakebackError('no-key', `The workers of task queue "${queue}" ${lacks}. Nothing was sent.`);
  };
}

/** Throws if the workflow, which has been silent for `silence` milliseconds, cannot go on by itself. */
export async function diagnose(
  connection: Connection,
  workflowId: string,
  silence: number,
  failure?: string,
): Promise<void> {
  const { client, ownQueue } = connection;
  const { raw, taskQueue } = await request(connection, () => client.workflow.getHandle(workflowId).describe());
  const task = raw.pendingWorkflowTask;
  const load = raw.pendingActivities?.find(({ activityType }) => activityType?.name === ACTIVITIES.load);
  const loadFailure =
    load?.lastFailure?.applicationFailureInfo &&
    (load.attempt ?? 0) > 5 &&
    (await messageIn(load.lastFailure, client.options.loadedDataConverter));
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
  if (!task || task.startedTime || taskQueue === ownQueue) return;
  const waited = Math.min(silence, Date.now() - millisOf(task.scheduledTime));
  const poller = await lastPoller(connection, taskQueue, WORKFLOW_TASKS);
  if (poller ? waited >= NOT_POLLED_GRACE && poller.at < Date.now() - waited : waited >= NEVER_POLLED_GRACE)
    throw new NoWorker(taskQueue, `Saga ${workflowId} is stored, and goes on as soon as there is one.`);
}
