// The SHA-256 of files, read again only when they may have changed.
import { createHash, randomUUID } from 'node:crypto';
import { type BigIntStats, constants, fstatSync } from 'node:fs';
import { type FileHandle, mkdir, open, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { BlobRef } from '../../../contract/blobs.js';
import { sha256 } from '../../../contract/common/hash.js';

/** It neither follows a link nor waits on a pipe that has taken the file's place. */
export const openFile = (absolute: string): Promise<FileHandle> =>
  open(absolute, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);

/** A file's stamp changes whenever the file does. It has the change time, which no program can set back. */
export const stampOf = (stats: BigIntStats | undefined): string =>
  stats ? `${stats.dev} ${stats.ino} ${stats.mode} ${stats.size} ${stats.mtimeNs} ${stats.ctimeNs}` : 'absent';

export const refOf = (bytes: Uint8Array): BlobRef => ({
  $blob: sha256(bytes),
  bytes: bytes.length,
});

/** False for a file that changed within one tick of the file system's clock: it could change again and keep its stamp. */
export function isStampReliable({ ctimeNs }: BigIntStats, now = Date.now()): boolean {
  const tick = ctimeNs % 1_000_000n === 0n ? 2500 : 100;
  return now - Number(ctimeNs / 1_000_000n) > tick;
}

async function hashOf(handle: FileHandle, size: bigint): Promise<BlobRef> {
  const hash = createHash('sha256');
  const buffer = Buffer.allocUnsafe(Math.min(Math.max(Number(size), 4096), 1 << 20));
  for (let bytes = 0; ;) {
    const { bytesRead } = await handle.read(buffer, 0, buffer.length, null);
    if (bytesRead === 0) return { $blob: hash.digest('hex'), bytes };
    hash.update(buffer.subarray(0, bytesRead));
    bytes += bytesRead;
  }
}

const MAX_KNOWN = 500_000;
const COST_OF_OPENING = 64 * 1024;
/** A save writes every hash, so it is not worth doing for a few small files. */
const WORTH_SAVING = 8 * 1024 * 1024;

export class Hashes {
  #known = new Map<string, string>();
  #loaded: Promise<void> | undefined;
  /** Roughly what it would cost to read again the files whose hashes are not saved, in bytes. */
  #unsaved = 0;

  /** With a `file`, other processes learn what this one has read. Losing it costs only time. */
  constructor(private readonly file?: string) {}

  cached(stats: BigIntStats): BlobRef | undefined {
    const hash = this.#known.get(stampOf(stats));
    return hash === undefined ? undefined : { $blob: hash, bytes: Number(stats.size) };
  }

  async read(absolute: string, stats: BigIntStats): Promise<BlobRef> {
    const settled = isStampReliable(stats);
    const handle = await openFile(absolute);
    try {
      const content = await hashOf(handle, stats.size);
      if (settled && stampOf(fstatSync(handle.fd, { bigint: true })) === stampOf(stats)) {
        if (this.#known.size >= MAX_KNOWN) this.#known.clear();
        this.#known.set(stampOf(stats), content.$blob);
        this.#unsaved += content.bytes + COST_OF_OPENING;
      }
      return content;
    } finally {
      await handle.close();
    }
  }

  load(): Promise<void> {
    return (this.#loaded ??= this.#load().catch(() => undefined));
  }

  async #load(): Promise<void> {
    if (!this.file) return;
    const saved = await readFile(this.file);
    const body = saved.subarray(64);
    if (refOf(body).$blob === saved.toString('latin1', 0, 64))
      this.#known = new Map(JSON.parse(body.toString()) as [string, string][]);
  }

  /** Forgets every file but those with these stamps, and saves the rest. */
  async save(stampsInUse: () => Iterable<string>): Promise<void> {
    if (!this.file || this.#unsaved < WORTH_SAVING) return;
    this.#unsaved = 0;
    const stamps = new Set(stampsInUse());
    this.#known = new Map([...this.#known].filter(([stamp]) => stamps.has(stamp)));
    const [body, draft] = [Buffer.from(JSON.stringify([...this.#known])), `${this.file}.${randomUUID()}`];
    try {
      await mkdir(dirname(this.file), { recursive: true, mode: 0o700 });
      await writeFile(draft, [refOf(body).$blob, body], { mode: 0o600 });
      await rename(draft, this.file);
    } catch {
      // The next process reads the files again.
    }
  }
}
