// Plans a restore: the paths that still need to be written, and the conflicts. It only reads.
import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ancestorsOf, type Change, type Entry, isTouch, sameEntry } from './entry.js';
import { isInHidden } from './reserved.js';
import { childOf, type Scan } from './scan.js';

export interface Task extends Change {
  now?: Entry;
}

export interface RestorePlan {
  /** Each directory comes before what it holds. */
  tasks: Task[];
  /** Changed by someone else since. `force` writes over these. */
  conflicts: string[];
  /** Someone else's file is in the way, and not even `force` removes it. */
  blocked: string[];
  /** Directories that the call made, and that now hold someone else's files. */
  staying: string[];
  /** Sockets, pipes and devices that the call removed. */
  lost: string[];
  /** Reserved since the call, so no undo may touch them. */
  reserved: string[];
  /** Changed by the call, and now as they were before it. */
  back: string[];
}

/** The mode that a directory has while a restore works in it. */
export const workingMode = (entry: Entry | undefined): number => (entry?.kind === 'directory' ? entry.mode : 0) | 0o700;

/** A directory whose owner lacks read, write or search permission. A restore adds those while it works there. */
export const isLockedDirectory = (entry: Entry | undefined): boolean =>
  entry?.kind === 'directory' && entry.mode !== workingMode(entry);

/** Whether the path is as the call left it, or as an interrupted restore left it. */
function isOurs({ before, after, now }: Task): boolean {
  if (sameEntry(now, after)) return true;
  const directories = [before, after].filter((entry) => entry?.kind === 'directory').length;
  if (!now) return directories === 1 && before !== undefined && after !== undefined;
  // A new directory may inherit the set-group-id bit.
  return now.kind === 'directory' && directories > 0 && (now.mode & 0o777) === (workingMode(after) & 0o777);
}

function isDone(task: Task): boolean {
  return sameEntry(task.now, task.before) && !(isTouch(task) && task.now?.mtime === task.after?.mtime);
}

export function planRestore(root: string, changes: Change[], { tree }: Scan, reservedToo = false): RestorePlan {
  const found: RestorePlan = { tasks: [], conflicts: [], blocked: [], staying: [], lost: [], reserved: [], back: [] };
  const [leaving, workedIn] = [new Set<string>(), new Set<string>()];
  for (const change of changes.toReversed()) {
    const task: Task = { ...change, now: tree.get(change.path) };
    const { path, before, after, now } = task;
    if (sameEntry(now, before) && !sameEntry(after, before)) found.back.push(path);
    if (isDone(task) && !(isLockedDirectory(now) && workedIn.has(path))) continue;
    if (!reservedToo && isInHidden(root, join(root, path))) {
      found.reserved.push(path);
      continue;
    }
    if (before?.kind === 'special' && now?.kind !== 'special') {
      found.lost.push(path);
      if (!now) continue;
      task.before = undefined;
    }
    const emptied = now?.kind === 'directory' && before?.kind !== 'directory';
    if (emptied && readdirSync(join(root, path)).some((name) => !leaving.has(childOf(path, name)))) {
      (task.before ? found.blocked : found.staying).push(path);
      continue;
    }
    if (!isOurs(task) && !sameEntry(now, before)) found.conflicts.push(path);
    if (!task.before) leaving.add(path);
    workedIn.add(dirname(path));
    found.tasks.push(task);
  }
  found.tasks.reverse();
  found.conflicts.reverse();
  found.back.reverse();
  return found;
}

/** The directories that something is to be restored into, that are no longer directories, and that no task restores. */
export function missingParents(tasks: Task[], { tree }: Scan): string[] {
  const restored = new Set(tasks.filter(({ before }) => before?.kind === 'directory').map(({ path }) => path));
  const needed = new Set(tasks.flatMap(({ path, before }) => (before ? ancestorsOf(path) : [])));
  return [...needed].filter((path) => tree.get(path)?.kind !== 'directory' && !restored.has(path));
}
