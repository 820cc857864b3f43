// Checkpoints of a tree, as the hooks of any tool that changes it.
import type { StateParts } from '../../contract/ledger/comparison.js';
import type { HookContext } from '../../contract/tool.js';
import {
  type Checkpoint as List,
  checkpointOf,
  putFiles,
  sameCheckpoint,
  storeContent,
} from '../shared/tree/checkpoint.js';
import { changesBetween } from '../shared/tree/entry.js';
import { compareFolders } from '../shared/tree/folders.js';
import type { RootContext } from '../shared/tree/operation.js';
import { fileParts } from '../shared/tree/parts.js';
import {
  type RestoreNotes,
  restoreSides,
  type BeforeAndAfter,
  sidesOf,
  type Undoing,
  type VerifyResult,
  verifySides,
} from '../shared/tree/restore.js';
import { scan, type Scope } from '../shared/tree/scan.js';
import { changedIn, type WorkspaceCheckpoint, compareWorkspace, checkpointTaker } from './workspace-checkpoint.js';

/**
 * `paths` narrows a checkpoint to those paths and all that they hold, ignored or not, as plain files. A list with no
 * `paths` is the first format of a whole checkpoint.
 */
export type Checkpoint = WorkspaceCheckpoint | (List & { paths?: string[] });

type Reading = Pick<HookContext, 'blobs'> & { signal?: AbortSignal };
type Sides = { before: Checkpoint; after?: Checkpoint };
type Undo = Undoing & Sides;

/** What is stored of one call's files only to show a conflict. The next checkpoint would store them anyway. */
const KEPT = { files: 200, bytes: 16 * 1024 * 1024 };

export interface Checkpoints {
  /** For `snapshot`. Until the call has a `result`, it also stores the content of every file. */
  snapshot: (context: Reading & { result?: unknown }, paths?: string[]) => Promise<Checkpoint>;
  /** For `wrote()` and for `lookup`'s `after`: the same part of the tree as `before`, as it is now. */
  after: (context: Reading & { before: Checkpoint }) => Promise<Checkpoint>;
  /** The paths that differ, and the parts of git repositories, such as "branch main". */
  changed: (context: Pick<HookContext, 'blobs'> & { before: Checkpoint; after: Checkpoint }) => Promise<string[]>;
  same: (a: Checkpoint, b: Checkpoint) => boolean;
  /** Takes back the differences between `before` and `after`. With no `after`, every difference from `before`. */
  undo: (context: Undo) => Promise<RestoreNotes>;
  verifyUndo: (context: Undo) => Promise<VerifyResult>;
  /** @internal */
  stateParts: (context: Pick<HookContext, 'blobs' | 'signal' | 'notAfter' | 'key'> & Sides) => Promise<StateParts>;
  /** @internal Stores the files that the call wrote, so that a conflict can show them. It never throws. */
  keepWritten: (context: Reading & Required<Sides>) => Promise<void>;
}

export function checkpointsOf({ root, hashes }: RootContext, skip: Scope['skip']): Checkpoints {
  const takeWorkspace = checkpointTaker(hashes, skip);

  async function takeList({ blobs, signal }: Reading, paths: string[] | undefined, store: boolean): Promise<List> {
    const { tree } = await scan(root.path, paths ? { paths, deep: true } : { skip, deep: true }, hashes, signal);
    if (store) await storeContent(root.path, tree, blobs, signal);
    // Made last, so that no checkpoint exists before all that it names does.
    return checkpointOf(root.path, tree, blobs);
  }

  // It has the format of `before`, so that the two can be compared.
  const after: Checkpoints['after'] = async ({ before, blobs, signal }) => ({
    ...('tree' in before
      ? await takeWorkspace(root.path, { blobs, signal, store: false, before })
      : await takeList({ blobs, signal }, before.paths, false)),
    left: true,
  });

  async function sides(context: Undo): Promise<BeforeAndAfter> {
    const { before, blobs } = context;
    const left = context.after ?? (await after(context));
    const found = await ('tree' in before
      ? compareWorkspace(root.path, hashes, { ...context, before, after: left as WorkspaceCheckpoint })
      : sidesOf({ before, after: left as List, blobs }));
    // With no record of what the call left, a new time may be the one that this undo gave to a restored file.
    if (!context.after) for (const entry of found.after.values()) delete entry.mtime;
    return found;
  }

  return {
    async snapshot({ blobs, signal, result }, given) {
      const store = result === undefined;
      if (!given) return takeWorkspace(root.path, { blobs, signal, store });
      const paths = given.map((path) => root.locate(path));
      return { ...(await takeList({ blobs, signal }, paths, store)), paths };
    },
    after,
    async changed({ before, after, blobs }) {
      if ('tree' in before) return changedIn(before, after as WorkspaceCheckpoint, blobs);
      const trees = await sidesOf({ before, after: after as List, blobs });
      return changesBetween(trees.before, trees.after).map(({ path }) => path);
    },
    async stateParts(context) {
      const found = await sides({ ...context, forwardKey: context.key, force: false });
      return fileParts(root.path, hashes, found, { ...context, leftIsKnown: context.after !== undefined });
    },
    async keepWritten({ before, after, blobs, signal }) {
      try {
        const trees = await ('tree' in before
          ? compareFolders('.', { before: before.tree, after: (after as WorkspaceCheckpoint).tree }, blobs)
          : sidesOf({ before, after: after as List, blobs }));
        let room = KEPT.bytes;
        const files = changesBetween(trees.before, trees.after)
          .flatMap((change) => (change.after?.kind === 'file' ? [change.after] : []))
          .sort((a, b) => a.content.bytes - b.content.bytes)
          .filter(({ content }, index) => index < KEPT.files && (room -= content.bytes) >= 0);
        await putFiles(root.path, files, blobs, signal);
      } catch {
        // A conflict then says that the content is not available.
      }
    },
    same: sameCheckpoint,
    undo: (context) => restoreSides(root.path, hashes, context, () => sides(context)),
    verifyUndo: (context) => verifySides(root.path, hashes, context, () => sides(context)),
  };
}
