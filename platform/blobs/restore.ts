// Writes saved copies to disk. It only creates files, and never overwrites one.
import { createHash } from 'node:crypto';
import { createReadStream, lstatSync, type Stats } from 'node:fs';
import { mkdir, open, readlink, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Blobs, Copy } from '../../contract/blobs.js';

export interface Placed {
  /** Where the copy is now. */
  file: string;
  /** True if the same content was there before. */
  wasThere: boolean;
}

const statsAt = (path: string): Stats | undefined => lstatSync(path, { throwIfNoEntry: false });

/** The first of `path`, `path.restored`, `path.restored-2`… that is free, or holds what is wanted. */
async function nameFor(
  path: string,
  fits: (path: string, stats: Stats) => Promise<boolean> | boolean,
): Promise<string> {
  for (let count = 0; ; count++) {
    const name = count === 0 ? path : `${path}.restored${count > 1 ? `-${count}` : ''}`;
    const stats = statsAt(name);
    if (!stats || (await fits(name, stats))) return name;
  }
}

async function holds(copy: Copy, path: string, stats: Stats): Promise<boolean> {
  if ('target' in copy) return stats.isSymbolicLink() && (await readlink(path)) === copy.target;
  if (!stats.isFile() || stats.size !== copy.content.bytes) return false;
  const hash = createHash('sha256');
  for await (const piece of createReadStream(path) as AsyncIterable<Buffer>) hash.update(piece);
  return hash.digest('hex') === copy.content.$blob;
}

export async function bringBack(copy: Copy, root: string, blobs: Pick<Blobs, 'open'>): Promise<Placed> {
  const names = copy.path.split('/');
  if (names.includes('..')) throw new Error('its path leads out of the root');
  let folder = root;
  // A link on the way is not followed, since it could lead out of the root.
  for (const name of names.slice(0, -1)) folder = await nameFor(join(folder, name), (_, stats) => stats.isDirectory());
  await mkdir(folder, { recursive: true });
  const file = await nameFor(join(folder, names.at(-1) ?? ''), (path, stats) => holds(copy, path, stats));
  if (statsAt(file)) return { file, wasThere: true };

  if ('target' in copy) await symlink(copy.target, file);
  else {
    // With "x", this fails if someone has taken the name meanwhile.
    const handle = await open(file, 'wx', 0o600);
    try {
      await writeFile(handle, blobs.open(copy.content));
      await handle.chmod(copy.mode & 0o777);
      await handle.sync();
    } catch (error) {
      await rm(file, { force: true });
      throw error;
    } finally {
      await handle.close();
    }
  }
  return { file, wasThere: false };
}
