// A repository whose top is above the root is also used for work outside the root, perhaps while a call runs.
import { join } from 'node:path';
import { isWithin } from '../../shared/tree/entry.js';
import { fromRoot, isOutside } from './layout.js';
import { idsOf, present } from './objects.js';
import { asLines, Git } from './run.js';
import type { Changes } from './types.js';

/** For each commit that a moved ref has gained, the paths that it changes. */
async function newCommits(git: Git, all: Changes[]): Promise<string[][]> {
  const ids = (side: 'before' | 'after'): string[] =>
    all.flatMap((changes) => [...idsOf({ refs: changes.refs, index: [] }, side), changes[side]?.commit ?? []].flat());
  if (all.every(({ refs }) => refs.length === 0)) return [];
  const [tips, known] = [await present(git, ids('after')), await present(git, ids('before'))];
  if (tips.length === 0) return [];
  const log = [
    'log',
    '--stdin',
    '--first-parent',
    '-m',
    '--root',
    '--no-renames',
    '--name-only',
    '-z',
    '--format=%x01',
  ];
  const listing = await git.run(log, asLines([...tips, ...known.map((id) => `^${id}`)]));
  return listing
    .split('\x01\0')
    .slice(1)
    .map((names) => names.replace(/^\n/, '').split('\0').filter(Boolean));
}

/**
 * A call is to change only the root. So if a repository's index or new commits show other work, a person may have done
 * it, and an undo must not drop it. This marks such a repository with the paths outside the root. A commit that changes
 * no file cannot be attributed either.
 */
export async function markOutsideWork(root: string, all: Changes[], signal?: AbortSignal): Promise<void> {
  for (const { repository, index } of all) {
    const { workTree, dir, common } = repository;
    if (!workTree || !isOutside(workTree)) continue;
    const top = join(root, workTree);
    const parts = all.filter((each) => each.repository.dir === dir || each.repository.dir === common);
    const commits = await newCommits(new Git(join(root, dir), { signal }), parts);
    const paths = [...new Set([...index.map(({ name }) => name), ...commits.flat()])];
    const outside = paths.filter((path) => !isWithin(path, fromRoot(top, root)));
    if (outside.length === 0 && commits.every((names) => names.length > 0)) continue;
    const outsideWork = outside.slice(0, 3).map((path) => fromRoot(root, join(top, path)));
    for (const { after } of parts) if (after) after.outsideWork = outsideWork;
  }
}
