// A loose blob is one that the store holds under its own name, and not in a pack.
import type { Readable } from 'node:stream';
import type { BlobStore } from '../../contract/blobs.js';
import { ASIDE, contentName, hashIn, isList } from './layout.js';

/** Finds it also while a collector has set it aside. */
export async function findLoose(store: BlobStore, hash: string): Promise<Readable | undefined> {
  const found = await store.read(contentName(hash));
  if (found) return found;
  for await (const { name } of store.list(ASIDE)) {
    const aside = hashIn(name) === hash && !isList(name) && (await store.read(name));
    if (aside) return aside;
  }
  // A collector may have put it back between the two reads.
  return store.read(contentName(hash));
}

export async function hasLoose(store: BlobStore, hash: string): Promise<boolean> {
  const isInPlace = async (): Promise<boolean> => (await store.sizes([contentName(hash)]))[0] !== undefined;
  if (await isInPlace()) return true;
  for await (const { name } of store.list(ASIDE)) if (hashIn(name) === hash) return true;
  return isInPlace();
}
