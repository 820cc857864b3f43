// Atomic changes under a root. Each is written to a draft, a temporary file with a reserved name, and then renamed.
import { randomBytes } from 'node:crypto';
import { renameSync } from 'node:fs';
import { chmod, lchown, lutimes, open, readdir, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { Conflict, messageOf, Refused, Unavailable } from '../../../contract/errors.js';
import { sha256 } from '../../../contract/common/hash.js';
import type { HookContext } from '../../../contract/tool.js';
import { isTooLate } from '../deadline.js';
import { ancestorsOf, type Entry, type FileEntry, type LinkEntry, displayPath } from './entry.js';
import { stampOf } from './hashes.js';
import { codeOf, statsAt } from './root.js';

type Attempt = Pick<HookContext, 'key' | 'signal' | 'notAfter'>;

const PERMANENT_ERRORS: Record<string, string> = {
  EACCES: 'permission is denied',
  EPERM: 'permission is denied',
  EROFS: 'the file system is read-only',
  EXDEV: 'the two paths are on different file systems',
  ENOTEMPTY: 'the directory is not empty',
  ENAMETOOLONG: 'the path is too long',
  EINVAL: 'the file system does not allow it',
};

const draftPrefix = (key: string): string => `.takeback-${sha256(key).slice(0, 16)}-`;
const draftName = (key: string): string => `${draftPrefix(key)}${randomBytes(6).toString('hex')}.tmp`;

/** Removes the drafts that earlier attempts left in a directory, so that none of them can still take effect. */
export async function removeOldDrafts(directory: string, key: string): Promise<void> {
  const prefix = draftPrefix(key);
  for (const name of await readdir(directory).catch(() => [])) {
    if (!name.startsWith(prefix)) continue;
    // Renamed first, so that a worker that wakes up cannot commit a half-removed draft.
    const renamed = join(directory, draftName(key));
    await rename(join(directory, name), renamed).then(
      () => discard(renamed),
      () => undefined,
    );
  }
}

async function discard(absolute: string): Promise<void> {
  const remove = (): Promise<void> => rm(absolute, { recursive: true, force: true });
  await remove().catch(() => unlock(absolute).then(remove));
}

/** Nothing can be removed from a read-only directory. */
async function unlock(absolute: string): Promise<void> {
  if (!statsAt(absolute)?.isDirectory()) return;
  await chmod(absolute, 0o700);
  for (const name of await readdir(absolute)) await unlock(join(absolute, name));
}

async function setTime(absolute: string, mtime: number): Promise<void> {
  // As text, because Node takes a negative number for now; and half a microsecond on, because the rest is cut off.
  await lutimes(absolute, new Date(), String((mtime + 0.5) / 1e6));
}

export async function setAttributes(absolute: string, { kind, mode, mtime, owner }: Entry): Promise<void> {
  // Only a privileged worker can give a file away.
  if (owner) await lchown(absolute, ...owner).catch(() => undefined);
  if (kind !== 'symlink') await chmod(absolute, mode);
  if (mtime !== undefined) await setTime(absolute, mtime);
}

export async function create(
  absolute: string,
  entry: FileEntry | LinkEntry,
  content: () => Readable | Uint8Array,
): Promise<void> {
  if (entry.kind === 'symlink') return symlink(entry.target, absolute).then(() => setAttributes(absolute, entry));
  const handle = await open(absolute, 'wx', 0o600);
  try {
    await writeFile(handle, content());
    await setAttributes(absolute, entry);
    await handle.sync();
  } finally {
    await handle.close();
  }
}

export class Writer {
  readonly #drafts = new Set<string>();
  readonly #touched = new Set<string>();

  private constructor(
    readonly root: string,
    private readonly attempt: Attempt,
    private readonly Changed: typeof Conflict | typeof Unavailable,
  ) {}

  /**
   * An error before the first commit is reported as "nothing happened". After it, the outcome is unknown.
   * `Changed` is thrown for a path that is no longer as it was read.
   */
  static async run<T>(
    root: string,
    attempt: Attempt,
    Changed: typeof Conflict | typeof Unavailable,
    write: (writer: Writer) => Promise<T>,
  ): Promise<T> {
    const writer = new Writer(root, attempt, Changed);
    try {
      return await write(writer);
    } catch (error) {
      if (writer.#touched.size > 0) throw new Error('it stopped part of the way', { cause: error });
      if (error instanceof Refused || error instanceof Conflict || error instanceof Unavailable) throw error;
      const permanent = PERMANENT_ERRORS[codeOf(error) ?? ''];
      throw permanent ? new Refused(permanent) : new Unavailable(messageOf(error));
    } finally {
      await Promise.allSettled([...writer.#drafts].map(discard));
      for (const directory of writer.#touched) await flush(directory);
    }
  }

  at(path: string): string {
    return join(this.root, path);
  }

  /** A free name in the directory of `path`. Whatever is left under it is removed at the end. */
  draftBeside(path: string): string {
    const draft = join(dirname(this.at(path)), draftName(this.attempt.key));
    this.#drafts.add(draft);
    return draft;
  }

  /**
   * Makes one change, if there is still time and each path has the stamp given (or any, for `undefined`). All of it is
   * synchronous, so that nothing in this process comes between the checks and the change.
   */
  commit(expected: [path: string, stamp: string | undefined][], change: () => void): void {
    for (const [path, stamp] of expected) {
      const diverted = ancestorsOf(path).some((above) => !statsAt(this.at(above))?.isDirectory());
      if (diverted || (stamp !== undefined && stampOf(statsAt(this.at(path))) !== stamp))
        throw new this.Changed(`${displayPath(path)} changed just before it was to be written`);
    }
    if (isTooLate(this.attempt)) throw new Unavailable('its time ran out');
    change();
    for (const [path] of expected) this.#touched.add(dirname(this.at(path)));
  }

  /** Makes a change that takes time, such as running a program, if there is still time to start it. */
  begin<T>(change: () => Promise<T>): Promise<T> {
    this.commit([['.', undefined]], () => undefined);
    return change();
  }

  /** Takes back the one change so far, which renamed `path` to a draft. If the name is taken now, the draft stays whole. */
  retract(draft: string, path: string): void {
    this.#drafts.delete(draft);
    const free = statsAt(this.at(path)) === undefined;
    renameSync(draft, free ? this.at(path) : `${this.at(path)}.restored-${randomBytes(4).toString('hex')}`);
    if (free) this.#touched.clear();
  }

  /** Puts a draft in the place of `path`. */
  publish(draft: string, path: string, stamp: string | undefined): void {
    this.commit([[path, stamp]], () => renameSync(draft, this.at(path)));
    this.#drafts.delete(draft);
  }
}

/** Makes a rename outlast a power cut, where the system can. */
async function flush(directory: string): Promise<void> {
  const handle = await open(directory, 'r').catch(() => undefined);
  await handle?.sync().catch(() => undefined);
  await handle?.close();
}
