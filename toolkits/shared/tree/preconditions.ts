// Preconditions on paths. Each throws `Refused`.
import { Refused } from '../../../contract/errors.js';
import { ancestorsOf, type Entry, listPaths, displayPath, type Tree } from './entry.js';
import { RESERVED } from './root.js';

const NOUNS = {
  file: 'a file',
  directory: 'a directory',
  symlink: 'a symbolic link',
  special: 'a socket, pipe or device',
};

/** What is at the path, which must be of one of these kinds. */
export function existing<Kind extends Entry['kind']>(
  tree: Tree,
  path: string,
  ...kinds: Kind[]
): Entry & { kind: Kind } {
  const entry = tree.get(path);
  if (!entry) throw new Refused(`${displayPath(path)} does not exist`);
  if (kinds.includes(entry.kind as Kind)) return entry as Entry & { kind: Kind };
  const to = entry.kind === 'symlink' ? ` to ${displayPath(entry.target)}` : '';
  throw new Refused(`${displayPath(path)} is ${NOUNS[entry.kind]}${to}, not ${NOUNS[kinds[0] as Kind]}`);
}

/** The directories to make so that `path` has a parent, from the top down. */
export function missingAbove(tree: Tree, path: string): string[] {
  const above = ancestorsOf(path);
  for (const each of above) if (tree.has(each)) existing(tree, each, 'directory');
  return above.filter((each) => !tree.has(each));
}

export function mustNotBeRoot(path: string): void {
  if (path === '.') throw new Refused('the root itself cannot be moved or removed');
}

export function mustHoldNoReserved(reserved: string[]): void {
  if (reserved.length > 0) throw new Refused(`${listPaths(reserved)} ${RESERVED}`);
}
