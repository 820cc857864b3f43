// What a repository holds, as git reports it. `git status`, `gc` and `pack-refs` change none of it.
import { join } from 'node:path';
import { sha256 } from '../../../contract/common/hash.js';
import { identityOf } from '../../shared/tree/entry.js';
import { Hashes } from '../../shared/tree/hashes.js';
import { type Node, nodeOf } from '../../shared/tree/nodes.js';
import { scan } from '../../shared/tree/scan.js';
import { branchesElsewhere, fromRoot, isForeignWorktree, isOutside, unfinishedIn } from './layout.js';
import { Git, linesOf, unlessGitFailed } from './run.js';
import type { Location, Position } from './types.js';

export interface Values {
  values: Map<string, string>;
  node: Node;
}

export interface State extends Position {
  /**
   * `HEAD` and each ref: an object id, `ref: NAME` or `ELSEWHERE`. `STASH`: a line for each entry, the oldest first.
   * `remote NAME`: there while that remote has remote-tracking branches. `CONFIG`: a hash of a config outside the root.
   */
  refs: Values;
  /** By path, a line `MODE ID STAGE FLAGS` for each stage. */
  index: Values;
}

export const STASH = 'refs/stash';
export const CONFIG = 'config';
/** The branch is checked out in a worktree outside the root, so whoever works there moves it. */
export const ELSEWHERE = 'elsewhere';
/** An index entry's flags, from git's read-cache. */
export const FLAGS = { 'assume-unchanged': 0x8000, 'intent-to-add': 0x20000000, 'skip-worktree': 0x40000000 };

/** The remote, if this is a remote-tracking branch. */
export const remoteOf = (name: string): string | undefined => /^refs\/remotes\/([^/]+)\//.exec(name)?.[1];

const valuesOf = (values: Map<string, string>, counts = (_: string): boolean => true): Values => ({
  values,
  node: nodeOf([...values].map(([name, value]) => ({ name, value, identity: counts(name) ? value : undefined }))),
});

async function readIndex(git: Git): Promise<Values> {
  const values = new Map<string, string>();
  // Only `--debug` shows which entries were added with `-N`.
  const listing = await git.run(['ls-files', '--stage', '--debug', '-z']);
  for (const [, entry, path = '', bits = '0'] of listing.matchAll(
    /(\d+ \w+ \d)\t([^\0]+)\0(?:(?: {2}.*\n)*? {2}.*flags: (\w+)\n)?/g,
  )) {
    const flags = Object.entries(FLAGS).flatMap(([flag, bit]) => (parseInt(bits, 16) & bit ? flag : []));
    const line = [entry, ...flags].join(' ');
    values.set(path, values.has(path) ? `${values.get(path)}\n${line}` : line);
  }
  return valuesOf(values);
}

export async function readStash(git: Git): Promise<string[]> {
  return linesOf(await git.run(['log', '--walk-reflogs', '--no-notes', '--format=%H %gs', STASH, '--'])).reverse();
}

async function readRefs(git: Git, elsewhere: string[]): Promise<Map<string, string>> {
  const values = new Map<string, string>();
  for (const line of linesOf(await git.run(['for-each-ref', '--format=%(refname) %(objectname) %(symref)']))) {
    const [name = '', id = '', target] = line.split(' ');
    // `git maintenance` fetches into these in the background.
    if (!name.startsWith('refs/prefetch/')) values.set(name, target ? `ref: ${target}` : id);
    if (remoteOf(name)) values.set(`remote ${remoteOf(name)}`, 'tracked');
  }
  for (const branch of elsewhere) values.set(branch, ELSEWHERE);
  if (values.has(STASH)) values.set(STASH, (await readStash(git)).join('\n'));
  return values;
}

async function readHead(git: Git): Promise<Pick<State, 'head' | 'commit'>> {
  const ask = async (...args: string[]): Promise<string | undefined> =>
    (await git.run(args).catch(unlessGitFailed))?.trim();
  const [branch, commit] = await Promise.all([
    ask('symbolic-ref', '-q', 'HEAD'),
    ask('rev-parse', '-q', '--verify', 'HEAD'),
  ]);
  return { head: branch ? `ref: ${branch}` : commit, commit };
}

const MAX_REMEMBERED = 256;
const hashes = new Hashes();
const remembered = new Map<string, { key: string; value: unknown }>();

/** Starting git takes longer than a checkpoint, so its answer is used again while the files behind it stay the same. */
async function cached<T>(slot: string, keyOf: () => Promise<string>, read: () => Promise<T>): Promise<T> {
  const key = await keyOf();
  const known = remembered.get(slot);
  if (known?.key === key) return known.value as T;
  const value = await read();
  if (remembered.size >= MAX_REMEMBERED) remembered.clear();
  if ((await keyOf()) === key) remembered.set(slot, { key, value });
  return value;
}

async function digestOf(dir: string, paths: string[]): Promise<string> {
  const { tree } = await scan(dir, { paths, deep: true }, hashes);
  const files = [...tree.values()].filter(({ kind }) => kind !== 'directory');
  return sha256(
    files
      .map((entry) => `${entry.path}\0${identityOf(entry)}`)
      .sort()
      .join('\0'),
  );
}

/** Resolves to nothing if git cannot read it. `outside` are the locations outside the root that are being read too. */
export async function readState(
  root: string,
  location: Location,
  outside: Location[],
  signal?: AbortSignal,
): Promise<State | undefined> {
  const [dir, common] = [join(root, location.dir), join(root, location.common)];
  const git = new Git(dir, { signal });
  const isOurs = (each: string): boolean =>
    isOutside(fromRoot(root, each))
      ? outside.some(({ dir, workTree }) => workTree !== undefined && dir === fromRoot(root, each))
      : !isForeignWorktree(root, each);
  const [hasRefs, hasCheckout] = [dir === common, isOurs(dir)];
  const elsewhere = hasRefs ? branchesElsewhere(common, isOurs) : [];
  const config = hasRefs && isOutside(location.dir) ? await digestOf(common, [CONFIG]) : undefined;

  async function readAllRefs(): Promise<Omit<State, 'index' | 'unfinished'>> {
    const [values, position] = await Promise.all([
      hasRefs ? readRefs(git, elsewhere) : new Map<string, string>(),
      hasCheckout ? readHead(git) : undefined,
    ]);
    if (position?.head) values.set('HEAD', position.head);
    if (config) values.set(CONFIG, config);
    return { refs: valuesOf(values, (name) => !remoteOf(name)), ...position };
  }
  const refsKey = async (): Promise<string> =>
    [
      await digestOf(common, [CONFIG, 'packed-refs', 'refs', 'reftable', `logs/${STASH}`]),
      await digestOf(dir, ['HEAD', 'reftable']),
      ...[hasCheckout, config, ...elsewhere],
    ].join();
  try {
    const [refs, index] = await Promise.all([
      cached(`refs ${dir}`, refsKey, readAllRefs),
      hasCheckout
        ? cached(
            `index ${dir}`,
            () => digestOf(dir, ['index']),
            () => readIndex(git),
          )
        : valuesOf(new Map()),
    ]);
    return { ...refs, index, unfinished: hasCheckout ? unfinishedIn(dir) : [] };
  } catch (error) {
    return unlessGitFailed(error);
  }
}
