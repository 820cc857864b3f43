// Checkpoints of a tree, as the hooks of any tool that changes it.
import type { HookContext, UndoContext } from '../../../contract/tool.js';
import { type Checkpoint, checkpointOf, sameCheckpoint, storeContent, treeIn } from '../tree/checkpoint.js';
import { changesBetween } from '../tree/entry.js';
import type { Place } from '../tree/operation.js';
import { type Notes, restore, type RestoreContext, type Verdict, verifyRestore } from '../tree/restore.js';
import { scan, type Scope } from '../tree/scan.js';

type Reading = Pick<HookContext, 'blobs'> & { signal?: AbortSignal };
type Undoing = Omit<RestoreContext, 'after'> & Pick<UndoContext, 'after'>;
/** `paths` narrows a checkpoint to those paths and all that they hold, ignored or not. */
type Taken = Checkpoint & { paths?: string[] };

export interface Checkpoints {
  /** For `snapshot`. Until the call has a `result`, it also stores the content of every file. */
  snapshot: (context: Reading & { result?: unknown }, paths?: string[]) => Promise<Taken>;
  /** For `wrote()` and for `lookup`'s `after`: the same part of the tree as `before`, as it is now. */
  after: (context: Reading & { before: Taken }) => Promise<Checkpoint>;
  /** The paths that differ. */
  changed: (context: Pick<HookContext, 'blobs'> & { before: Checkpoint; after: Checkpoint }) => Promise<string[]>;
  same: (a: Checkpoint, b: Checkpoint) => boolean;
  /** Takes back the differences between `before` and `after`. With no `after`, every difference from `before`. */
  undo: (context: Undoing) => Promise<Notes>;
  verifyUndo: (context: Undoing) => Promise<Verdict>;
}

export function checkpointsOf({ root, hashes }: Place, skip: Scope['skip']): Checkpoints {
  async function take({ blobs, signal }: Reading, paths: string[] | undefined, store: boolean): Promise<Checkpoint> {
    const scope = paths ? { paths, deep: true } : { skip, deep: true };
    const { tree, stamps } = await scan(root.path, scope, hashes, signal);
    if (!paths) await hashes.save(new Set(stamps.values()));
    if (store) await storeContent(root.path, tree, blobs, signal);
    // Made last, so that no checkpoint exists before all that it names does.
    return checkpointOf(root.path, tree, blobs);
  }

  const after: Checkpoints['after'] = async (context) => ({
    ...(await take(context, context.before.paths, false)),
    left: true,
  });
  const withAfter = async (context: Undoing): Promise<RestoreContext> => ({
    ...context,
    after: (context.after as Checkpoint | undefined) ?? (await after(context)),
  });

  return {
    async snapshot(context, given) {
      const paths = given?.map((path) => root.locate(path));
      return { ...(await take(context, paths, context.result === undefined)), ...(paths && { paths }) };
    },
    after,
    changed: async ({ before, after, blobs }) =>
      changesBetween(await treeIn(before, blobs), await treeIn(after, blobs)).map(({ path }) => path),
    same: sameCheckpoint,
    undo: async (context) => restore(root.path, hashes, await withAfter(context)),
    verifyUndo: async (context) => verifyRestore(root.path, hashes, await withAfter(context)),
  };
}
