import type { Readable } from 'node:stream';

/** Content in the blob store, by its SHA-256 in hex. It is plain JSON, so a snapshot or a result can hold it. */
export type BlobRef = { $blob: string; bytes: number };

/** The blob store, as a hook sees it. What a hook puts or keeps stays for as long as its step may need it. */
export interface Blobs {
  /** Streams the content in, and resolves once it is durable. Equal content is stored once. */
  put(content: Readable | Uint8Array | string): Promise<BlobRef>;
  /** Keeps blobs that were put before, for this step too. Resolves to those that are gone, and must be put again. */
  keep(refs: BlobRef[]): Promise<BlobRef[]>;
  /** Streams the content out. The stream fails if the blob is missing and, before it ends, if it is damaged. */
  open(ref: BlobRef): Readable;
  /** The whole content, checked. */
  read(ref: BlobRef): Promise<Buffer>;
}
