// What each finished operation returned and left, by its key, for when that answer is lost.
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { BlobRef, Blobs } from '../../contract/blobs.js';
import { sha256 } from '../../contract/common/hash.js';

const DAY = 86_400_000;
const LIFETIME = 7 * DAY;

interface Receipt {
  result: unknown;
  after: unknown;
}

/** A receipt that is there proves that the operation ran. One that is not proves nothing, so no failure here is fatal. */
export class Receipts {
  #prunedAt = 0;

  constructor(private readonly folder: string) {}

  /** A result may hold secrets, so it goes in the blob store, which can be encrypted. The file only points to it. */
  async write(key: string, receipt: Receipt, blobs: Blobs): Promise<void> {
    const ref = await blobs.put(JSON.stringify(receipt));
    const file = this.#file(key);
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    await writeFile(`${file}.tmp`, JSON.stringify(ref), { mode: 0o600 });
    await rename(`${file}.tmp`, file);
    if (Date.now() - this.#prunedAt > DAY) await this.#prune();
  }

  async read(key: string, blobs: Blobs): Promise<Receipt | undefined> {
    try {
      const stored = JSON.parse(await readFile(this.#file(key), 'utf8')) as BlobRef | Receipt;
      return '$blob' in stored ? (JSON.parse((await blobs.read(stored)).toString()) as Receipt) : stored;
    } catch {
      return undefined;
    }
  }

  #file(key: string): string {
    return join(this.folder, sha256(key));
  }

  async #prune(): Promise<void> {
    this.#prunedAt = Date.now();
    for (const name of await readdir(this.folder)) {
      const stats = await stat(join(this.folder, name)).catch(() => undefined);
      if (stats && Date.now() - stats.mtimeMs > LIFETIME) await rm(join(this.folder, name), { force: true });
    }
  }
}
