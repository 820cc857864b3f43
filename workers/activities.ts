import type { Client } from '@temporalio/client';
import type { Logger } from 'pino';
import { namespaceIdOf } from '../blobs/locate.js';
import type { BlobStore } from '../contract/blobs.js';
import type { Catalog } from '../contract/catalog.js';
import { ensureSearchAttributes } from './search-attributes.js';

/** These bound how long a saga waits for a worker that has died. */
export const WORKER_OPTIONS = { stickyQueueScheduleToStartTimeout: 2000, maxHeartbeatThrottleInterval: 1000 };

/** Readies the namespace, and makes the activities that serve the catalog. */
export async function activitiesFor(
  catalog: Catalog,
  { client, store, logger }: { client: Client; store: BlobStore; logger: Logger },
): Promise<{ activities: Record<string, (input: never) => Promise<unknown>>; namespaceId: string }> {
  const [namespaceId, attributes, { createActivities }] = await Promise.all([
    namespaceIdOf(client),
    ensureSearchAttributes(client),
    import('../activities/index.js'),
  ]);
  for (const { name, reason, command } of attributes.missing) {
    const message = `Sagas will run without search attributes, because of ${name}: ${reason}. To add it: ${command}`;
    logger.warn({ attribute: name }, message);
  }
  const activities = createActivities({
    catalog,
    logger,
    client,
    store,
    namespaceId,
    searchAttributes: attributes.ready,
  });
  return { activities, namespaceId };
}
