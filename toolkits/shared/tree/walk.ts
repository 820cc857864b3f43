// Reads a whole folder into a tree of hashes. For what has not changed since the last walk, it costs one `lstat`.
import { lstatSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { reservedPaths } from '../../../platform/project/reserved.js';
import type { Entry, FileEntry } from './entry.js';
import { rowOf } from './folders.js';
import { type Hashes, isStampReliable, stampOf } from './hashes.js';
import { type Node, nodeOf, type Row } from './nodes.js';
import { inParallel } from './parallel.js';
import { isHidden, reserveIfCredential } from './reserved.js';
import { codeOf, statsAt } from './root.js';
import { childOf, commonOf, namesIn, nonFile, refuseIfUnreadable, unlessGone } from './scan.js';

export interface Rules {
  /** Leaves out a path, and all that it holds. */
  skip?: (path: string, isDirectory: boolean) => boolean;
  /** Sees each folder before it is read, and may give other rules for all that it holds. */
  enter?: (path: string, names: string[]) => Promise<Rules> | undefined;
  /** Whether the folder's files are only ever added and removed. It is then not read while its own stamp stays. */
  isWriteOnce?: (path: string) => boolean;
}

interface Known {
  path: string;
  row: Row;
  stamp: string;
  /** Absent if the file is so new that it could change again with the same stats. */
  stats?: Stats;
  folder?: Folder;
}

export interface Folder {
  node: Node;
  known: Map<string, Known>;
  /** How many paths were reserved when it was read. */
  reserved: number;
}

/** The same test as equal stamps, without making them. */
const isAsKnown = ({ stats: a }: Known, b: Stats): boolean =>
  a !== undefined &&
  a.ctimeMs === b.ctimeMs &&
  a.mtimeMs === b.mtimeMs &&
  a.size === b.size &&
  a.ino === b.ino &&
  a.mode === b.mode &&
  a.dev === b.dev;

function quickStats(absolute: string): Stats | undefined {
  try {
    return lstatSync(absolute, { throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** It follows no link. `last` is what an earlier walk of the same folder gave, and is not changed. */
export async function walk(
  root: string,
  top: string,
  topRules: Rules,
  { hashes, signal, last }: { hashes: Hashes; signal?: AbortSignal; last?: Folder },
): Promise<Folder> {
  const reserved = reservedPaths().paths.size;
  const began = Date.now();
  let looks = 0;

  /** `quick` is read before anything else, so a change that comes later shows at the next walk. */
  async function read(name: string, path: string, quick: Stats, folder?: Folder): Promise<Known | undefined> {
    const absolute = join(root, path);
    const stats = statsAt(absolute);
    if (!stats) return undefined;
    const known = { path, stamp: stampOf(stats), stats: isStampReliable(stats, began) ? quick : undefined, folder };
    let entry: Entry;
    if (stats.isFile()) {
      signal?.throwIfAborted();
      const content = hashes.cached(stats) ?? (await hashes.read(absolute, stats).catch(unlessGone));
      if (!content || reserveIfCredential(absolute, content)) return undefined;
      entry = { ...commonOf(path, stats), kind: 'file', content };
    } else entry = nonFile(root, path, stats);
    return { ...known, row: rowOf(name, entry, entry.kind === 'directory' ? folder?.node : undefined) };
  }

  async function descend(directory: string, outer: Rules, previous?: Folder): Promise<Folder> {
    const earlier = previous?.reserved === reserved ? previous : undefined;
    const names = namesIn(root, directory);
    const rules = (await outer.enter?.(directory, names)) ?? outer;
    const prefix = join(root, directory, '/');
    const known = new Map<string, Known>();
    const unread: Parameters<typeof read>[] = [];
    for (const name of names) {
      // Synchronous calls are several times quicker here, so it yields to the event loop between batches.
      if (++looks % 1000 === 0) await yieldToEventLoop().then(() => signal?.throwIfAborted());
      const was = earlier?.known.get(name);
      const path = was?.path ?? childOf(directory, name);
      const stats = quickStats(prefix + name);
      if (!stats || (!was && isHidden(prefix + name))) continue;
      const isDirectory = stats.isDirectory();
      if (rules.skip?.(path, isDirectory)) continue;
      const isSame = was !== undefined && isAsKnown(was, stats);
      const folder =
        isDirectory && !(isSame && rules.isWriteOnce?.(path)) ? await descend(path, rules, was?.folder) : was?.folder;
      if (isSame && folder === was.folder) known.set(name, was);
      else unread.push([name, path, stats, isDirectory ? folder : undefined]);
    }
    if (unread.length === 0 && known.size === earlier?.known.size) return earlier;
    await inParallel(unread, async (each) => {
      const found = await read(...each);
      if (found) known.set(each[0], found);
    });
    return { node: nodeOf([...known.values()].map(({ row }) => row)), known, reserved };
  }

  await hashes.load();
  return descend(top, topRules, last).catch(refuseIfUnreadable);
}

/** Each file in these folders, at any depth. */
export function filesIn(
  folders: Folder[],
  wanted: (hash: string) => boolean = () => true,
): (Pick<FileEntry, 'path' | 'content'> & { stamp: string })[] {
  const files: ReturnType<typeof filesIn> = [];
  function visit({ known }: Folder): void {
    for (const { path, stamp, row, folder } of known.values()) {
      if (folder) visit(folder);
      else if (row.content && wanted(row.content.$blob)) files.push({ path, stamp, content: row.content });
    }
  }
  folders.forEach(visit);
  return files;
}
