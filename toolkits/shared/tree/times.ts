// The modification times that restored files get.
import type { Entry } from './entry.js';
import type { Task } from './restore-plan.js';

function contentOf(entry: Entry | undefined): string | undefined {
  if (entry?.kind === 'symlink') return `link to ${entry.target}`;
  return entry?.kind === 'file' ? entry.content.$blob : undefined;
}

/**
 * Restored content gets the present time: with its old one, a build tool would keep what it built from the undone edit.
 * The files stay in their old order of age, so an output that was up to date with its source still is.
 */
export function timesFor(tasks: Task[]): Map<string, number | undefined> {
  const times = new Map<string, number | undefined>();
  const rewritten: Entry[] = [];
  for (const { path, before, after, now } of tasks) {
    if (!before || contentOf(before) === undefined) continue;
    if (contentOf(before) !== contentOf(now)) rewritten.push(before);
    // Only its mode or time is restored. A time that something else has set since then stays.
    else times.set(path, now?.mtime === after?.mtime ? before.mtime : now?.mtime);
  }
  const ages = [...new Set(rewritten.map(({ mtime = 0 }) => mtime))].sort((a, b) => a - b);
  const [rank, start] = [new Map(ages.map((mtime, index) => [mtime, index])), Date.now() * 1000];
  for (const { path, mtime = 0 } of rewritten) times.set(path, start + (rank.get(mtime) ?? 0));
  return times;
}
