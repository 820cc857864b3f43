// Puts databases back. Every check comes before the first write, so that a conflict leaves the whole folder as it is.
import { chmodSync, createReadStream, createWriteStream, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { BlobRef } from '../../../contract/blobs.js';
import { Conflict, messageOf, Refused, Unavailable } from '../../../contract/errors.js';
import type { UndoContext } from '../../../contract/tool.js';
import { restoredByOthers, saveUndoRecord } from '../../shared/undo-record.js';
import { isTooLate } from '../../shared/deadline.js';
import { listPaths, displayPath } from '../../shared/tree/entry.js';
import { stampOf } from '../../shared/tree/hashes.js';
import { statsAt } from '../../shared/tree/root.js';
import { create, removeOldDrafts, Writer } from '../../shared/tree/writer.js';
import {
  type Databases,
  type DatabaseState,
  type DatabaseStates,
  differences,
  sameState,
  stateAt,
} from './databases.js';
import type { Folder } from './folder.js';
import { backUp, isDatabase, isOpenElsewhere, JOURNALS, mustBeWritable, versionOf } from './sqlite.js';

export type Restoring = Pick<UndoContext, 'blobs' | 'signal' | 'notAfter' | 'forwardKey' | 'force'>;

export interface Task {
  path: string;
  before?: DatabaseState;
  now?: DatabaseState;
  /** Of the file, when `now` was read. */
  version: string;
  /** A file with the content of `before`. */
  source: string;
}

const isWhole = (state?: DatabaseState): boolean => state !== undefined && !state.plain;

/** Whether SQLite can write the old content into the file. Other connections then see one ordinary transaction. */
const goesInPlace = ({ before, now }: Task): boolean => isWhole(before) && isWhole(now);

/** What is left to do, with its content fetched into `scratch`. It changes nothing that the folder holds. */
export async function planRestore(
  { folder, databases, scratch }: { folder: Folder; databases: Databases; scratch: string },
  { before, after }: { before: DatabaseStates; after: DatabaseStates },
  context: Restoring,
): Promise<{ tasks: Task[]; alreadyBack: string[] }> {
  const [tasks, back]: [Task[], string[]] = [[], []];
  for (const path of differences(before, after)) {
    const file = folder.at(path);
    // This also folds in a log that the stopped server left, which would otherwise change the version later.
    if (await isDatabase(file)) await about(path, () => mustBeWritable(file));
    const version = versionOf(file);
    const now = await databases.read(path, context, true);
    if (sameState(now, stateAt(before, path))) back.push(path);
    else tasks.push({ path, before: stateAt(before, path), now, version, source: join(scratch, `${tasks.length}`) });
  }
  const conflicts = tasks.filter(({ path, now }) => !sameState(now, stateAt(after, path))).map(({ path }) => path);
  if (conflicts.length > 0 && !context.force) throw new Conflict(`someone else has changed ${listPaths(conflicts)}`);

  for (const task of tasks) {
    const { path, now, source } = task;
    if (!goesInPlace(task) && isWhole(now) && (await about(path, () => isOpenElsewhere(folder.at(path)))))
      throw new Unavailable(`another program has ${displayPath(path)} open, so it cannot be removed; close it there`);
    try {
      if (task.before) await pipeline(context.blobs.open(task.before.copy as BlobRef), createWriteStream(source));
    } catch (error) {
      if (error instanceof Unavailable) throw error;
      throw new Refused(`the checkpoint of ${displayPath(path)} cannot be read: ${messageOf(error)}`);
    }
  }
  return { tasks, alreadyBack: await restoredByOthers(context, back) };
}

/** Saves what the database holds now for `takeback restore`, and then restores it. A throw has changed nothing of it. */
export async function restoreDatabase(folder: Folder, task: Task, context: Restoring): Promise<void> {
  const { path, before, now, version, source } = task;
  const { forwardKey: key, signal, notAfter } = context;
  const file = folder.at(path);
  const saved = now?.copy ? [{ path, mode: now.mode, content: now.copy }] : [];
  await saveUndoRecord(context, { root: folder.root, files: saved, restoring: [path] });
  const changed = (): Conflict => new Conflict(`${displayPath(path)} changed just before it was to be written`);

  if (before && goesInPlace(task)) {
    await about(path, () =>
      backUp(source, file, (untouched) => {
        if (untouched && versionOf(file) !== version) throw changed();
        if (isTooLate(context)) throw new Unavailable('its time ran out');
      }),
    );
    if (before.mode !== now?.mode) chmodSync(file, before.mode);
    return;
  }

  await removeOldDrafts(dirname(file), key);
  await Writer.run(folder.root, { key, signal, notAfter }, Conflict, async (writer) => {
    const draft = writer.draftBeside(path);
    if (before) {
      const entry = { kind: 'file', path, mode: before.mode, content: before.copy as BlobRef } as const;
      await create(draft, entry, () => createReadStream(source));
    }
    if (versionOf(file) !== version || (!now && statsAt(file))) throw changed();
    const stamp = stampOf(statsAt(file));
    // A journal that stayed would be applied to the next database of this name.
    writer.commit([[path, stamp]], () => JOURNALS.forEach((ending) => rmSync(file + ending, { force: true })));
    if (before) writer.publish(draft, path, stamp);
    else writer.commit([[path, stamp]], () => rmSync(file));
  });
}

/** Names the database in an error. SQLite has rolled back whatever failed. */
async function about<T>(path: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof Conflict) throw error;
    const problem = `the database ${displayPath(path)} cannot be restored: ${messageOf(error)}`;
    throw error instanceof Unavailable ? new Unavailable(problem) : new Refused(problem);
  }
}
