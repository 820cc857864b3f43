// A store in a folder that only its user can read.
import { type Stats, statSync } from 'node:fs';
import { mkdir, open, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { Readable } from 'node:stream';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { BlobStore, StoreEntry } from '../../contract/blobs.js';
import { batched } from './batch.js';
import { freshName, PARTIAL } from './layout.js';

/** Thousands of puts at once must not use up the process's file descriptors. */
const limit = pLimit(64);

function unlessMissing(error: unknown): undefined {
  if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
  throw error;
}

const statOf = (path: string): Promise<Stats | undefined> => stat(path).catch(unlessMissing);

async function syncDirectory(path: string): Promise<void> {
  // Windows cannot open a directory, and journals its renames.
  if (process.platform === 'win32') return;
  const handle = await open(path, 'r');
  await handle.sync().finally(() => handle.close());
}

/** Makes nothing until the first write. */
export class FolderStore implements BlobStore {
  readonly location: string;
  readonly #sync = batched<string>(async (folders) => {
    await Promise.all([...new Set(folders)].map(syncDirectory));
  });
  readonly #makeFolder = batched<string>(async (folders) => {
    for (const folder of new Set(folders)) await this.#make(folder);
  });

  constructor(path: string) {
    this.location = resolve(path);
  }

  async write(name: string, content: Readable | Uint8Array): Promise<void> {
    const draft = join(this.location, freshName(PARTIAL));
    const fill = async (): Promise<void> => {
      const handle = await this.#inFolder(draft, () => open(draft, 'wx', 0o600));
      await writeFile(handle, content)
        .then(() => handle.sync())
        .finally(() => handle.close());
    };
    try {
      // A stream may be slow, or wait on another put, so it takes no slot.
      await (content instanceof Uint8Array ? limit(fill) : fill());
      await this.#rename(draft, name);
    } catch (error) {
      await rm(draft, { force: true }).catch(() => undefined);
      throw error;
    }
  }

  async read(name: string): Promise<Readable | undefined> {
    return (await open(join(this.location, name), 'r').catch(unlessMissing))?.createReadStream();
  }

  async sizes(names: string[]): Promise<(number | undefined)[]> {
    const sizes: (number | undefined)[] = [];
    for (const name of names) {
      // Synchronous calls are several times quicker here, so it yields to the event loop between batches.
      if (sizes.length % 200 === 199) await yieldToEventLoop();
      sizes.push(statSync(join(this.location, name), { throwIfNoEntry: false })?.size);
    }
    return sizes;
  }

  async *list(folder: string): AsyncIterable<StoreEntry> {
    const names = ((await readdir(join(this.location, folder)).catch(unlessMissing)) ?? []).map(
      (name) => `${folder}/${name}`,
    );
    for (const name of names) {
      const found = await statOf(join(this.location, name));
      if (found?.isDirectory()) yield* this.list(name);
      else if (found) yield { name, bytes: found.size, writtenAt: found.mtimeMs };
    }
  }

  async move(from: string, to: string): Promise<boolean> {
    return (await this.#rename(join(this.location, from), to).then(() => true, unlessMissing)) ?? false;
  }

  remove(name: string): Promise<void> {
    return rm(join(this.location, name), { force: true });
  }

  async #rename(from: string, name: string): Promise<void> {
    const to = join(this.location, name);
    await this.#inFolder(to, () => rename(from, to));
    await this.#sync(dirname(to));
  }

  async #inFolder<T>(path: string, create: () => Promise<T>): Promise<T> {
    try {
      return await create();
    } catch (error) {
      unlessMissing(error);
      await this.#makeFolder(dirname(path));
      return create();
    }
  }

  async #make(folder: string): Promise<void> {
    const first = await mkdir(folder, { recursive: true, mode: 0o700 });
    if (first === undefined) return;
    if (first.length <= this.location.length) await writeFile(join(this.location, '.gitignore'), '*\n');
    for (let made = folder; made.length >= first.length; made = dirname(made)) await syncDirectory(dirname(made));
  }
}
