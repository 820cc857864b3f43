// A step takes its snapshot twice: when it is prepared, and again under its lock. The second need not store anything.
import type { BlobStore } from '../../contract/blobs.js';
import type { Owner } from './layout.js';

/** Far less than the day for which a collector leaves every pin alone. */
const REMEMBERED_FOR = 60_000;
const MOST_REMEMBERED = 1000;

/** When each put ended, the oldest first. */
const putsIn = new WeakMap<BlobStore, Map<string, number>>();

/** The hashes that this process has just pinned and written for this owner. */
export function recentPuts(store: BlobStore, owner: Owner): { has(hash: string): boolean; add(hash: string): void } {
  const puts = putsIn.get(store) ?? new Map<string, number>();
  putsIn.set(store, puts);
  const keyOf = (hash: string): string => JSON.stringify([owner.namespaceId, owner.saga, owner.step, hash]);
  return {
    has: (hash) => Date.now() - (puts.get(keyOf(hash)) ?? 0) < REMEMBERED_FOR,
    add(hash) {
      puts.delete(keyOf(hash));
      puts.set(keyOf(hash), Date.now());
      const [oldest = ''] = puts.keys();
      if (puts.size > MOST_REMEMBERED) puts.delete(oldest);
    },
  };
}
