// The files of a conflict, for a person to compare. It only reads.
import { createHash } from 'node:crypto';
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

async function* streamFromDisk(root: string, { path, content }: FileEntry): AsyncGenerator<Buffer> {
  const hash = createHash('sha256');
  for await (const piece of (await openFile(join(root, path))).createReadStream() as AsyncIterable<Buffer>) {
    hash.update(piece);
    yield piece;
  }
  if (hash.digest('hex') !== content.$blob) throw new Error(`${displayPath(path)} has changed`);
}

type Source = Pick<Extract<Version, { kind: 'bytes' }>, 'read' | 'open'>;

function versionOf(entry: Entry | undefined, sourceOf: (file: FileEntry) => Source): Version {
  if (!entry) return { kind: 'absent' };
  if (entry.kind === 'file') return { kind: 'bytes', content: entry.content, mode: entry.mode, ...sourceOf(entry) };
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
  const stored = ({ content }: FileEntry): Source =>
    isWritten(content)
      ? { read: () => Promise.resolve(written as Buffer) }
      : { read: () => blobs.read(content), open: () => blobs.open(content) };
  const onDisk = (file: FileEntry): Source => ({
    read: () => readFromDisk(root, file),
    open: () => streamFromDisk(root, file),
  });
  const parts = inOrder(new Set([...changed, ...added])).map((path) => ({
    name: path === '.' ? displayPath(path) : path,
    before: versionOf(before.get(path), stored),
    left: leftIsKnown ? versionOf(after.get(path), stored) : ({ kind: 'unknown' } as const),
    now: versionOf(tree.get(path) ?? inside.get(path), onDisk),
  }));
  return { parts, notes: other?.conflicts.map((part) => `Someone else has changed ${part}.`) };
}
