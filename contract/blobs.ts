import type { Readable } from 'node:stream';
import { isObject, type Json } from './common/json.js';

/** Content in the blob store, by its SHA-256 in hex. It is plain JSON, so a snapshot or a result can hold it. */
export type BlobRef = { $blob: string; bytes: number };

/** A blob that refers to other blobs. `text` is its own content. */
export interface BlobTree {
  ref: BlobRef;
  text: string;
  leaves: BlobRef[];
  branches: BlobTree[];
}

/** How to get the leaves of a tree that the store lacks. Each method fails if a leaf no longer has that content. */
export interface Leaves {
  /** Puts each of them. */
  put(gone: BlobRef[]): Promise<void>;
  /** Gives each of them whole, to be packed. They are small. */
  read(gone: BlobRef[]): AsyncIterable<{ ref: BlobRef; content: Buffer }>;
}

/** A file or a link, as an undo saved it before replacing it. */
export type Copy = { path: string } & ({ mode: number; content: BlobRef } | { target: string });

/** What one attempt of an undo stored. Each `path` counts from `root`, or from the working directory if there is none. */
export interface Copies {
  root?: string;
  files: Copy[];
  /** The paths, or other parts of a state, that the attempt set out to restore. */
  restoring?: string[];
}

/** The blob store, as a hook sees it. What a hook puts or keeps stays for as long as its step may need it. */
export interface Blobs {
  /** Streams the content in, and resolves once it is durable. Equal content is stored once. */
  put(content: Readable | Uint8Array | string): Promise<BlobRef>;
  /** Keeps blobs that were put before, for this step too. Resolves to those that are gone, and must be put again. */
  keep(refs: BlobRef[]): Promise<BlobRef[]>;
  /**
   * @internal Stores the nodes of these trees, and keeps all that they refer to. With `leaves`, it also stores those
   * that the store lacks. What it writes is in proportion to the nodes that are new.
   */
  keepTrees(trees: BlobTree[], leaves?: Leaves): Promise<void>;
  /** Streams the content out. The stream fails if the blob is missing and, before it ends, if it is damaged. */
  open(ref: BlobRef): Readable;
  /** All of the content. Rejects if it does not match its hash. */
  read(ref: BlobRef): Promise<Buffer>;
  /**@internal Lists, for `takeback restore`, copies whose content has been put. `key` is that of the step's call. */
  save(key: string, copies: Copies): Promise<void>;
  /** @internal What this attempt has saved or, with `earlier`, what all attempts of the undo have. */
  saved(key: string, options: { earlier: boolean }): Promise<Copies[]>;
}

/**
 * What the ledger holds in place of large arguments, or a large result, snapshot or preview. A small value that has
 * the same shape is wrapped too, with no hash and all of it as `preview`, so that it is never read as a reference.
 */
export type StoredValue = { $value: string | null; bytes: number; preview: Json };

export function isStored(value: unknown): value is StoredValue {
  if (!isObject(value) || typeof value.bytes !== 'number' || value.preview === undefined) return false;
  return value.$value === null || (typeof value.$value === 'string' && /^[0-9a-f]{64}$/.test(value.$value));
}

export interface StoreEntry {
  name: string;
  bytes: number;
  /** In milliseconds since 1970. */
  writtenAt: number;
}

/** Where blobs are kept: bytes under names such as `content/ab/ab12…`. Every read sees each write that has resolved. */
export interface BlobStore {
  /** For people: a folder's path, or an address such as `s3://bucket/prefix`. */
  readonly location: string;
  /** Replaces what the name holds, all at once or not at all, and resolves once that is durable. */
  write(name: string, content: Readable | Uint8Array): Promise<void>;
  /** Resolves to nothing if there is no such name. */
  read(name: string): Promise<Readable | undefined>;
  /** The size of each name, or nothing for one that is not there. */
  sizes(names: string[]): Promise<(number | undefined)[]>;
  /** Every name under `folder`, at any depth. */
  list(folder: string): AsyncIterable<StoreEntry>;
  /** Durable, and at no moment is the content under neither name. Resolves to false if `from` is not there. */
  move(from: string, to: string): Promise<boolean>;
  /** A name that is not there is no error. */
  remove(name: string): Promise<void>;
  /** Discards unfinished writes from before that time, if `list` does not show them. */
  abandonWrites?(before: number): Promise<void>;
}

/** Whether a `blobs` setting is a folder's path or a store. An address such as `s3://…` is neither. */
export function namesStore(value: unknown): boolean {
  if (typeof value === 'string') return value.trim() !== '' && !/^\w+:\/\/|\0/.test(value);
  const methods = ['write', 'read', 'sizes', 'list', 'move', 'remove'];
  return isObject(value) && methods.every((name) => typeof value[name] === 'function');
}
