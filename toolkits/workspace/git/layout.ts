// Where a repository keeps what, after gitrepository-layout(5).
import { accessSync, constants, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { upwardFrom } from '../../../platform/project/home.js';
import { follow, statsAt } from '../../shared/tree/root.js';

/**
 * - `storage`: how git happens to store things. A fetch or a gc rewrites it, so it never conflicts. It is used only
 *   to bring back what was deleted from it.
 * - `transient`: locks, drafts and caches. The index is one, since its entries are read through git.
 * - `plain`: treated as any other file, such as the config, the hooks and the state of a merge.
 */
type Part = 'storage' | 'transient' | 'plain';

const TRANSIENT =
  /^(index|sharedindex\.\w+|gc\.(pid|log)|info\/refs|fsmonitor--daemon.*)$|\.lock$|^objects\/(.*\/)?(tmp_|\.tmp-)/;
const STORAGE =
  /^(objects|refs|packed-refs|reftable|logs|lfs|rr-cache|shallow|(ORIG_|FETCH_)?HEAD|COMMIT_EDITMSG|AUTO_MERGE)(\/|$)/;

/** `path` counts from the git folder. */
export const partOf = (path: string): Part =>
  TRANSIENT.test(path) ? 'transient' : STORAGE.test(path) ? 'storage' : 'plain';

/** The files of a merge, rebase, cherry-pick, revert or bisection that has not ended. */
export const IN_PROGRESS =
  /^(MERGE_\w+|SQUASH_MSG|(CHERRY_PICK|REVERT|REBASE)_HEAD|BISECT_\w+|rebase-(merge|apply)|sequencer)(\/|$)/;

export const unfinishedIn = (dir: string): string[] =>
  ['MERGE_HEAD', 'CHERRY_PICK_HEAD', 'REVERT_HEAD', 'rebase-merge', 'rebase-apply'].filter((name) =>
    statsAt(join(dir, name)),
  );

export const looksLikeGitFolder = (names: string[]): boolean =>
  names.includes('HEAD') && (names.includes('commondir') || (names.includes('objects') && names.includes('refs')));

export const fromRoot = (root: string, absolute: string): string =>
  relative(root, absolute).split(sep).join('/') || '.';

export const isOutside = (path: string): boolean => path === '..' || path.startsWith('../');

/** The one line of a small file. */
function lineIn(file: string): string | undefined {
  const stats = statsAt(file);
  return stats?.isFile() && stats.size < 8192 ? readFileSync(file, 'utf8').replace(/\r?\n$/, '') : undefined;
}

/** A folder that this user may not read is of no use to an operation either. */
function folderAt(path: string): string | undefined {
  try {
    accessSync(join(path, 'HEAD'), constants.R_OK);
    return follow(path);
  } catch {
    return undefined;
  }
}

function pathIn(file: string, prefix = ''): string | undefined {
  const line = lineIn(file);
  return line?.startsWith(prefix) && !line.includes('\0')
    ? resolve(dirname(file), line.slice(prefix.length))
    : undefined;
}

/** The git folder of a checkout whose top is `folder`. */
export function gitFolderOf(folder: string): string | undefined {
  const dotGit = join(folder, '.git');
  return folderAt(pathIn(dotGit, 'gitdir: ') ?? dotGit);
}

/** The nearest folder above the root that is the top of a checkout. */
export const checkoutAbove = (root: string): string | undefined => upwardFrom(dirname(root)).find(gitFolderOf);

/** The folder that holds the refs and objects. It is another one only for a linked worktree. */
export const commonFolderOf = (dir: string): string => folderAt(pathIn(join(dir, 'commondir')) ?? dir) ?? dir;

/** Whether it is the git folder of a linked worktree that lies outside the root. */
export function isForeignWorktree(root: string, dir: string): boolean {
  const checkout = pathIn(join(dir, 'gitdir'));
  return checkout !== undefined && isOutside(fromRoot(root, checkout));
}

/** The branches that are checked out, or being rebased, only in worktrees that are not ours. */
export function branchesElsewhere(common: string, isOurs: (dir: string) => boolean): string[] {
  const linked = join(common, 'worktrees');
  const dirs = statsAt(linked)?.isDirectory() ? readdirSync(linked).map((name) => join(linked, name)) : [];
  // A bare repository has a HEAD too.
  if (statsAt(join(common, 'index'))) dirs.push(common);
  const branchesIn = (dir: string): string[] =>
    ['HEAD', 'rebase-merge/head-name', 'rebase-apply/head-name'].flatMap(
      (name) => lineIn(join(dir, name))?.match(/refs\/heads\/.*/)?.[0] ?? [],
    );
  const ours = new Set(dirs.filter(isOurs).flatMap(branchesIn));
  return dirs.flatMap(branchesIn).filter((branch) => !ours.has(branch));
}
