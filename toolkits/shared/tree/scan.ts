// Reads a tree, or part of one. It follows no link and writes nothing under the root.
import { type BigIntStats, readdirSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { Refused } from '../../../contract/errors.js';
import { ancestorsOf, type Entry, displayPath, type Tree } from './entry.js';
import { type Hashes, stampOf } from './hashes.js';
import { inParallel } from './parallel.js';
import { isHidden, reserveIfCredential } from './reserved.js';
import { codeOf, statsAt } from './root.js';

export interface Scope {
  /** These paths, and the directories above them. The default is the root. */
  paths?: string[];
  /** Also all that they hold. */
  deep?: boolean;
  /** Leaves out a path beneath them, and all that it holds. */
  skip?: (path: string, isDirectory: boolean) => boolean;
}

export interface Scan {
  tree: Tree;
  /** By path, from before each file was read. */
  stamps: Map<string, string>;
  /** The reserved paths that were passed over. */
  reserved: string[];
}

export const childOf = (directory: string, name: string): string => (directory === '.' ? name : `${directory}/${name}`);

/** A name that is not UTF-8 would come back as another name. */
function textOf(bytes: Buffer, place: string): string {
  const text = bytes.toString();
  if (text.includes('\ufffd') && !bytes.equals(Buffer.from(text)))
    throw new Refused(`${displayPath(place)} holds a name that is not UTF-8, so it could not be restored`);
  return text;
}

/** A directory that has gone holds nothing. */
export function namesIn(root: string, directory: string): string[] {
  try {
    const names = readdirSync(join(root, directory));
    if (!names.some((name) => name.includes('\ufffd'))) return names;
    return readdirSync(join(root, directory), 'buffer').map((bytes) => textOf(bytes, directory));
  } catch (error) {
    return unlessGone(error) ?? [];
  }
}

export function commonOf(path: string, stats: BigIntStats): Omit<Entry, 'kind'> {
  const owner: Entry['owner'] = [Number(stats.uid), Number(stats.gid)];
  return { path, mode: Number(stats.mode) & 0o7777, mtime: Number(stats.mtimeNs / 1000n), owner };
}

export function nonFile(root: string, path: string, stats: BigIntStats): Entry {
  const common = commonOf(path, stats);
  if (!stats.isSymbolicLink()) return { ...common, kind: stats.isDirectory() ? 'directory' : 'special' };
  return { ...common, kind: 'symlink', target: textOf(readlinkSync(join(root, path), 'buffer'), path) };
}

export async function scan(root: string, scope: Scope, hashes: Hashes, signal?: AbortSignal): Promise<Scan> {
  const { paths = ['.'], deep, skip } = scope;
  const found: Scan = { tree: new Map(), stamps: new Map(), reserved: [] };
  const unread: (() => Promise<void>)[] = [];

  function note(path: string, stats: BigIntStats): void {
    if (found.stamps.has(path)) return;
    found.stamps.set(path, stampOf(stats));
    const add = (entry: Entry): void => void found.tree.set(path, entry);
    if (!stats.isFile()) return add(nonFile(root, path, stats));
    const common = commonOf(path, stats);
    const content = hashes.cached(stats);
    if (content) return add({ ...common, kind: 'file', content });
    unread.push(async () => {
      signal?.throwIfAborted();
      add({ ...common, kind: 'file', content: await hashes.read(join(root, path), stats) });
    });
  }

  // Synchronous calls are several times quicker here, so it yields to the event loop between batches.
  let looks = 0;
  async function pause(): Promise<void> {
    await yieldToEventLoop();
    signal?.throwIfAborted();
  }

  async function descend(directory: string): Promise<void> {
    for (const name of namesIn(root, directory)) {
      if (++looks % 500 === 0) await pause();
      const path = childOf(directory, name);
      const stats = statsAt(join(root, path));
      if (isHidden(join(root, path))) found.reserved.push(path);
      else if (stats && !skip?.(path, stats.isDirectory())) {
        note(path, stats);
        if (stats.isDirectory()) await descend(path);
      }
    }
  }

  /** Whether the path is a directory, with no link on the way to it. */
  function reach(path: string): boolean {
    return [...ancestorsOf(path), path].every((step) => {
      const stats = found.stamps.has(step) ? undefined : statsAt(join(root, step));
      if (stats) note(step, stats);
      return found.tree.get(step)?.kind === 'directory';
    });
  }

  try {
    await hashes.load();
    for (const path of paths) {
      if (++looks % 500 === 0) await pause();
      if (reach(path) && deep) await descend(path);
    }
    await inParallel(unread, (read) => read().catch(unlessGone));
    for (const entry of deep ? found.tree.values() : []) {
      if (++looks % 500 === 0) await pause();
      if (entry.kind !== 'file' || !reserveIfCredential(join(root, entry.path), entry.content)) continue;
      found.tree.delete(entry.path);
      found.reserved.push(entry.path);
    }
  } catch (error) {
    refuseIfUnreadable(error);
  }
  return found;
}

export function refuseIfUnreadable(error: unknown): never {
  if (codeOf(error) !== 'EACCES' && codeOf(error) !== 'EPERM') throw error;
  throw new Refused(`${(error as NodeJS.ErrnoException).path} may not be read, so it could not be restored`);
}

export function unlessGone(error: unknown): undefined {
  if (codeOf(error) !== 'ENOENT') throw error;
}
