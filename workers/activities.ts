import type { Client } from '@temporalio/client';
import type { Logger } from 'pino';
import { namespaceIdOf } from '../platform/blobs/locate.js';
import { sealedStore } from '../platform/blobs/sealed.js';
import type { BlobStore } from '../contract/blobs.js';
import type { Catalog } from '../contract/catalog/catalog.js';
import { configuredKeysOf } from '../platform/codec/codec.js';
import { TakebackError } from '../contract/errors.js';
import { readKeys } from '../platform/codec/keys.js';
import { addMissingPointers } from './pointers.js';
import { reachesEmbedded, requireKeyForSecrets } from './require-key.js';
import { ensureSearchAttributes } from './search-attributes.js';

/** These bound how long a saga waits for a worker that has died. */
export const WORKER_OPTIONS = { stickyQueueScheduleToStartTimeout: 2000, maxHeartbeatThrottleInterval: 1000 };

interface Options {
  client: Client;
  store: BlobStore;
  logger: Logger;
  /** The server is the project's embedded one. */
  embedded?: boolean;
}

/** Prepares the namespace, and makes the activities that serve the catalog. */
export async function activitiesFor(
  catalog: Catalog,
  { client, store, logger, embedded = reachesEmbedded(client) }: Options,
): Promise<{ activities: Record<string, (input: never) => Promise<unknown>>; namespaceId: string }> {
  if ((catalog.encrypted || readKeys()) && !configuredKeysOf(client)) {
    throw new TakebackError(
      'invalid-config',
      "Encryption keys are set, but this worker's client does not have them. Give `startWorker` the option `encryptionKeys`, or a client of your own the `dataConverter()` of 'takeback/client'.",
    );
  }
  if (!embedded) requireKeyForSecrets(catalog, client);
  const [namespaceId, attributes, { temporalActivities }] = await Promise.all([
    namespaceIdOf(client),
    ensureSearchAttributes(client),
    import('./ports.js'),
    addMissingPointers(client, logger),
  ]);
  for (const { name, reason, command } of attributes.missing) {
    const message = `Sagas will run without search attributes, because of ${name}: ${reason}. To add it: ${command}`;
    logger.warn({ attribute: name }, message);
  }
  const activities = temporalActivities(client, {
    catalog,
    logger,
    store: sealedStore(store, configuredKeysOf(client)),
    namespaceId,
    searchAttributes: attributes.ready,
  });
  return { activities, namespaceId };
}
