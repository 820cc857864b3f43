import { setMaxListeners } from 'node:events';
import { Client, type ConnectionLike } from '@temporalio/client';
import { DEFAULT_TASK_QUEUE } from '../../contract/protocol/names.js';
import { sealedStore } from '../../platform/blobs/sealed.js';
import { configuredKeysOf, keysOf, type LateKeys } from '../../platform/codec/codec.js';
import { connectClient } from '../../platform/temporal/connect.js';
import type { Target } from '../../platform/temporal/target.js';
import type { Link } from '../link.js';
import { createTakeback, type Takeback } from '../takeback.js';
import { temporalBackend } from './backend.js';
import { keyCheck } from './workers.js';

interface OpenOptions extends Partial<
  Pick<Link, 'taskQueue' | 'ownWorker' | 'wakeWorker' | 'workerSleeps' | 'blobs' | 'secrets' | 'caller'>
> {
  encryptionKeys?: string;
  lateKeys?: LateKeys;
  workerConnection?: ConnectionLike;
  onDisconnect?: () => Promise<void>;
}

/** A client on a Temporal server. */
export async function openTakeback(target: Target, options: OpenOptions = {}): Promise<Takeback> {
  const { encryptionKeys, lateKeys, onDisconnect, ownWorker = false, blobs, workerConnection, ...settings } = options;
  const taskQueue = options.taskQueue ?? (process.env.TAKEBACK_TASK_QUEUE || DEFAULT_TASK_QUEUE);
  const client = await connectClient(target, encryptionKeys, lateKeys);
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const { namespace, dataConverter } = client.options;
  const eager = workerConnection && new Client({ connection: workerConnection, namespace, dataConverter });
  const connection = { client, target, closed: closing.signal, ownQueue: ownWorker ? taskQueue : undefined, eager };
  const link: Link = {
    ...settings,
    backend: temporalBackend(connection),
    target,
    taskQueue,
    ownWorker,
    closed: closing.signal,
    keys: () => keysOf(client),
    requireKeys: keyCheck(connection, taskQueue),
    async blobs() {
      const found = await blobs?.();
      return found && { ...found, store: sealedStore(found.store, configuredKeysOf(client)) };
    },
  };
  let closed: Promise<void> | undefined;
  return Object.assign(createTakeback(link), {
    temporal: client,
    disconnect() {
      closing.abort();
      return (closed ??= client.connection.close().then(onDisconnect));
    },
  });
}
