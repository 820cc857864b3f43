// What each finished operation returned and left, by its key, for when that answer is lost.
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { sha256 } from '../../../contract/hash.js';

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

  async write(key: string, receipt: Receipt): Promise<void> {
    const file = this.#file(key);
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    await writeFile(`${file}.tmp`, JSON.stringify(receipt), { mode: 0o600 });
    await rename(`${file}.tmp`, file);
    if (Date.now() - this.#prunedAt > DAY) await this.#prune();
  }

  async read(key: string): Promise<Receipt | undefined> {
    try {
      return JSON.parse(await readFile(this.#file(key), 'utf8')) as Receipt;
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
