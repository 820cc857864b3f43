// The records of what undos have saved. They are found by saga and step, with no help from the ledger.
import { json } from 'node:stream/consumers';
import type { BlobRef, BlobStore } from '../../contract/blobs.js';
import { isOwnName, type Pin, savedFolder } from './layout.js';

/** A pin that also says where the list of its copies is. */
export interface SavedPin extends Pin {
  /** The key of the call that was undone. A saga's id can be used again; a key cannot. */
  key: string;
  /** Holds `Copies` as JSON. Paths go there, because a pin is not encrypted. */
  list: BlobRef;
}

/** The records of a saga, or of one of its steps, the oldest first. */
export async function savedPins(store: BlobStore, saga: string, step?: string): Promise<SavedPin[]> {
  const entries = [];
  for await (const entry of store.list(savedFolder(saga, step))) if (isOwnName(entry.name)) entries.push(entry);
  const pins: SavedPin[] = [];
  for (const { name } of entries.sort((a, b) => a.writtenAt - b.writtenAt)) {
    const source = await store.read(name);
    if (source) pins.push((await json(source)) as SavedPin);
  }
  return pins;
}
