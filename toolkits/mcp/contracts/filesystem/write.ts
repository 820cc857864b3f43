// A write that the filesystem server makes, and that takeback checkpoints and restores on the same disk.
import { join } from 'node:path';
import type { Blobs } from '../../../../contract/blobs.js';
import { Refused } from '../../../../contract/errors.js';
import type { HookContext, Tool, UndoContext } from '../../../../contract/tool.js';
import { move } from '../../../files/move.js';
import {
  type Checkpoint,
  checkpointOf,
  sameCheckpoint,
  storeContent,
  treeIn,
} from '../../../shared/tree/checkpoint.js';
import { changesBetween, type Entry, isWithin, listPaths, sameEntry, type Tree } from '../../../shared/tree/entry.js';
import { mustHoldNoReserved } from '../../../shared/tree/preconditions.js';
import { Hashes } from '../../../shared/tree/hashes.js';
import { fileParts } from '../../../shared/tree/parts.js';
import { restore, verifyRestore } from '../../../shared/tree/restore.js';
import { Root } from '../../../shared/tree/root.js';
import { scan } from '../../../shared/tree/scan.js';
import type { Upstream } from '../../contract.js';
import type { Allowed, Located } from './allowed.js';
import { answerOf, textOf, write, WRITE_DEFAULTS } from '../server.js';

type Snapshot = Checkpoint & Located & { rehearsal?: DryRun; refusal?: string };
type Call = HookContext<unknown> & { before: Snapshot };
/** The server's answer to a dry run. */
type DryRun = { text: string; failed: boolean };

interface PlannedChange {
  /** What the call writes. The server chooses the modes, so those here are guesses. */
  written?: Entry[];
  /** The content of the file among them. */
  content?: Buffer;
  /** The whole tree, for a call that only moves what is there. */
  after?: Tree;
  /** The server's answer when it succeeds. */
  answer: string;
  summary: string;
  undoSummary: string;
  preview?: () => Promise<string>;
}

export interface FileWrite {
  name: string;
  /** The arguments that are paths. Two make it a move. */
  pathArguments: string[];
  /** Whether the server can be asked what the call would do. */
  hasDryRun?: boolean;
  /** Reads nothing on the disk. Throws `Refused` if the call can do nothing. */
  planChange: (call: {
    args: Call['args'];
    before: Snapshot;
    tree: Tree;
    blobs: Blobs;
  }) => Promise<PlannedChange> | PlannedChange;
}

const hashes = new Hashes();

export function fileWrite(upstream: Upstream, allowed: Allowed, operation: FileWrite): Partial<Tool> {
  const { name, pathArguments, hasDryRun } = operation;
  const isMove = pathArguments.length > 1;
  const locate = (call: HookContext): Promise<Located> =>
    allowed.locate(
      pathArguments.map((each) => String((call.args as Record<string, unknown>)[each])),
      call,
    );
  const readNow = async ({ root, paths }: Located, signal: AbortSignal): Promise<Tree> =>
    (await scan(root, { paths, deep: isMove }, hashes, signal)).tree;

  /** The server is given the paths that were checkpointed, so no version of it can take them to mean others. */
  const argumentsFor = ({ args }: HookContext, { root, paths }: Located): Record<string, unknown> => ({
    ...(args as object),
    ...Object.fromEntries(pathArguments.map((each, index) => [each, join(root, paths[index] ?? '')])),
  });

  async function planChange({ args, before, blobs }: Call): Promise<PlannedChange & { tree: Tree }> {
    if (before.refusal) throw new Refused(before.refusal);
    const tree = await treeIn(before, blobs);
    return { ...(await operation.planChange({ args, before, tree, blobs })), tree };
  }

  /** Content comes from the intent and never from the disk, where it could be someone else's by now. */
  function treeLeft({ tree, written = [], after = tree }: PlannedChange & { tree: Tree }, now?: Tree): Tree {
    const left = new Map(after);
    for (const entry of written) {
      const seen = now?.get(entry.path);
      left.set(entry.path, seen && sameEntry({ ...seen, mode: entry.mode }, entry) ? seen : entry);
    }
    return left;
  }
  const checkpoint = async ({ before, blobs }: Call, left: Tree): Promise<Checkpoint> => ({
    ...(await checkpointOf(before.root, left, blobs)),
    left: true,
  });
  const differences = (a: Tree, b: Tree, { paths }: Located): string[] =>
    changesBetween(a, b)
      .filter(({ path, before, after }) =>
        before && after ? paths.some((top) => isWithin(path, top)) && !sameEntry(before, after) : true,
      )
      .map(({ path }) => path);

  /** A call that an operator resolved by hand has no `after`. */
  async function forUndo(call: UndoContext): Promise<UndoContext> {
    const before = call.before as Snapshot;
    await allowed.mustCover(before, call.signal);
    if (call.after) return call;
    return {
      ...call,
      after: await checkpoint(call, treeLeft(await planChange(call), await readNow(before, call.signal))),
    };
  }
  const mover = ({ before }: Call): Tool => move({ root: new Root(before.root), hashes });

  return {
    ...WRITE_DEFAULTS,
    async resources(call) {
      const { root, paths } = await locate(call);
      return paths.map((path) => new Root(root).resource(path));
    },
    same: sameCheckpoint,
    // The server rewrites a file even with equal content. Its new time is a change, which the undo takes back.
    changedNothing: async ({ before, after, blobs }: Call & { after?: Checkpoint }) =>
      after !== undefined && changesBetween(await treeIn(before, blobs), await treeIn(after, blobs)).length === 0,

    async snapshot(call): Promise<Snapshot> {
      const { blobs, signal } = call;
      const located = await locate(call).catch((error: Error) =>
        error instanceof Refused ? error : Promise.reject(error),
      );
      // A move can leave the link that named its source dangling, which must not stop the undo: that has its own paths.
      if (located instanceof Refused) return { root: '', paths: [], digest: '', entries: [], refusal: located.message };
      const { tree, reserved } = await scan(located.root, { paths: located.paths, deep: isMove }, hashes, signal);
      const snapshot = { ...(await checkpointOf(located.root, tree, blobs)), ...located };
      if (call.result !== undefined) return snapshot;
      mustHoldNoReserved(reserved);
      if (!isMove) await storeContent(located.root, tree, blobs, signal);
      if (!hasDryRun || tree.get(located.paths[0] ?? '')?.kind !== 'file') return snapshot;
      const answer = await upstream.call(name, { ...argumentsFor(call, located), dryRun: true }, { signal });
      return { ...snapshot, rehearsal: { text: textOf(answer), failed: answer.isError === true } };
    },

    async run(call) {
      const { signal } = call;
      const before = call.before as Snapshot;
      const intent = await planChange(call);
      const isUnchanged = async (): Promise<boolean> =>
        changesBetween(intent.tree, await readNow(before, signal)).length === 0;
      const answer = await write(upstream, name, argumentsFor(call, before), signal, isUnchanged);
      // The write is made, so no failure from here on may be reported as a refusal.
      const now = isMove ? undefined : await readNow(before, signal).catch(() => undefined);
      const after = await checkpoint(call, treeLeft(intent, now)).catch((cause: unknown) => {
        throw new Error('the state that it left could not be stored', { cause });
      });
      call.wrote(after, { shown: true });
      return answer;
    },

    async lookup(call: Call) {
      const { before, signal } = call;
      // This waits for the server, so one that is frozen with the request unread is not mistaken for one that did nothing.
      await allowed.mustCover(before, signal);
      const [intent, now] = [await planChange(call), await readNow(before, signal)];
      const left = treeLeft(intent, now);
      // Writing the content that a file already has shows only in its time.
      const untouched = changesBetween(intent.tree, now).length === 0;
      if (untouched && (isMove || intent.written?.length)) return null;
      const unexpected = differences(left, now, before);
      if (unexpected.length === 0)
        return { result: answerOf(intent.answer, { content: intent.answer }), after: await checkpoint(call, left) };
      if (differences(intent.tree, now, before).length === 0) return null;
      throw new Error(`${listPaths(unexpected)} is neither as it was nor as the call would leave it`);
    },

    async undo(call) {
      const context = await forUndo(call);
      return isMove ? mover(call).undo?.(context) : restore((call.before as Snapshot).root, hashes, context);
    },
    async verifyUndo(call) {
      const context = await forUndo(call);
      return isMove
        ? mover(call).verifyUndo?.(context)
        : verifyRestore((call.before as Snapshot).root, hashes, context);
    },

    async stateParts(call) {
      const before = call.before as Snapshot;
      await allowed.mustCover(before, call.signal);
      const intent = await planChange(call);
      const after = call.after ? await treeIn(call.after as Checkpoint, call.blobs) : treeLeft(intent);
      const reading = { ...call, written: intent.content, whole: isMove ? before.paths : undefined };
      return fileParts(before.root, hashes, { before: intent.tree, after }, reading);
    },

    describe: async (call: Call) => (await planChange(call)).summary,
    describeUndo: async (call: Call) => (await planChange(call)).undoSummary,
    async preview(call: Call) {
      const intent = await planChange(call);
      return (await intent.preview?.()) ?? intent.summary;
    },
  };
}
