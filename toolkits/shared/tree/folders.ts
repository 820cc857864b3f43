// Files as rows of a tree of hashes, with one node for each folder.
import type { BlobRef, Blobs } from '../../../contract/blobs.js';
import { type Entry, identityOf, type Tree } from './entry.js';
import { changedRows, type Node, type Row, type StoredRow } from './nodes.js';
import { inParallel } from './parallel.js';
import { childOf } from './scan.js';

type Value = [kind: Entry['kind'], mode: number, mtime?: number, owner?: Entry['owner'], target?: string];

export function rowOf(name: string, entry: Entry, child?: Node): Row {
  const value: Value = [entry.kind, entry.mode, entry.mtime, entry.owner];
  if (entry.kind === 'symlink') value.push(entry.target);
  return {
    name,
    value,
    identity: identityOf(entry),
    child,
    content: entry.kind === 'file' ? entry.content : undefined,
  };
}

function entryOf(path: string, [, [kind, mode, mtime, owner, target = ''], ref]: StoredRow<Value>): Entry {
  const common = { path, mode, mtime, owner };
  if (kind === 'file') return { ...common, kind, content: ref as BlobRef };
  return kind === 'symlink' ? { ...common, kind, target } : { ...common, kind };
}

const folderIn = (row: StoredRow<Value> | undefined): BlobRef | undefined =>
  row?.[1][0] === 'directory' ? row[2] : undefined;

export type Pair = Record<'before' | 'after', Tree>;

/** Adds to `into` the entries that differ between two nodes of the folder `path`, and the directories above them. */
export async function compareFolders(
  path: string,
  nodes: Partial<Record<keyof Pair, BlobRef>>,
  blobs: Blobs,
  into: Pair = { before: new Map(), after: new Map() },
): Promise<Pair> {
  await inParallel(await changedRows<Value>(nodes.before, nodes.after, blobs), async ({ name, before, after }) => {
    const each = childOf(path, name);
    if (before) into.before.set(each, entryOf(each, before));
    if (after) into.after.set(each, entryOf(each, after));
    await compareFolders(each, { before: folderIn(before), after: folderIn(after) }, blobs, into);
  });
  return into;
}
