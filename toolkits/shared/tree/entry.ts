// What is at a path, as far as an undo can put it back.
import type { BlobRef } from '../../../contract/blobs.js';
import { clip, oneLine } from '../../../contract/common/text.js';

type Common = {
  /** From the root, with `/` between names. The root itself is `.`. */
  path: string;
  mode: number;
  /** In microseconds. Absent from the state that a call means to write. */
  mtime?: number;
  owner?: [uid: number, gid: number];
};

export type FileEntry = Common & { kind: 'file'; content: BlobRef };
export type LinkEntry = Common & { kind: 'symlink'; target: string };
/** `special` is a socket, a pipe or a device. */
export type Entry = FileEntry | LinkEntry | (Common & { kind: 'directory' }) | (Common & { kind: 'special' });

/** A path that is not in the map does not exist. */
export type Tree = Map<string, Entry>;

export interface Change {
  path: string;
  before?: Entry;
  after?: Entry;
}

/** Times and owners are left out: a restore cannot always set them exactly, and must not conflict with the next undo. */
export function identityOf(entry: Entry | undefined): string {
  if (!entry) return 'absent';
  if (entry.kind === 'symlink') return `symlink ${entry.target}`;
  return `${entry.kind} ${entry.mode} ${entry.kind === 'file' ? entry.content.$blob : ''}`;
}

export const sameEntry = (a: Entry | undefined, b: Entry | undefined): boolean => identityOf(a) === identityOf(b);

export function treeOf(entries: Entry[]): Tree {
  return new Map(entries.map((entry) => [entry.path, entry]));
}

/** Each directory comes before what it holds. */
export function inOrder(paths: Iterable<string>): string[] {
  return [...paths].sort((a, b) => (a === '.' ? -1 : b === '.' ? 1 : a < b ? -1 : 1));
}

export function changesBetween(before: Tree, after: Tree): Change[] {
  return inOrder(new Set([...before.keys(), ...after.keys()]))
    .map((path) => ({ path, before: before.get(path), after: after.get(path) }))
    .filter((change) => !sameEntry(change.before, change.after) || isTouch(change));
}

/** Whether a file was given another modification time. */
export function isTouch({ before, after }: Change): boolean {
  return before?.kind === 'file' && after?.mtime !== undefined && after.mtime !== before.mtime;
}

/** The directories above a path, from the root down. */
export function ancestorsOf(path: string): string[] {
  if (path === '.') return [];
  return ['.', ...[...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index))];
}

export const isWithin = (path: string, top: string): boolean =>
  top === '.' || path === top || path.startsWith(`${top}/`);

/** The tree once `from`, with all that it holds, has been renamed. */
export function afterMove(tree: Tree, from: string, to: string): Tree {
  const moved = (entry: Entry): Entry =>
    isWithin(entry.path, from) ? { ...entry, path: to + entry.path.slice(from.length) } : entry;
  return treeOf([...tree.values()].map(moved));
}

/** A path as a message shows it. */
export const displayPath = (path: string): string => (path === '.' ? 'the root' : clip(oneLine(path), 70));

export function listPaths(paths: string[]): string {
  const named = paths.slice(0, 3).map(displayPath).join(', ');
  return paths.length > 3 ? `${named} and ${paths.length - 3} more` : named;
}
