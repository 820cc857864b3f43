// A client with no keys would put its plans in history in clear, although its workers encrypt.
import { keysOf } from '../platform/codec/codec.js';
import { TakebackError } from '../contract/errors.js';
import { HAS_KEYS, KEYS_SETTING } from '../platform/codec/keys.js';
import { millisOf } from '../platform/history/run-log.js';
import type { Link } from './link.js';

const ASK_TIME = 3000;

/** Whether the worker that last polled the queue encrypts. Nothing if Temporal knows of no worker, or does not say. */
async function workerEncrypts({ client, taskQueue: name }: Link): Promise<boolean | undefined> {
  const request = { namespace: client.options.namespace, taskQueue: { name } };
  const answer = await client
    .withDeadline(Date.now() + ASK_TIME, () => client.workflowService.describeTaskQueue(request))
    .catch(() => undefined);
  const [latest] = answer?.pollers.toSorted((a, b) => millisOf(b.lastAccessTime) - millisOf(a.lastAccessTime)) ?? [];
  return latest?.identity?.endsWith(HAS_KEYS);
}

/** Returns a function that throws if this client lacks keys that its workers have. It asks until it has seen a worker without. */
export function keyCheck(link: Link): () => Promise<void> {
  let asking: Promise<boolean | undefined> | undefined;
  return async () => {
    if (link.ownWorker || keysOf(link.client)) return;
    const encrypts = await (asking ??= workerEncrypts(link));
    if (encrypts !== false) asking = undefined;
    if (!encrypts) return;
    throw new TakebackError(
      'no-key',
      `The workers of task queue "${link.taskQueue}" encrypt, and this client has no keys. Give it the same ${KEYS_SETTING}. Nothing was sent.`,
    );
  };
}
