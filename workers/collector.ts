// Collects expired blobs in the background.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { Logger } from 'pino';
import { COLLECTED, PARTIAL, PINS } from '../platform/blobs/layout.js';
import { sealedStore } from '../platform/blobs/sealed.js';
import { configuredKeysOf } from '../platform/codec/codec.js';
import type { BlobStore } from '../contract/blobs.js';
import { messageOf } from '../contract/errors.js';
import { shortHash } from '../contract/common/hash.js';

const HOUR = 3_600_000;

interface Options {
  store: BlobStore;
  client: Client;
  namespaceId: string;
  logger: Logger;
}

async function holdsAny(store: BlobStore, folder: string): Promise<boolean> {
  for await (const _entry of store.list(folder)) return true;
  return false;
}

/** The stamp is in the store, so among a namespace's workers and commands only one collects each hour. */
async function claimHour({ store, namespaceId }: Options): Promise<boolean> {
  const stamp = `${COLLECTED}/${shortHash(namespaceId)}`;
  let used = false;
  for await (const { name, writtenAt } of store.list(COLLECTED)) {
    if (name === stamp && Math.abs(Date.now() - writtenAt) < HOUR) return false;
    used = true;
  }
  // A store that nothing has used is not created.
  if (!used && !(await holdsAny(store, PINS)) && !(await holdsAny(store, PARTIAL))) return false;
  await store.write(stamp, Buffer.from(new Date().toISOString()));
  return true;
}

async function collectIfDue(options: Options, signal: AbortSignal): Promise<void> {
  if (!(await claimHour(options))) return;
  const { store, client, namespaceId, logger } = options;
  const [{ collect }, { needsIn }] = await Promise.all([
    import('../platform/blobs/collect.js'),
    import('../platform/blobs/needs.js'),
  ]);
  // With the keys, it can take what is still needed out of an encrypted pack.
  const sealed = sealedStore(store, configuredKeysOf(client));
  const { expired, doubts } = await collect(sealed, needsIn(client, namespaceId, signal), { signal });
  if (expired.blobs > 0) logger.info(expired, 'Collected expired blobs');
  if (doubts.length > 0 && !signal.aborted) logger.warn({ doubts }, 'Some blobs were kept out of doubt');
}

/** Returns a function that stops it at once: a collection can safely be interrupted anywhere. */
export function startCollector(options: Options): () => void {
  const stopping = new AbortController();
  const { signal } = stopping;
  async function loop(): Promise<void> {
    for (;;) {
      await collectIfDue(options, signal).catch((error: unknown) => {
        if (!signal.aborted) options.logger.warn({ reason: messageOf(error) }, 'Blobs could not be collected');
      });
      await sleep((HOUR / 4) * (1 + Math.random()), undefined, { signal, ref: false });
    }
  }
  loop().catch(() => undefined);
  return () => stopping.abort();
}
