// Content by its hash, over any store.
import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import pLimit from 'p-limit';
import type { BlobRef, Blobs, BlobStore, Copies } from '../../contract/blobs.js';
import { isSealed, joined, readHeader } from '../codec/cipher.js';
import { sha256 } from '../../contract/common/hash.js';
import { excerpt } from '../../contract/common/text.js';
import { batched } from './batch.js';
import { contentName, freshName, isHash, type Owner, PARTIAL, type Pin, PINS, savedFolder } from './layout.js';
import { findLoose } from './loose.js';
import { packsIn } from './packs.js';
import { recentPuts } from './recent.js';
import { type SavedPin, savedPins } from './saved.js';
import { keepTrees } from './trees.js';

/** The store answered, and does not have these bytes. */
export class BlobLost extends Error {}

/** A stream that ends within this size is written in one piece. */
const SMALL = 256 * 1024;
const readers = pLimit(64);

function hashOf(ref: BlobRef): string {
  const { $blob } = Object(ref) as Partial<BlobRef>;
  if (isHash($blob)) return $blob;
  throw new TypeError(`expected what blobs.put returned, got ${excerpt(ref, 100)}`);
}

async function find(store: BlobStore, hash: string): Promise<Readable | undefined> {
  const found = await store.read(contentName(hash));
  if (found) return found;
  const packed = await packsIn(store).read(hash);
  return packed ? Readable.from([packed]) : findLoose(store, hash);
}

async function* checked(store: BlobStore, ref: BlobRef, most = Infinity): AsyncGenerator<Buffer> {
  const wanted = hashOf(ref);
  const source = await find(store, wanted);
  if (!source) throw new BlobLost(`blob ${wanted} is missing from ${store.location}`);
  const hash = createHash('sha256');
  // The last piece is held back until the hash matches, so no reader gets all of a damaged blob.
  let held: Buffer | undefined;
  let first: Buffer | undefined;
  for await (const piece of source as AsyncIterable<Buffer>) {
    if ((most -= piece.length) < 0) throw new BlobLost(`blob ${wanted} is too large to be a value`);
    hash.update(piece);
    if (held) yield held;
    held = piece;
    first ??= piece;
  }
  if (hash.digest('hex') !== wanted) {
    // To a process with no keys, an encrypted blob only looks damaged. This throws which key it needs.
    if (first && isSealed(first)) readHeader(first, undefined);
    throw new BlobLost(`blob ${wanted} in ${store.location} is damaged`);
  }
  if (held) yield held;
}

export function readBlob(store: BlobStore, ref: BlobRef, most?: number): Promise<Buffer> {
  return readers(() => joined(checked(store, ref, most)));
}

export const openBlob = (store: BlobStore, ref: BlobRef): Readable =>
  Readable.from(checked(store, ref), { objectMode: false });

export async function readCopies(store: BlobStore, list: BlobRef): Promise<Copies> {
  return JSON.parse((await readBlob(store, list)).toString()) as Copies;
}

async function* piecesOf(stream: Readable): AsyncGenerator<Uint8Array> {
  for await (const piece of stream as AsyncIterable<Uint8Array | string>)
    yield typeof piece === 'string' ? Buffer.from(piece, stream.readableEncoding ?? 'utf8') : piece;
}

/**
 * The store, for one owner. A blob is pinned first, and only then written or looked for. A collector sets a blob aside
 * first, and only then reads the pins. So whichever comes second sees what the other did.
 */
export function blobsFor(store: BlobStore, owner: Owner): Blobs {
  const pin = batched<string[]>((hashes) => {
    const record: Pin = { ...owner, blobs: [...new Set(hashes.flat())] };
    return store.write(freshName(PINS), Buffer.from(JSON.stringify(record)));
  });

  const recent = recentPuts(store, owner);

  // Content that is already there is written again, which repairs a damaged copy, unless this owner has just put it.
  async function putBytes(bytes: Buffer): Promise<BlobRef> {
    const hash = sha256(bytes);
    const ref = { $blob: hash, bytes: bytes.length };
    if (recent.has(hash) && (await readBlob(store, ref).catch(() => undefined))) return ref;
    await pin([hash]);
    await store.write(contentName(hash), bytes);
    recent.add(hash);
    return ref;
  }

  async function putStream(pieces: AsyncGenerator<Uint8Array>): Promise<BlobRef> {
    const head: Uint8Array[] = [];
    for (let size = 0; size <= SMALL;) {
      const next = await pieces.next();
      if (next.done) return putBytes(Buffer.concat(head));
      head.push(next.value);
      size += next.value.length;
    }
    const hash = createHash('sha256');
    let bytes = 0;
    async function* counted(): AsyncGenerator<Uint8Array> {
      for (const part of [head, pieces]) {
        for await (const piece of part) {
          hash.update(piece);
          bytes += piece.length;
          yield piece;
        }
      }
    }
    const draft = freshName(PARTIAL);
    await store.write(draft, Readable.from(counted(), { objectMode: false }));
    const $blob = hash.digest('hex');
    await pin([$blob]);
    if (!(await store.move(draft, contentName($blob)))) throw new Error(`an upload vanished from ${store.location}`);
    return { $blob, bytes };
  }

  const { saga, step = '' } = owner;
  const recorded: Copies[] = [];

  return {
    async put(content) {
      // Copied, since the caller may change its bytes between the hash and the write.
      if (typeof content === 'string' || content instanceof Uint8Array) return putBytes(Buffer.from(content));
      if (!(Symbol.asyncIterator in Object(content)))
        throw new TypeError(`blobs.put takes a stream, bytes or a string, not ${excerpt(content, 100)}`);
      const pieces = piecesOf(content);
      return putStream(pieces).finally(() => pieces.return(undefined));
    },
    async keep(refs) {
      if (refs.length === 0) return [];
      const hashes = refs.map(hashOf);
      await pin(hashes);
      const sizes = await store.sizes(hashes.map(contentName));
      return refs.filter(({ bytes }, index) => sizes[index] !== bytes);
    },
    keepTrees: (trees, leaves) => keepTrees(store, owner, trees, leaves),
    open: (ref) => openBlob(store, ref),
    read: (ref) => readBlob(store, ref),
    async save(key, copies) {
      const list = await putBytes(Buffer.from(JSON.stringify(copies)));
      const held = copies.files.flatMap((copy) => ('content' in copy ? [copy.content.$blob] : []));
      const record: SavedPin = { ...owner, key, list, blobs: [...new Set([list.$blob, ...held])] };
      await store.write(freshName(savedFolder(saga, step)), Buffer.from(JSON.stringify(record)));
      recorded.push(copies);
    },
    async saved(key, { earlier }) {
      if (!earlier) return recorded;
      const pins = (await savedPins(store, saga, step)).filter((each) => each.key === key);
      return Promise.all(pins.map(({ list }) => readCopies(store, list)));
    },
  };
}
