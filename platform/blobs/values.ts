// Large JSON values as blobs, with a reference in their place.
import { type Blobs, type BlobStore, isStored, type StoredValue } from '../../contract/blobs.js';
import type { Json } from '../../contract/common/json.js';
import { LIMITS } from '../../contract/limits.js';
import { BlobLost, readBlob } from './content.js';
import { previewOf } from './preview.js';

export const PREVIEW_BYTES = 1024;

export interface PackOptions {
  /** The size past which the value is stored. */
  over?: number;
  /** The saga that a client is sending the value to. */
  sentTo?: string;
}

/**
 * The first line of a blob that a client sent. A worker follows a reference from outside only to a blob that names the
 * saga here, so knowing a hash is not enough to read a checkpoint or another saga's values. JSON never starts so.
 */
const label = (saga: string): string => `sent to ${JSON.stringify(saga)}\n`;

/** The value as it travels without a store. */
export function inline(value: Json): Json {
  return isStored(value) ? { $value: null, bytes: Buffer.byteLength(JSON.stringify(value)), preview: value } : value;
}

export async function packValue(blobs: Blobs, value: Json, options: PackOptions = {}): Promise<Json> {
  const { over = LIMITS.ledgerValueBytes, sentTo } = options;
  const text = JSON.stringify(value);
  const bytes = Buffer.byteLength(text);
  if (bytes <= over) return inline(value);
  const { $blob } = await blobs.put(sentTo === undefined ? text : label(sentTo) + text);
  return { $value: $blob, bytes, preview: previewOf(value, Math.min(over, PREVIEW_BYTES)) } satisfies StoredValue;
}

/** The whole value. With `sentTo`, only one that a client sent to that saga. */
export async function unpackValue(store: BlobStore, value: Json, sentTo?: string): Promise<Json> {
  if (!isStored(value)) return value;
  if (value.$value === null) return value.preview;
  const text = (await readBlob(store, { $blob: value.$value, bytes: value.bytes }, 2 * LIMITS.planBytes)).toString();
  if (sentTo !== undefined && !text.startsWith(label(sentTo)))
    throw new BlobLost(`blob ${value.$value} was not sent to this saga`);
  return JSON.parse(text.startsWith('sent to ') ? text.slice(text.indexOf('\n')) : text) as Json;
}
