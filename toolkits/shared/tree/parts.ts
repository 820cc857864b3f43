// The files of a conflict, for a person to compare. It only reads.
import { join } from 'node:path';
import type { BlobRef, Blobs } from '../../../contract/blobs.js';
import type { StateParts, Version } from '../../../contract/ledger/comparison.js';
import { changesBetween, displayPath, type Entry, type FileEntry, inOrder, sameEntry, treeOf } from './entry.js';
import { type Hashes, openFile, refOf } from './hashes.js';
import type { BeforeAndAfter } from './restore.js';
import { scan } from './scan.js';

interface Reading {
  blobs: Blobs;
  signal: AbortSignal;
  /** The content that the call wrote, for a tool that can make it again. */
  written?: Buffer;
  /** Paths that the undo takes with all that they hold. */
  whole?: string[];
}

async function readFromDisk(root: string, { path, content }: FileEntry): Promise<Buffer> {
  const handle = await openFile(join(root, path));
  const bytes = await handle.readFile().finally(() => handle.close());
  if (refOf(bytes).$blob !== content.$blob) throw new Error(`${displayPath(path)} has changed`);
  return bytes;
}

function versionOf(entry: Entry | undefined, read: (file: FileEntry) => Promise<Buffer>): Version {
  if (!entry) return { kind: 'absent' };
  if (entry.kind === 'file')
    return { kind: 'bytes', content: entry.content, mode: entry.mode, read: () => read(entry) };
  if (entry.kind === 'symlink') return { kind: 'other', about: `a link to ${entry.target}` };
  const what = entry.kind === 'directory' ? 'a directory' : 'a socket, pipe or device';
  return { kind: 'other', about: `${what}, mode ${entry.mode.toString(8)}` };
}

/** Each path that the undo would write. */
export async function fileParts(
  root: string,
  hashes: Hashes,
  { before, after, other }: BeforeAndAfter,
  { blobs, signal, written, whole, leftIsKnown = true }: Reading & { leftIsKnown?: boolean },
): Promise<StateParts> {
  const changed = changesBetween(before, after).map(({ path }) => path);
  const { tree } = await scan(root, { paths: changed }, hashes, signal);
  const inside = whole ? (await scan(root, { paths: whole, deep: true }, hashes, signal)).tree : treeOf([]);
  const added = [...inside.keys()].filter((path) => !sameEntry(inside.get(path), after.get(path)));
  const isWritten = ({ $blob }: BlobRef): boolean => written !== undefined && refOf(written).$blob === $blob;
  const stored = (file: FileEntry): Promise<Buffer> =>
    isWritten(file.content) ? Promise.resolve(written as Buffer) : blobs.read(file.content);
  const parts = inOrder(new Set([...changed, ...added])).map((path) => ({
    name: path === '.' ? displayPath(path) : path,
    before: versionOf(before.get(path), stored),
    left: leftIsKnown ? versionOf(after.get(path), stored) : ({ kind: 'unknown' } as const),
    now: versionOf(tree.get(path) ?? inside.get(path), (file) => readFromDisk(root, file)),
  }));
  return { parts, notes: other?.conflicts.map((part) => `Someone else has changed ${part}.`) };
}
