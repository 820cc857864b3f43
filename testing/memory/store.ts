import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { BlobStore, StoreEntry } from '../../contract/blobs.js';

export function memoryBlobStore(now: () => number): BlobStore {
  const files = new Map<string, { content: Buffer; writtenAt: number }>();
  return {
    location: 'memory',
    async write(name, content) {
      const bytes = content instanceof Uint8Array ? Buffer.from(content) : await buffer(content);
      files.set(name, { content: bytes, writtenAt: now() });
    },
    read(name) {
      const file = files.get(name);
      return Promise.resolve(file && Readable.from([file.content], { objectMode: false }));
    },
    sizes: (names) => Promise.resolve(names.map((name) => files.get(name)?.content.length)),
    async *list(folder) {
      const prefix = folder.replace(/([^/])$/, '$1/');
      const entries = [...files].flatMap(([name, { content, writtenAt }]): StoreEntry[] =>
        name.startsWith(prefix) ? [{ name, bytes: content.length, writtenAt }] : [],
      );
      yield* await Promise.resolve(entries);
    },
    move(from, to) {
      const file = files.get(from);
      files.delete(from);
      if (file) files.set(to, file);
      return Promise.resolve(file !== undefined);
    },
    remove: (name) => Promise.resolve(void files.delete(name)),
  };
}
