// The real activities, in this process.
import { type Logger, pino } from 'pino';
import { Invocation } from '../activities/invocation.js';
import { blobsOf, type Host, performWork } from '../activities/perform.js';
import { wholeWork } from '../activities/whole.js';
import type { BlobStore } from '../contract/blobs.js';
import type { Catalog } from '../contract/catalog.js';
import type { Outcome, Work } from '../contract/messages.js';

export function createHost(catalog: Catalog, store: BlobStore, logger: Logger = pino({ enabled: false })): Host {
  // A drill makes one call at a time, so no resource is ever held.
  const release = (): Promise<void> => Promise.resolve();
  const locks = { acquire: () => Promise.resolve({ release }), releaseEarlier: release };
  return { catalog, logger, locks, store, namespaceId: 'drill' };
}

/** Calls `run` or `undo` as a network that repeats a request would: with no look at the state first. */
export function deliverAgain(work: Work, host: Host): Promise<Outcome> {
  const looks = { snapshot: undefined, lookup: undefined, verifyUndo: undefined, postconditions: undefined };
  const entry = host.catalog.tools.get(work.tool);
  const tools = new Map(entry && [[work.tool, { ...entry, tool: { ...entry.tool, ...looks } }]]);
  return performWork(work, { ...host, catalog: { ...host.catalog, tools } });
}

/** Gives the drill the tool's `snapshot` and `same`, as the activities call them. */
export async function invoke(held: Work, host: Host): Promise<Invocation> {
  const work = await wholeWork(held, host.store);
  const entry = host.catalog.tools.get(work.tool);
  const parsed = await entry?.input.parse(work.args);
  if (!entry || !parsed || 'faults' in parsed) throw new Error(`the arguments no longer fit ${work.tool}`);
  return new Invocation(work, entry, parsed.value, host.logger, blobsOf(work, host));
}
