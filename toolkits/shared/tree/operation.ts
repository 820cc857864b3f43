// Builds a tool from a file operation that is deterministic, given its arguments and the state before it, and atomic.
import { join } from 'node:path';
import { z } from 'zod';
import type { Blobs } from '../../../contract/blobs.js';
import { Refused, Unavailable } from '../../../contract/errors.js';
import type { HookContext, Tool, UndoContext } from '../../../contract/tool.js';
import { type Checkpoint, checkpointOf, sameCheckpoint, storeContent, treeIn } from './checkpoint.js';
import { ancestorsOf, changesBetween, isWithin, listPaths, sameEntry, type Tree } from './entry.js';
import type { Hashes } from './hashes.js';
import type { RootOptions } from './options.js';
import { fileParts } from './parts.js';
import { type RestoreNotes, restore, type RestoreContext, type VerifyResult, verifyRestore } from './restore.js';
import type { Root } from './root.js';
import { type Scan, scan } from './scan.js';
import { type Finding, findPath } from './typed-path.js';
import { removeOldDrafts, Writer } from './writer.js';

export interface RootContext extends Omit<RootOptions, 'root'> {
  root: Root;
  hashes: Hashes;
}

export interface PlannedChange {
  after: Tree;
  result: unknown;
  summary: string;
  undoSummary: string;
  preview?: () => Promise<string> | string;
  /** The content of the one file that it writes. It is not stored, and is made again to show a conflict. */
  written?: Buffer;
  /** `stampOf` gives the stamp that a path had when it was last seen to be as `before` has it. */
  commit: (writer: Writer, stampOf: (path: string) => string, seen: Scan) => Promise<void> | void;
}

export type Find = (given: string, finding?: Finding) => string;

interface Operation<Input extends z.ZodType> {
  verb: string;
  description: string;
  input: Input;
  output: z.ZodType;
  paths: (args: z.output<Input>, find: Find) => string[];
  /** Whether it changes what the paths hold, too. */
  deep?: boolean;
  /** Whether it leaves alone whatever is at the paths already. */
  onlyAdds?: boolean;
  /** Reads nothing under the root. Throws `Refused` if the call can do nothing. */
  planChange: (call: {
    args: z.output<Input>;
    paths: string[];
    before: Tree;
    blobs: Blobs;
  }) => Promise<PlannedChange> | PlannedChange;
  /** An undo that needs no stored content. */
  reverse?: {
    undo: (root: string, hashes: Hashes, context: RestoreContext, paths: string[]) => Promise<RestoreNotes>;
    verify: (root: string, hashes: Hashes, context: RestoreContext, paths: string[]) => Promise<VerifyResult>;
  };
}

type Snapshot = Checkpoint & { paths: string[] };
type Call = HookContext & { before: Snapshot };

export const pathInput = (what: string): z.ZodString =>
  z.string().min(1).max(1024).describe(`${what}, relative to the root, with / between names`);

export function fileTool<Input extends z.ZodType>(place: RootContext, operation: Operation<Input>): Tool {
  const { root, hashes, name, timeout, owner, queue } = place;
  const { verb, description, input, output, deep, reverse } = operation;
  // A mistyped path is refused by `resources`, which runs only before the call. A snapshot is also taken for the undo,
  // and must not fail because the call has since made or removed a similar name.
  const strictly: Find = (given, finding) => findPath(root, given, finding);
  const leniently: Find = (given, finding) => {
    try {
      return strictly(given, finding);
    } catch (error) {
      if (error instanceof Refused) return given;
      throw error;
    }
  };
  function locate(args: unknown, find: Find): string[] {
    const paths = operation.paths(args as z.output<Input>, find).map((path) => root.locate(path));
    if (!operation.onlyAdds) for (const path of paths) root.mustLeadToNoReserved(path);
    return paths;
  }
  const readNow = (paths: string[], signal: AbortSignal): Promise<Scan> =>
    scan(root.path, { paths, deep }, hashes, signal);

  async function planChange({ args, before, blobs }: Call): Promise<PlannedChange & { before: Tree }> {
    const tree = await treeIn(before, blobs);
    const call = { args: args as z.output<Input>, paths: before.paths, before: tree, blobs };
    return { ...(await operation.planChange(call)), before: tree };
  }

  async function left({ after }: PlannedChange, { before, blobs }: Call): Promise<Checkpoint> {
    return { ...(await checkpointOf(before.root, after, blobs)), left: true };
  }

  /** A call that an operator resolved by hand has no `after`. */
  async function withAfter(call: UndoContext): Promise<RestoreContext> {
    return call.after ? call : { ...call, after: await left(await planChange(call), call) };
  }

  async function cleanUpDrafts({ before, key }: Call, tree: Tree): Promise<void> {
    for (const path of before.paths) {
      const parent = ancestorsOf(path).findLast((above) => tree.get(above)?.kind === 'directory');
      if (parent) await removeOldDrafts(join(root.path, parent), key);
    }
  }

  /** The paths of the call, or beneath them, at which the two differ. */
  function differences(a: Tree, b: Tree, paths: string[]): string[] {
    return changesBetween(a, b)
      .filter(({ path, before, after }) => !sameEntry(before, after) && paths.some((top) => isWithin(path, top)))
      .map(({ path }) => path);
  }

  return {
    name: `${name}.${verb}`,
    description,
    input,
    output,
    timeout,
    owner,
    queue,
    reversibility: 'compensable',
    // Each write is conditional on the state before it, so a second one does nothing.
    idempotency: 'natural',
    // The clock is read just before the system call that commits.
    settleWithin: '2s',
    resources: ({ args }) => locate(args, strictly).map((path) => root.resource(path)),
    same: sameCheckpoint,
    changedNothing: ({ before, after }: Call & { after?: Checkpoint }) => after?.digest === before.digest,

    async snapshot({ args, blobs, signal, result }): Promise<Snapshot> {
      root.mustExist();
      const paths = locate(args, leniently);
      const { tree } = await readNow(paths, signal);
      // Only the state before the call is ever restored.
      if (!reverse && result === undefined) await storeContent(root.path, tree, blobs, signal);
      return { ...(await checkpointOf(root.path, tree, blobs)), paths };
    },

    run: (call) =>
      Writer.run(root.path, call, Unavailable, async (writer) => {
        const { paths } = call.before as Snapshot;
        const intent = await planChange(call);
        const after = await left(intent, call);
        await cleanUpDrafts(call, intent.before);
        const seen = await readNow(paths, call.signal);
        const changed = changesBetween(intent.before, seen.tree).filter((each) => !sameEntry(each.before, each.after));
        // On the next attempt the engine sees the change too, and prepares the call again.
        if (changed.length > 0)
          throw new Unavailable(`${listPaths(changed.map(({ path }) => path))} changed meanwhile`);
        await intent.commit(writer, (path) => seen.stamps.get(path) ?? 'absent', seen);
        call.wrote(after, { shown: true });
        return intent.result;
      }),

    async lookup(call: Call) {
      const { paths } = call.before;
      const intent = await planChange(call);
      await cleanUpDrafts(call, intent.before);
      const { tree } = await readNow(paths, call.signal);
      const unexpected = differences(intent.after, tree, paths);
      if (unexpected.length === 0) return { result: intent.result, after: await left(intent, call) };
      if (differences(intent.before, tree, paths).length === 0) return null;
      throw new Error(`someone else has changed ${listPaths(unexpected)}, so whether the call came first is not known`);
    },

    async undo(call) {
      const context = await withAfter(call);
      if (reverse) return reverse.undo(root.path, hashes, context, (call.before as Snapshot).paths);
      return restore(root.path, hashes, context);
    },
    async verifyUndo(call) {
      const context = await withAfter(call);
      if (reverse) return reverse.verify(root.path, hashes, context, (call.before as Snapshot).paths);
      return verifyRestore(root.path, hashes, context);
    },

    async stateParts(call) {
      const { before, after, written } = await planChange(call);
      const whole = reverse && (call.before as Snapshot).paths;
      return fileParts(root.path, hashes, { before, after }, { ...call, written, whole });
    },

    describe: async (call: Call) => (await planChange(call)).summary,
    describeUndo: async (call: Call) => (await planChange(call)).undoSummary,
    async preview(call: Call) {
      const intent = await planChange(call);
      return (await intent.preview?.()) ?? intent.summary;
    },
  };
}
