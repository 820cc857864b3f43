// The SHA-256 of files, read again only when they may have changed.
import { createHash, randomUUID } from 'node:crypto';
import { type BigIntStats, closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { type FileHandle, mkdir, open, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { BlobRef } from '../../../contract/blobs.js';
import { sha256 } from '../../../contract/common/hash.js';

/** It neither follows a link nor waits on a pipe that has taken the file's place. */
const TO_READ = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

export const openFile = (absolute: string): Promise<FileHandle> => open(absolute, TO_READ);

/** Reads a small file at once, and then its stats. Of a file that has grown past `size`, it gives one byte more. */
export function readSmall(absolute: string, size: number): { bytes: Buffer; stats: BigIntStats } {
  const buffer = Buffer.allocUnsafe(size + 1);
  const file = openSync(absolute, TO_READ);
  try {
    let bytes = 0;
    for (let more = 1; more > 0 && bytes <= size; bytes += more)
      more = readSync(file, buffer, bytes, size + 1 - bytes, null);
    return { bytes: buffer.subarray(0, bytes), stats: fstatSync(file, { bigint: true }) };
  } finally {
    closeSync(file);
  }
}

/** A file's stamp changes whenever the file does. It has the change time, which no program can set back. */
export const stampOf = (stats: BigIntStats | undefined): string =>
  stats ? [stats.dev, stats.ino, stats.mode, stats.size, stats.mtimeNs, stats.ctimeNs].join(' ') : 'absent';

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
      if (settled) this.#remember(stats, fstatSync(handle.fd, { bigint: true }), content);
      return content;
    } finally {
      await handle.close();
    }
  }

  /** The same, several times quicker for a small file. Nothing if the file is large, or no longer has that size. */
  readAtOnce(absolute: string, stats: BigIntStats): { content: BlobRef; bytes: Buffer } | undefined {
    if (stats.size > COST_OF_OPENING) return undefined;
    const settled = isStampReliable(stats);
    const { bytes, stats: after } = readSmall(absolute, Number(stats.size));
    if (bytes.length !== Number(stats.size)) return undefined;
    const content = refOf(bytes);
    if (settled) this.#remember(stats, after, content);
    return { content, bytes };
  }

  #remember(before: BigIntStats, after: BigIntStats, content: BlobRef): void {
    const stamp = stampOf(before);
    if (stamp !== stampOf(after)) return;
    if (this.#known.size >= MAX_KNOWN) this.#known.clear();
    this.#known.set(stamp, content.$blob);
    this.#unsaved += content.bytes + COST_OF_OPENING;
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
    for (const stamp of this.#known.keys()) if (!stamps.has(stamp)) this.#known.delete(stamp);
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
