// Locks in a folder. All workers of a private embedded server have its project's folder, so their locks need no request.
//
// Every change is a line, which the operating system appends whole and in one order for all processes. A file that has
// grown large gets an `end` line. Lines after that do not count, and the next file starts with the tables so far.
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { z } from 'zod';
import { shortHash } from '../../contract/common/hash.js';
import { EMPTY_VIEW, type LockStore, type LockView } from './store.js';
import { applyChange, type Change, changeSchema, type Entry, tableSchema } from './table.js';

/** A new process reads this much, and the tables that the file starts with. */
const FILE_BYTES = 256 * 1024;
const POLL_INTERVAL = 10;

const lineSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('start'), at: z.number(), tables: z.array(z.tuple([z.string(), tableSchema])) }),
  z.object({ kind: z.literal('change'), at: z.number(), id: z.string(), name: z.string(), change: changeSchema }),
  z.object({ kind: z.literal('end'), at: z.number() }),
]);
type Line = z.infer<typeof lineSchema>;

/** The first line break ends a line that a full disk or a power cut has left unfinished. */
const format = (line: Line): string => `\n${JSON.stringify(line)}\n`;

function parse(text: string): Line | undefined {
  try {
    return lineSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** Runs `act`, and gives nothing if it fails with this code. */
function unless<T>(code: string, act: () => T): T | undefined {
  try {
    return act();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === code) return undefined;
    throw error;
  }
}

export function folderLockStore(folder: string): LockStore {
  const files = new LockFiles(folder);
  return {
    log(prefix) {
      const name = shortHash(prefix);
      return {
        append: (change) => files.append(name, change),
        async read(from, signal) {
          for (; ; await sleep(POLL_INTERVAL, undefined, { signal })) {
            const view = files.read(name);
            if (view.cursor !== from.cursor) return view;
          }
        },
      };
    },
  };
}

class LockFiles {
  #views = new Map<string, LockView>();
  /** The file that is being followed, how many of its bytes have been read, and at how many it should end. */
  #file = { number: 0, offset: 0, endsAt: FILE_BYTES };
  /** The time of its `end` line. */
  #endedAt?: number;

  constructor(private readonly folder: string) {}

  async append(name: string, change: Change): Promise<'first' | 'added'> {
    for (;;) {
      const fd = this.#open();
      try {
        const [at, id] = [Date.now(), randomUUID()];
        const isFull = this.#file.offset > this.#file.endsAt;
        const text = format(isFull ? { kind: 'end', at } : { kind: 'change', at, id, name, change });
        // One write, so that no other process's line can land inside this one.
        if (fs.writeSync(fd, text) < text.length)
          throw new Error(`${this.folder} could not be written. Is the disk full?`);
        const appended = this.#readOn(fd).get(id);
        if (!appended) continue;
        // A lock must outlast a power cut, since its request may. A release that is lost only makes a lock last longer.
        if (change.kind === 'ask') await promisify(fs.fdatasync)(fd);
        return appended;
      } finally {
        fs.closeSync(fd);
      }
    }
  }

  read(name: string): LockView {
    fs.closeSync(this.#open());
    return this.#views.get(name) ?? EMPTY_VIEW;
  }

  /** Opens the latest file, and reads it to its last line. */
  #open(): number {
    for (;;) {
      const number = this.#latest();
      const fd = unless('ENOENT', () => fs.openSync(this.#path(number), fs.constants.O_RDWR | fs.constants.O_APPEND));
      let isReady = false;
      try {
        // A slow process can make an old file again after it was deleted, but that one is never the latest.
        if (number !== this.#latest()) continue;
        if (fd === undefined) this.#startFile(number + 1, Date.now());
        else if ((isReady = this.#follow(number, fd))) return fd;
      } finally {
        if (fd !== undefined && !isReady) fs.closeSync(fd);
      }
    }
  }

  /** If the file has ended, this starts the next one and returns false. */
  #follow(number: number, fd: number): boolean {
    if (number !== this.#file.number || fs.fstatSync(fd).size < this.#file.offset) {
      // Whoever made the file may not have synced its name yet.
      syncFolder(this.folder);
      for (const old of this.#numbers()) if (old < number) fs.rmSync(this.#path(old), { force: true });
      [this.#file, this.#endedAt] = [{ number, offset: 0, endsAt: FILE_BYTES }, undefined];
      this.#views.clear();
    }
    this.#readOn(fd);
    if (this.#endedAt === undefined) return true;
    this.#startFile(number + 1, this.#endedAt);
    return false;
  }

  /** Applies the new lines, and returns what became of each change, by its id. */
  #readOn(fd: number): Map<string, 'first' | 'added'> {
    const file = this.#file;
    const buffer = Buffer.allocUnsafe(fs.fstatSync(fd).size - file.offset);
    const bytes = buffer.subarray(0, fs.readSync(fd, buffer, { position: file.offset }));
    const whole = bytes.lastIndexOf('\n') + 1;
    const appended = new Map<string, 'first' | 'added'>();
    for (const text of bytes.toString('utf8', 0, whole).split('\n')) {
      const line = text && this.#endedAt === undefined ? parse(text) : undefined;
      if (line?.kind === 'end') this.#endedAt = line.at;
      if (line?.kind === 'start') {
        file.endsAt += 2 * text.length;
        for (const [name, table] of line.tables) this.#views.set(name, { table, now: line.at, cursor: file.number });
      }
      if (line?.kind === 'change') {
        const { table } = this.#views.get(line.name) ?? EMPTY_VIEW;
        this.#views.set(line.name, { table: applyChange(table, line.change, line.at), now: line.at, cursor: line.id });
        appended.set(line.id, table.length === 0 ? 'first' : 'added');
      }
    }
    file.offset += whole;
    return appended;
  }

  /** Every process that tries writes the same tables, and the first one's file stays. */
  #startFile(number: number, at: number): void {
    const tables = [...this.#views]
      .map(([name, { table }]): [string, Entry[]] => [name, [...applyChange(table, { kind: 'tick' }, at)]])
      .filter(([, table]) => table.length > 0);
    unless('EEXIST', () => fs.mkdirSync(this.folder, { mode: 0o700 }));
    if (number === 1) syncFolder(dirname(this.folder));
    const draft = join(this.folder, `draft-${randomUUID()}`);
    try {
      fs.writeFileSync(draft, format({ kind: 'start', at, tables }), { mode: 0o600, flush: true });
      unless('EEXIST', () => fs.linkSync(draft, this.#path(number)));
    } finally {
      fs.rmSync(draft, { force: true });
    }
  }

  #numbers(): number[] {
    return (unless('ENOENT', () => fs.readdirSync(this.folder)) ?? []).map(Number).filter(Number.isInteger);
  }

  #latest(): number {
    return Math.max(0, ...this.#numbers());
  }

  #path(number: number): string {
    return join(this.folder, String(number));
  }
}

function syncFolder(path: string): void {
  // Windows cannot open a folder, and journals its names.
  if (process.platform === 'win32') return;
  const fd = fs.openSync(path, 'r');
  try {
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}
