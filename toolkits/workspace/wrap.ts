// Makes a tool of any operation on the tree, by a checkpoint on each side of it.
import type { z } from 'zod';
import { LONGEST_TIMER } from '../../contract/common/duration.js';
import { Conflict, messageOf, Refused, Unavailable } from '../../contract/errors.js';
import { clip } from '../../contract/common/text.js';
import type { HookContext, Schema, Tool } from '../../contract/tool.js';
import { timeLeft } from '../shared/deadline.js';
import { listPaths } from '../shared/tree/entry.js';
import type { RootContext } from '../shared/tree/operation.js';
import type { Checkpoint, Checkpoints } from './checkpoints.js';
import { protectReserved, reservedDigest } from './protect.js';
import type { Receipts } from './receipts.js';

/** The fields of a tool that the workspace fills in. */
export const SUPPLIED = ['snapshot', 'same', 'undo', 'verifyUndo', 'lookup', 'idempotency', 'onError'] as const;

type Call<Input> = Input extends z.ZodType ? HookContext<z.output<Input>> : HookContext;

export interface WorkspaceTool<Input extends Schema | undefined = undefined, Result = unknown> extends Omit<
  Tool,
  (typeof SUPPLIED)[number] | 'input' | 'run' | 'describe' | 'confirm' | 'reversibility'
> {
  input?: Input;
  /** Changes nothing but what is under `root` and not ignored, and stops when `signal` aborts. */
  run: (context: Call<Input> & { root: string }) => Result | Promise<Result>;
  describe?: (context: Call<Input>) => string | Promise<string>;
  confirm?: boolean | ((context: Call<Input>) => boolean | Promise<boolean>);
  reversibility?: 'staged' | 'compensable';
}

type Before = Checkpoint & { reserved?: string };
type After = Checkpoint & { failure?: string };

/** " (from commit 1a2b3c4 back to 5d6e7f8)", if the call moved one repository to another commit. */
function movedCommit({ before, after }: { before: Checkpoint; after?: Checkpoint }): string {
  if (!('tree' in before) || !after || !('tree' in after)) return '';
  const moves = after.repositories.flatMap(({ dir, commit, outsideWork, unrelated }) => {
    const old = before.repositories.find((each) => each.dir === dir);
    if (!old || !commit || commit === old.commit || (outsideWork ?? unrelated)) return [];
    return ` (from commit ${commit.slice(0, 7)} back to ${old.commit?.slice(0, 7) ?? 'none'})`;
  });
  return moves.length === 1 ? moves.join('') : '';
}

/** Shortens the deadline, to leave time for the checkpoint after the operation. */
export function withEarlierDeadline<Context extends HookContext>(context: Context): Context {
  const allowed = Math.min(timeLeft(context), LONGEST_TIMER);
  const controller = new AbortController();
  setTimeout(() => controller.abort(new Error('its time ran out')), allowed).unref();
  const signal = AbortSignal.any([context.signal, controller.signal]);
  return { ...context, signal, notAfter: new Date(Date.now() + allowed) };
}

export function wrap(
  place: RootContext & Pick<Tool, 'unchecked'>,
  checkpoints: Checkpoints,
  receipts: Receipts,
  operation: WorkspaceTool,
): Tool {
  const { root, timeout, owner, queue, unchecked } = place;
  /** The keys of the operations that are running in this process. One may go on after its signal has aborted. */
  const running = new Set<string>();
  return {
    ...{ timeout, owner, queue, unchecked },
    reversibility: 'compensable',
    // The operation stops when its signal aborts, and a restore reads the clock before each change.
    settleWithin: '2s',
    // What changed while it ran may be someone else's work, so a failed call is not undone automatically.
    onBroken: 'keep',
    resources: () => [root.resource('.')],
    async describeUndo(context) {
      const paths = await checkpoints.changed(context);
      if (paths.length === 0) return 'Leave the files as they are';
      return `Take back the changes to ${listPaths(paths)}${movedCommit(context)}${unchecked ? `, but none to ${unchecked}` : ''}`;
    },
    changedNothing: async (context) => (await checkpoints.changed(context)).length === 0,
    ...operation,

    // This makes operations on one workspace run one at a time, so none is blamed for another's changes.
    idempotency: 'none',
    // Once the operation has started, no error proves that nothing happened. Only an unchanged tree does.
    onError: () => undefined,
    same: checkpoints.same,
    undo: checkpoints.undo,
    verifyUndo: checkpoints.verifyUndo,
    stateParts: checkpoints.stateParts,
    async snapshot(context): Promise<Before> {
      if (context.result === undefined) root.mustExist();
      return { ...(await checkpoints.snapshot(context)), reserved: await reservedDigest(root.path) };
    },

    async run({ wrote, ...context }) {
      const { blobs, key, log } = context;
      const before = context.before as Checkpoint;
      let result: unknown = null;
      let thrown: { error: unknown } | undefined;
      const putBack = await protectReserved(root.path, context);
      running.add(key);
      try {
        result = (await operation.run({ ...withEarlierDeadline(context), root: root.path })) ?? null;
      } catch (error) {
        thrown = { error };
      }
      const objection = await putBack();
      if (objection) thrown = { error: new Error(thrown ? `${objection}; ${messageOf(thrown.error)}` : objection) };
      running.delete(key);

      let after: After;
      let didNothing: boolean;
      try {
        // With no signal: even if the engine has stopped waiting, its lookup can use the receipt.
        after = await checkpoints.after({ blobs, before });
        didNothing = thrown !== undefined && (await checkpoints.changed({ blobs, before, after })).length === 0;
      } catch (cause) {
        throw new Error('it ran, but what it changed could not be read', { cause });
      }
      if (thrown) {
        const { error } = thrown;
        const isClassified = error instanceof Unavailable || error instanceof Conflict;
        if (didNothing) throw isClassified ? error : new Refused(messageOf(error));
        after.failure = clip(messageOf(error), 500);
      }
      await Promise.all([
        receipts
          .write(key, { result, after }, blobs)
          .catch((error) => log.warn({ reason: messageOf(error) }, 'no receipt was written')),
        checkpoints.keepWritten({ ...withEarlierDeadline(context), before, after }),
      ]);
      wrote(after, { shown: true });
      return result;
    },

    async lookup(context) {
      if (running.has(context.key)) throw new Unavailable('the operation is still running');
      const receipt = await receipts.read(context.key, context.blobs);
      if (receipt) return receipt;
      const paths = await checkpoints.changed({ ...context, after: await checkpoints.after(context) });
      const { reserved } = context.before as Before;
      if (reserved && reserved !== (await reservedDigest(root.path)))
        paths.unshift('a reserved file such as the config');
      if (paths.length === 0) return null;
      throw new Error(`the operation did not finish, and it or someone else has changed ${listPaths(paths)}`);
    },

    postconditions: {
      finished({ after }) {
        const { failure } = (after ?? {}) as After;
        return failure !== undefined && `${failure} (files changed while it ran)`;
      },
      ...operation.postconditions,
    },
  };
}
