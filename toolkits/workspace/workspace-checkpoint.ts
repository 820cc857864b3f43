// A checkpoint of the whole root: its files as a tree of hashes, and the state of each git repository.
import { join } from 'node:path';
import type { BlobRef, Blobs, Leaves } from '../../contract/blobs.js';
import { sha256 } from '../../contract/common/hash.js';
import { putFiles, readFiles, type Summary } from '../shared/tree/checkpoint.js';
import { changesBetween, isWithin } from '../shared/tree/entry.js';
import { compareFolders, type Pair, rowOf } from '../shared/tree/folders.js';
import type { Hashes } from '../shared/tree/hashes.js';
import { nodeOf } from '../shared/tree/nodes.js';
import type { BeforeAndAfter, Undoing } from '../shared/tree/restore.js';
import { statsAt } from '../shared/tree/root.js';
import { nonFile } from '../shared/tree/scan.js';
import { filesIn, type Folder, type Rules, walk } from '../shared/tree/walk.js';
import { markOutsideWork } from './git/above-root.js';
import { changesIn, nameOf, namesOf } from './git/changes.js';
import { findDestroyed } from './git/destroyed.js';
import { Finder, type Found, repositoryOf } from './git/find.js';
import { isOutside } from './git/layout.js';
import { idsOf, storePack } from './git/objects.js';
import { Git, unlessGitFailed } from './git/run.js';
import type { Changes, Repository } from './git/types.js';
import { GitUndo } from './git/undo.js';

export type WorkspaceCheckpoint = Summary & { tree: BlobRef; repositories: Repository[] };

interface TakeOptions {
  blobs: Blobs;
  signal?: AbortSignal;
  /** Whether to store the content of files, which only a state that may be restored needs. */
  store: boolean;
  /** The checkpoint from before the call, if this is the one after it. */
  before?: WorkspaceCheckpoint;
}

/** Git's `storage` files do not count, since they change with no change to what a repository holds. */
const digestOf = ({ location: { dir }, state, files }: Found): string[] => [
  ...[dir, state.refs.node.digest, state.index.node.digest, state.commit ?? ''],
  isOutside(dir) ? files.node.digest : '',
];

/** Adds to `after` what only git can tell, and only before its next `gc`. */
async function inspectRepositories(
  root: string,
  before: WorkspaceCheckpoint,
  after: WorkspaceCheckpoint,
  taking: TakeOptions,
): Promise<void> {
  const { blobs, signal } = taking;
  const all = (await changesIn(before.repositories, after.repositories, blobs)).filter((each) => each.before);
  await markOutsideWork(root, all, signal);
  const heads = after.repositories.flatMap(({ common, commit }) => (isOutside(common) && commit) || []);
  for (const changes of all) {
    if (!changes.after) continue;
    const git = new Git(join(root, changes.after.dir), { signal });
    changes.after.destroyed = await findDestroyed(root, git, changes, blobs);
    // The checkpoint has no copy of the objects of a repository outside the root, so those at risk are stored now.
    const wanted = isOutside(changes.after.common) && !changes.after.outsideWork ? idsOf(changes, 'before') : [];
    if (wanted.length === 0) continue;
    const known = [...idsOf(changes, 'after'), ...heads];
    changes.after.dropped = await storePack(git, wanted, known, blobs).catch(unlessGitFailed);
  }
}

/** Returns a function that takes checkpoints. Each is quicker for the one before it. */
export function checkpointTaker(
  hashes: Hashes,
  skip: Rules['skip'],
): (root: string, taking: TakeOptions) => Promise<WorkspaceCheckpoint> {
  let last = new Map<string, Folder>();

  return async (root, taking) => {
    const { blobs, signal, store, before } = taking;
    const walked = new Map<string, Folder>();
    async function walkAs(use: string, top: string, rules: Rules): Promise<Folder> {
      const key = `${use} ${root} ${top}`;
      const folder = await walk(root, top, rules, { hashes, signal, last: last.get(key) });
      walked.set(key, folder);
      return folder;
    }

    const finder = new Finder(root, skip, signal);
    const stats = statsAt(root);
    const folder = stats?.isDirectory() ? await walkAs('files', '.', finder.rules) : undefined;
    const top = nodeOf(stats && !stats.isFile() ? [rowOf('.', nonFile(root, '.', stats), folder?.node)] : []);
    const earlier = before?.repositories.filter(({ dir }) => isOutside(dir)) ?? [];
    const found = await finder.found(earlier, (dir, rules) => walkAs('git', dir, rules));
    const folders = [...(last = walked).values()];
    await hashes.save(() => filesIn(folders).map(({ stamp }) => stamp));

    function filesWith(refs: BlobRef[]): ReturnType<typeof filesIn> {
      const wanted = new Set(refs.map(({ $blob }) => $blob));
      return filesIn(folders, (hash) => wanted.delete(hash));
    }
    const leaves: Leaves = {
      put: (gone) => putFiles(root, filesWith(gone), blobs, signal),
      read: (gone) => readFiles(root, filesWith(gone), signal),
    };
    const nodes = [top, ...found.flatMap(({ state, files }) => [state.refs.node, state.index.node, files.node])];
    await blobs.keepTrees(nodes, store ? leaves : undefined);

    const digest = sha256([top.digest, ...found.flatMap(digestOf)].join('\0'));
    const checkpoint = { root, digest, tree: top.ref, repositories: found.map(repositoryOf) };
    if (before) await inspectRepositories(root, before, checkpoint, taking);
    return checkpoint;
  };
}

async function compare(
  before: WorkspaceCheckpoint,
  after: WorkspaceCheckpoint,
  blobs: Blobs,
): Promise<{ files: Pair; git: Changes[] }> {
  const files = await compareFolders('.', { before: before.tree, after: after.tree }, blobs);
  const git = await changesIn(before.repositories, after.repositories, blobs);
  for (const { repository, ...sides } of git) {
    if (isOutside(repository.dir) && sides.before && sides.after && !sides.after.outsideWork)
      await compareFolders(repository.dir, { before: sides.before.files, after: sides.after.files }, blobs, files);
  }
  return { files, git };
}

/** The paths that differ, and then the parts of repositories, such as "branch main". */
export async function changedIn(
  before: WorkspaceCheckpoint,
  after: WorkspaceCheckpoint,
  blobs: Blobs,
): Promise<string[]> {
  const { files, git } = await compare(before, after, blobs);
  const [existing, addedOrRemoved] = [
    git.filter((each) => each.before && each.after),
    git.filter((each) => !each.before || !each.after),
  ];
  const dirs = addedOrRemoved
    .filter((each) => each.before ?? !isOutside(each.repository.dir))
    .map(({ repository }) => repository.dir);
  const paths = changesBetween(files.before, files.after).map(({ path }) => path);
  const parts = existing.flatMap((each) => [
    ...namesOf(each),
    ...(each.after?.destroyed?.parts ?? []).map((part) => nameOf(part, each.repository)),
  ]);
  return [...paths.filter((path) => !dirs.some((dir) => isWithin(path, dir))), ...dirs, ...parts];
}

export async function compareWorkspace(
  root: string,
  hashes: Hashes,
  context: Undoing & { before: WorkspaceCheckpoint; after: WorkspaceCheckpoint },
): Promise<BeforeAndAfter> {
  const { files, git } = await compare(context.before, context.after, context.blobs);
  return { ...files, other: await GitUndo.plan(root, git, files, hashes, context) };
}
