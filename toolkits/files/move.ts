// move: one rename each way, so no content needs to be stored.
import { renameSync } from 'node:fs';
import { z } from 'zod';
import { Conflict, Refused } from '../../contract/errors.js';
import type { Tool } from '../../contract/tool.js';
import { restoredByOthers, saveUndoRecord } from '../shared/undo-record.js';
import { treeIn } from '../shared/tree/checkpoint.js';
import {
  afterMove,
  ancestorsOf,
  changesBetween,
  isWithin,
  listPaths,
  sameEntry,
  displayPath,
} from '../shared/tree/entry.js';
import type { Hashes } from '../shared/tree/hashes.js';
import { fileTool, pathInput, type RootContext } from '../shared/tree/operation.js';
import { mustBeSameRoot, type RestoreNotes, type RestoreContext, type VerifyResult } from '../shared/tree/restore.js';
import { Root } from '../shared/tree/root.js';
import { scan } from '../shared/tree/scan.js';
import { Writer } from '../shared/tree/writer.js';
import { existing, missingAbove, mustHoldNoReserved, mustNotBeRoot } from '../shared/tree/preconditions.js';
import { fromAndTo } from './tool.js';

function rename(writer: Writer, from: string, stamp: string | undefined, to: string): void {
  writer.commit(
    [
      [from, stamp],
      [to, 'absent'],
    ],
    () => renameSync(writer.at(from), writer.at(to)),
  );
}

async function isBack(root: string, hashes: Hashes, context: RestoreContext, paths: string[]): Promise<boolean> {
  mustBeSameRoot(root, context);
  const [from = '', to = ''] = paths;
  // All that was moved, since someone's new directory of the old name must not be mistaken for it.
  const moved = [...(await treeIn(context.before, context.blobs)).values()].filter(({ path }) => isWithin(path, from));
  const { tree } = await scan(root, { paths: [to, ...moved.map(({ path }) => path)] }, hashes, context.signal);
  // A forced undo moves back whatever is there, edits and all.
  const isThere = context.force ? tree.has(from) : moved.every((entry) => sameEntry(tree.get(entry.path), entry));
  return isThere && !tree.has(to);
}

async function verify(root: string, hashes: Hashes, context: RestoreContext, paths: string[]): Promise<VerifyResult> {
  const [from = '', to = ''] = paths;
  if (!(await isBack(root, hashes, context, paths))) return `${displayPath(to)} is not back at ${displayPath(from)}`;
  const alreadyBack = context.interrupted ? await restoredByOthers(context, [from]) : [];
  return alreadyBack.length === 0 || { alreadyBack };
}

function undo(root: string, hashes: Hashes, context: RestoreContext, paths: string[]): Promise<RestoreNotes> {
  const [from = '', to = ''] = paths;
  return Writer.run(root, { ...context, key: context.forwardKey }, Conflict, async (writer) => {
    if (await isBack(root, hashes, context, paths)) return { alreadyBack: await restoredByOthers(context, [from]) };
    // The config may have come to import one of these paths since the call.
    const top = new Root(root);
    for (const path of paths) top.mustLeadToNoReserved(top.locate(path));
    const { tree, stamps, reserved } = await scan(root, { paths, deep: true }, hashes, context.signal);
    mustHoldNoReserved(reserved);
    if (tree.has(from)) throw new Conflict(`someone else has put something at ${displayPath(from)}`);
    const gone = [...ancestorsOf(from), to].find((path) => !tree.has(path));
    if (gone) throw new Conflict(`someone else has removed ${displayPath(gone)}`);
    const edited = changesBetween(await treeIn(context.after, context.blobs), tree)
      .filter(({ path, before, after }) => isWithin(path, to) && !sameEntry(before, after))
      .map(({ path }) => path);
    if (edited.length > 0 && !context.force) throw new Conflict(`someone else has changed ${listPaths(edited)}`);
    await saveUndoRecord(context, { root, files: [], restoring: [from] });
    rename(writer, to, stamps.get(to), from);
    return {};
  });
}

export const moveSchemas = {
  input: z.strictObject({
    from: pathInput('What to move'),
    to: pathInput('Its new path, or a directory to move it into'),
  }),
  output: z.object({ from: z.string(), to: z.string() }),
};

export const move = (place: RootContext): Tool =>
  fileTool(place, {
    verb: 'move',
    description:
      'Move or rename a file or a directory. If to is a directory, it is moved into it and keeps its name. ' +
      'Nothing is overwritten, and the directory must exist. Can be undone.',
    ...moveSchemas,
    paths: (args, find) => fromAndTo(place.root, args, find, { renaming: true }),
    deep: true,
    planChange({ paths: [from = '', to = ''], before }) {
      mustNotBeRoot(from);
      existing(before, from, 'file', 'directory', 'symlink');
      if (before.has(to)) throw new Refused(`${displayPath(to)} exists already`);
      if (isWithin(to, from)) throw new Refused(`${displayPath(from)} cannot be moved into itself`);
      const missing = missingAbove(before, to).at(-1);
      if (missing) throw new Refused(`the directory ${displayPath(missing)} does not exist; make it first`);
      return {
        after: afterMove(before, from, to),
        commit(writer, stampOf, { reserved }) {
          mustHoldNoReserved(reserved);
          rename(writer, from, stampOf(from), to);
        },
        result: { from, to },
        summary: `Move ${displayPath(from)} to ${displayPath(to)}`,
        undoSummary: `Move ${displayPath(to)} back to ${displayPath(from)}`,
      };
    },
    reverse: { undo, verify },
  });
