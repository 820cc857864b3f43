// Reads a whole folder into a tree of hashes. For what has not changed since the last walk, it costs one `lstat`.
import { type BigIntStats, lstatSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { BlobRef } from '../../../contract/blobs.js';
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

/** A whole `Stats` takes several times the memory. */
type Kept = Pick<Stats, 'ctimeMs' | 'mtimeMs' | 'size' | 'ino' | 'mode' | 'dev'>;

const keptOf = ({ ctimeMs, mtimeMs, size, ino, mode, dev }: Stats): Kept => ({
  ctimeMs,
  mtimeMs,
  size,
  ino,
  mode,
  dev,
});

interface Known {
  path: string;
  row: Row;
  stamp: string;
  /** Absent if the file is so new that it could change again with the same stats. */
  stats?: Kept;
  folder?: Folder;
}

export interface Folder {
  node: Node;
  known: Map<string, Known>;
  /** How many paths were reserved when it was read. */
  reserved: number;
}

/** The same test as equal stamps, without making them. */
const isAsKnown = ({ stats: a }: Known, b: Kept): boolean =>
  a !== undefined &&
  a.ctimeMs === b.ctimeMs &&
  a.mtimeMs === b.mtimeMs &&
  a.size === b.size &&
  a.ino === b.ino &&
  a.mode === b.mode &&
  a.dev === b.dev;

/** Reading a small file takes about as long as this many `lstat` calls. */
const LOOKS_A_READ = 10;
const LOOKS_A_BATCH = 1000;
const IF_THERE = { throwIfNoEntry: false };

function quickStats(absolute: string): Stats | undefined {
  try {
    return lstatSync(absolute, IF_THERE);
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

  // Synchronous calls are several times quicker here, so it yields to the event loop between batches.
  async function pause(): Promise<void> {
    await yieldToEventLoop();
    looks = 0;
    signal?.throwIfAborted();
  }

  /** Nothing for a credential. */
  async function contentOf(absolute: string, stats: BigIntStats): Promise<BlobRef | undefined> {
    signal?.throwIfAborted();
    const cached = hashes.cached(stats);
    const small = cached ? undefined : hashes.readAtOnce(absolute, stats);
    const content = cached ?? small?.content ?? (await hashes.read(absolute, stats));
    return reserveIfCredential(absolute, content, small?.bytes) ? undefined : content;
  }

  /** `quick` is read before anything else, so a change that comes later shows at the next walk. */
  async function read(name: string, path: string, quick: Kept, folder?: Folder): Promise<Known | undefined> {
    if ((looks += LOOKS_A_READ) >= LOOKS_A_BATCH) await pause();
    const absolute = join(root, path);
    const stats = statsAt(absolute);
    if (!stats) return undefined;
    let entry: Entry;
    if (stats.isFile()) {
      const content = await contentOf(absolute, stats).catch(unlessGone);
      if (!content) return undefined;
      entry = Object.assign(commonOf(path, stats), { kind: 'file' as const, content });
    } else entry = nonFile(root, path, stats);
    const row = rowOf(name, entry, entry.kind === 'directory' ? folder?.node : undefined);
    return { path, row, stamp: stampOf(stats), stats: isStampReliable(stats, began) ? quick : undefined, folder };
  }

  async function descend(directory: string, outer: Rules, previous?: Folder): Promise<Folder> {
    const earlier = previous?.reserved === reserved ? previous : undefined;
    const names = namesIn(root, directory);
    const rules = (await outer.enter?.(directory, names)) ?? outer;
    const prefix = join(root, directory, '/');
    const same: Known[] = [];
    const unread: Parameters<typeof read>[] = [];
    for (const name of names) {
      if (++looks >= LOOKS_A_BATCH) await pause();
      const was = earlier?.known.get(name);
      const path = was?.path ?? childOf(directory, name);
      const stats = quickStats(prefix + name);
      if (!stats || (!was && isHidden(prefix + name))) continue;
      const isDirectory = stats.isDirectory();
      if (rules.skip?.(path, isDirectory)) continue;
      const isSame = was !== undefined && isAsKnown(was, stats);
      const folder =
        isDirectory && !(isSame && rules.isWriteOnce?.(path)) ? await descend(path, rules, was?.folder) : was?.folder;
      if (isSame && folder === was.folder) same.push(was);
      else unread.push([name, path, keptOf(stats), isDirectory ? folder : undefined]);
    }
    if (unread.length === 0 && same.length === earlier?.known.size) return earlier;
    const known = new Map(same.map((each) => [each.row.name, each]));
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
