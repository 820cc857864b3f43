// A store whose content is encrypted. Names and pins are not, so a collector needs no key for them.
import { Readable } from 'node:stream';
import pLimit from 'p-limit';
import type { BlobStore } from '../../contract/blobs.js';
import { contentBytes, HEAD_BYTES, isSealed, joined, readHeader, seal, unseal } from '../codec/cipher.js';
import { TakebackError } from '../../contract/errors.js';
import type { Keys } from '../../contract/secrets/keys.js';
import { ASIDE, CONTENT, isList, LATE, PARTIAL, TOKENS } from './layout.js';

/** The size of content that is there, but that the newest key did not write. No blob has it, so it is put again. */
export const STALE = -1;

const readers = pLimit(32);

const holdsContent = (name: string): boolean =>
  !isList(name) && [CONTENT, PARTIAL, ASIDE, LATE, TOKENS].includes(name.split('/')[0] ?? '');

async function headOf(source: Readable | undefined): Promise<Buffer> {
  let head = Buffer.alloc(0);
  for await (const piece of (source ?? []) as AsyncIterable<Buffer>) {
    head = Buffer.concat([head, piece]);
    if (head.length >= HEAD_BYTES) break;
  }
  return head;
}

export function sealedStore(store: BlobStore, keys: Keys | undefined): BlobStore {
  if (!keys) return store;

  /** Nothing for content that the newest key did not write. Once all of that is put again, an old key can be removed. */
  async function contentSize(name: string, bytes: number): Promise<number | undefined> {
    const head = await headOf(await store.read(name));
    try {
      const header = isSealed(head) ? readHeader(head, keys) : undefined;
      return header && header.key === keys?.[0] ? contentBytes(bytes - header.length) : undefined;
    } catch (error) {
      if (error instanceof TakebackError) return undefined;
      throw error;
    }
  }

  return {
    location: store.location,
    async write(name, content) {
      if (!holdsContent(name)) return store.write(name, content);
      if (content instanceof Uint8Array) return store.write(name, await joined(seal([content], keys)));
      return store.write(name, Readable.from(seal(content, keys), { objectMode: false }));
    },
    async read(name) {
      const source = await store.read(name);
      return source && holdsContent(name) ? Readable.from(unseal(source, keys), { objectMode: false }) : source;
    },
    async sizes(names) {
      const sizes = await store.sizes(names);
      async function sizeOf(name: string, bytes: number | undefined): Promise<number | undefined> {
        if (bytes === undefined || !holdsContent(name)) return bytes;
        return (await readers(() => contentSize(name, bytes))) ?? (name.startsWith(CONTENT) ? STALE : undefined);
      }
      return Promise.all(names.map((name, index) => sizeOf(name, sizes[index])));
    },
    list: (folder) => store.list(folder),
    move: (from, to) => store.move(from, to),
    remove: (name) => store.remove(name),
    abandonWrites: store.abandonWrites?.bind(store),
  };
}
