// Finds the repositories that an operation in the root can change, while the root is being walked.
import { join, posix } from 'node:path';
import { isWithin } from '../../shared/tree/entry.js';
import { childOf } from '../../shared/tree/scan.js';
import type { Folder, Rules } from '../../shared/tree/walk.js';
import { inventoryOf } from './destroyed.js';
import {
  checkoutAbove,
  commonFolderOf,
  fromRoot,
  gitFolderOf,
  IN_PROGRESS,
  isForeignWorktree,
  isOutside,
  looksLikeGitFolder,
  partOf,
} from './layout.js';
import { readState, type State } from './state.js';
import type { Inventory, Location, Repository } from './types.js';

export interface Found {
  location: Location;
  state: State;
  files: Folder;
  unrelated?: true;
  inventory?: Inventory;
}

const within = (dir: string, path: string): string => (dir === '.' ? path : path.slice(dir.length + 1));

function rulesForFiles(dir: string): Rules {
  if (isOutside(dir)) return { skip: (path) => !IN_PROGRESS.test(within(dir, path)) || path.endsWith('.lock') };
  return {
    skip: (path) => partOf(within(dir, path)) !== 'storage',
    isWriteOnce: (path) => /^objects\/[\da-f]{2}$/.test(within(dir, path)),
  };
}

export class Finder {
  readonly #inside: [Location, State][] = [];
  /** The top of each checkout, by its git folder. */
  readonly #workTrees = new Map<string, string>();

  constructor(
    private readonly root: string,
    private readonly skip: Rules['skip'],
    private readonly signal?: AbortSignal,
  ) {}

  /** For the walk of the root. A git folder that git cannot read is walked as plain files. */
  get rules(): Rules {
    return this.#rules(this.skip);
  }

  #rules(skip: Rules['skip']): Rules {
    const rules: Rules = {
      skip,
      enter: (path, names) => {
        if (names.includes('.git') && !skip?.(childOf(path, '.git'), true)) this.#noteCheckout(join(this.root, path));
        const isDotGit = posix.basename(path) === '.git';
        if (!isDotGit && !looksLikeGitFolder(names)) return undefined;
        // The user's patterns are for their own files: `logs/` must not match git's.
        return this.#enter(path).then((inner) => inner ?? (isDotGit ? this.#rules(undefined) : rules));
      },
    };
    return rules;
  }

  #noteCheckout(top: string): void {
    const dir = gitFolderOf(top);
    if (dir) this.#workTrees.set(fromRoot(this.root, dir), fromRoot(this.root, top));
  }

  #locate(dir: string): Location {
    return {
      dir,
      common: fromRoot(this.root, commonFolderOf(join(this.root, dir))),
      workTree: this.#workTrees.get(dir),
    };
  }

  async #enter(dir: string): Promise<Rules | undefined> {
    const location = this.#locate(dir);
    const state = await readState(this.root, location, [], this.signal);
    if (!state) return undefined;
    this.#inside.push([location, state]);
    return this.#rules((path) => {
      const isWorktree = posix.dirname(within(dir, path)) === 'worktrees';
      return isWorktree ? isForeignWorktree(this.root, join(this.root, path)) : partOf(within(dir, path)) !== 'plain';
    });
  }

  /** Call it after the walk. `earlier` are read again, even if nothing in the root leads to them any more. */
  async found(earlier: Location[], walk: (dir: string, rules: Rules) => Promise<Folder>): Promise<Found[]> {
    const { root } = this;
    const above = gitFolderOf(root) || this.skip?.('.git', true) ? undefined : checkoutAbove(root);
    if (above) this.#noteCheckout(above);
    for (const { dir, workTree } of earlier)
      if (workTree && !this.#workTrees.has(dir)) this.#workTrees.set(dir, workTree);

    const checkouts = [...this.#workTrees.keys()].filter(isOutside).map((dir) => this.#locate(dir));
    const commons = [...checkouts, ...this.#inside.map(([location]) => location)].map(({ common }) => common);
    const outside = [...new Set([...checkouts.map(({ dir }) => dir), ...commons.filter(isOutside)])].map((dir) =>
      this.#locate(dir),
    );

    // A submodule's git folder is walked before the checkout that points to it.
    const states = this.#inside.map(([{ dir }, state]): [Location, State] => [this.#locate(dir), state]);
    for (const location of outside) {
      const state = await readState(root, location, outside, this.signal);
      if (state) states.push([location, state]);
    }
    const unrelated = states.filter(
      ([{ workTree }, state]) => workTree && isOutside(workTree) && !this.#tracksRoot(workTree, state),
    );
    const found: Found[] = [];
    for (const [location, state] of states) {
      const isUnrelated = unrelated.some(([{ dir, common }]) => location.dir === dir || location.dir === common);
      found.push({
        location,
        state,
        files: await walk(location.dir, rulesForFiles(location.dir)),
        ...(isUnrelated && { unrelated: true }),
        ...(!isUnrelated && isOutside(location.dir) && { inventory: inventoryOf(join(root, location.dir)) }),
      });
    }
    return found.sort((a, b) => (a.location.dir < b.location.dir ? -1 : 1));
  }

  #tracksRoot(workTree: string, { index }: State): boolean {
    const below = fromRoot(join(this.root, workTree), this.root);
    for (const path of index.values.keys()) if (isWithin(path, below)) return true;
    return false;
  }
}

export const repositoryOf = ({ location, state, files, unrelated, inventory }: Found): Repository => ({
  ...location,
  ...{ head: state.head, commit: state.commit, unfinished: state.unfinished, unrelated, inventory },
  ...{ refs: state.refs.node.ref, index: state.index.node.ref, files: files.node.ref },
});
