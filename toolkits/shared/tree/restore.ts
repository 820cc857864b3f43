// Undoes the changes between two checkpoints, and leaves every other path as it is.
import { chmodSync, mkdirSync, rmdirSync, unlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { finished } from 'node:stream/promises';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Blobs, Copy } from '../../../contract/blobs.js';
import { Conflict } from '../../../contract/errors.js';
import type { UndoContext } from '../../../contract/tool.js';
import { restoredByOthers } from '../undo-record.js';
import { type Checkpoint, type Summary, treeIn, unreadable } from './checkpoint.js';
import { type Change, changesBetween, type FileEntry, inOrder, listPaths, displayPath, type Tree } from './entry.js';
import type { Hashes } from './hashes.js';
import { inParallel } from './parallel.js';
import { saveReplaced } from './save.js';
import { type Scan, scan } from './scan.js';
import {
  isLockedDirectory,
  missingParents,
  planRestore,
  type RestorePlan,
  type Task,
  workingMode,
} from './restore-plan.js';
import { timesFor } from './times.js';
import { create, setAttributes, removeOldDrafts, Writer } from './writer.js';

export type Undoing = Pick<UndoContext, 'blobs' | 'signal' | 'notAfter' | 'forwardKey' | 'force'> & {
  before: Summary;
  interrupted?: boolean;
  /** @internal Paths at which the caller has ruled out a conflict. */
  overwritable?: string[];
};
export type RestoreContext = Undoing & { before: Checkpoint; after: Checkpoint };

/** State that is restored along with the files, such as git's. Each list names parts of it. */
export interface OtherState {
  /** Not as before the call yet. */
  pending: string[];
  conflicts: string[];
  back: string[];
  residue: string[];
  /** Runs before anything is written. It throws if the restore cannot be done, and stores what would be replaced. */
  prepare: () => Promise<Copy[]>;
  /** Runs once the files are back. */
  restore: (writer: Writer) => Promise<void>;
}

/** The two sides of a call. The trees need hold only the paths that differ, and the directories above them. */
export interface BeforeAndAfter {
  before: Tree;
  after: Tree;
  other?: OtherState;
}

export function mustBeSameRoot(root: string, { before, force }: Pick<Undoing, 'before' | 'force'>): void {
  if (before.root !== root && !force)
    throw new Conflict(`the call was made in ${before.root}, but this worker's root is ${root}`);
}

export async function sidesOf({
  before,
  after,
  blobs,
}: Pick<RestoreContext, 'before' | 'after' | 'blobs'>): Promise<BeforeAndAfter> {
  return { before: await treeIn(before, blobs), after: await treeIn(after, blobs) };
}

function changesOf({ before, after }: BeforeAndAfter): Change[] {
  const changed = changesBetween(before, after).map(({ path }) => path);
  const sealed = changed.map((path) => dirname(path)).filter((path) => isLockedDirectory(after.get(path)));
  const paths = inOrder(new Set([...changed, ...sealed]));
  return paths.map((path) => ({ path, before: before.get(path), after: after.get(path) }));
}

const readNow = (root: string, changes: Change[], hashes: Hashes, signal: AbortSignal): Promise<Scan> =>
  scan(root, { paths: changes.map(({ path }) => path) }, hashes, signal);

/** What an undo cannot restore, and the paths that someone else had restored before it. */
export interface RestoreNotes {
  residue?: string;
  alreadyBack?: string[];
}

/** `true` if all is back, notes if all is that can be, or else which paths are not back yet. */
export type VerifyResult = true | RestoreNotes | string;

function notesOf(
  { staying, lost, reserved }: RestorePlan,
  alreadyBack: string[],
  other?: OtherState,
): RestoreNotes | undefined {
  const parts = [
    staying.length > 0 && `left in place, because it holds ignored files or someone else's: ${listPaths(staying)}`,
    lost.length > 0 && `a socket, pipe or device cannot be restored: ${listPaths(lost)}`,
    reserved.length > 0 && `left as it is, because it is reserved for takeback: ${listPaths(reserved)}`,
    ...(other?.residue ?? []),
  ].filter(Boolean);
  if (parts.length + alreadyBack.length === 0) return undefined;
  return { ...(parts.length > 0 && { residue: parts.join('; ') }), ...(alreadyBack.length > 0 && { alreadyBack }) };
}

export const verifyRestore = (root: string, hashes: Hashes, context: RestoreContext): Promise<VerifyResult> =>
  verifySides(root, hashes, context, () => sidesOf(context));

export async function verifySides(
  root: string,
  hashes: Hashes,
  context: Undoing,
  read: () => Promise<BeforeAndAfter>,
): Promise<VerifyResult> {
  mustBeSameRoot(root, context);
  const sides = await read();
  const [changes, { other }] = [changesOf(sides), sides];
  const found = planRestore(root, changes, await readNow(root, changes, hashes, context.signal));
  const wrong = [...found.blocked, ...found.tasks.map(({ path }) => path), ...(other?.pending ?? [])];
  if (wrong.length > 0) return `not as before the call: ${listPaths(wrong)}`;
  // An undo that was not interrupted has already reported what it found restored.
  const alreadyBack = context.interrupted
    ? await restoredByOthers(context, [...found.back, ...(other?.back ?? [])])
    : [];
  return notesOf(found, alreadyBack, other) ?? true;
}

export const restore = (
  root: string,
  hashes: Hashes,
  context: RestoreContext,
  { reservedToo = false } = {},
): Promise<RestoreNotes> => restoreSides(root, hashes, context, () => sidesOf(context), reservedToo);

/**
 * Touches nothing unless every path is as the call left it, or already back, and all the content that it needs can
 * be read. It saves what it replaces first. If it is interrupted, it can be run again.
 */
export function restoreSides(
  root: string,
  hashes: Hashes,
  context: Undoing,
  read: () => Promise<BeforeAndAfter>,
  reservedToo = false,
): Promise<RestoreNotes> {
  const { blobs, signal, notAfter, forwardKey: key, force, overwritable = [] } = context;
  return Writer.run(root, { key, signal, notAfter }, Conflict, async (writer) => {
    mustBeSameRoot(root, context);
    const sides = await read();
    const [changes, { before: original, other }] = [changesOf(sides), sides];
    const { tree } = await readNow(root, changes, hashes, signal);
    for (const directory of new Set(changes.map(({ path }) => dirname(path))))
      if (tree.get(directory)?.kind === 'directory') await removeOldDrafts(join(root, directory), key);

    const seen = await readNow(root, changes, hashes, signal);
    const found = planRestore(root, changes, seen, reservedToo);
    const { tasks, blocked } = found;
    const conflicts = [...(other?.conflicts ?? []), ...found.conflicts.filter((path) => !overwritable.includes(path))];
    for (const path of missingParents(tasks, seen)) {
      (seen.tree.has(path) ? blocked : conflicts).push(path);
      tasks.push({ path, before: original.get(path) });
    }
    if (blocked.length > 0) throw new Conflict(`someone else's files are in the way at ${listPaths(blocked)}`);
    if (conflicts.length > 0 && !force) throw new Conflict(`someone else has changed ${listPaths(conflicts)}`);
    await checkContent(tasks, blobs, signal);
    const alreadyBack = await restoredByOthers(context, [...found.back, ...(other?.back ?? [])]);
    await saveReplaced(root, tasks, context, {
      files: (await other?.prepare()) ?? [],
      restoring: other?.pending ?? [],
    });

    const byPath = new Map(tasks.map((task) => [task.path, task]));
    const ordered = inOrder(byPath.keys()).map((path) => byPath.get(path) as Task);
    await applyTasks(ordered, new Map(seen.stamps), writer, blobs);
    await other?.restore(writer);
    return notesOf(found, alreadyBack, other) ?? {};
  });
}

async function checkContent(tasks: Task[], blobs: Blobs, signal: AbortSignal): Promise<void> {
  const files = new Map<string, FileEntry>();
  for (const { before } of tasks) if (before?.kind === 'file') files.set(before.content.$blob, before);
  await inParallel(files.values(), async ({ path, content }) => {
    signal.throwIfAborted();
    try {
      await finished(blobs.open(content).resume());
    } catch (error) {
      throw unreadable(`the checkpoint of ${displayPath(path)}`, error);
    }
  });
}

async function applyTasks(tasks: Task[], stamps: Map<string, string>, writer: Writer, blobs: Blobs): Promise<void> {
  let commits = 0;
  async function commit(path: string, stamp: string | undefined, change: (absolute: string) => void): Promise<void> {
    writer.commit([[path, stamp]], () => change(writer.at(path)));
    if (++commits % 200 === 0) await yieldToEventLoop();
  }

  for (const { path, now, after } of tasks) {
    if (isLockedDirectory(now)) await commit(path, undefined, (at) => chmodSync(at, workingMode(after)));
  }
  for (const { path, before, now } of tasks.toReversed()) {
    if (!now || (before && (before.kind === 'directory') === (now.kind === 'directory'))) continue;
    // The system refuses to remove a directory that is not empty, so no stamp is needed for one.
    if (now.kind === 'directory') await commit(path, undefined, rmdirSync);
    else await commit(path, stamps.get(path), unlinkSync);
    stamps.delete(path);
  }
  for (const { path, before, now } of tasks) {
    if (before?.kind === 'directory' && now?.kind !== 'directory')
      await commit(path, 'absent', (at) => mkdirSync(at, 0o700));
  }

  const times = timesFor(tasks);
  await inParallel(tasks, async ({ path, before }) => {
    if (before?.kind !== 'file' && before?.kind !== 'symlink') return;
    const draft = writer.draftBeside(path);
    await create(draft, { ...before, mtime: times.get(path) }, () => blobs.open((before as FileEntry).content));
    writer.publish(draft, path, stamps.get(path) ?? 'absent');
  });

  for (const { path, before } of tasks.toReversed()) {
    if (before?.kind !== 'directory' && before?.kind !== 'special') continue;
    await commit(path, undefined, (at) => chmodSync(at, before.mode));
    await setAttributes(writer.at(path), before);
  }
}
