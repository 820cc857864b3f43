// A server's checkpoints: the workspace's for its files, backups for its databases, and a stop around each restore.
import { Conflict } from '../../../contract/errors.js';
import type { Version } from '../../../contract/ledger/comparison.js';
import { restoredByOthers } from '../../shared/undo-record.js';
import { withScratchFolder } from '../../shared/scratch.js';
import { listPaths } from '../../shared/tree/entry.js';
import { statsAt } from '../../shared/tree/root.js';
import type { Checkpoints } from '../../workspace/index.js';
import type { Upstream } from '../contract.js';
import { Databases, type DatabaseStates, differences, type Reading, sameState, stateAt } from './databases.js';
import type { Folder } from './folder.js';
import { planRestore, restoreDatabase } from './restore.js';

type Undoing = Parameters<Checkpoints['undo']>[0];
type RestoreNotes = Awaited<ReturnType<Checkpoints['undo']>>;
type State = Undoing['before'];
type Restoring = Omit<Undoing, 'after'> & { after: State };
/** `isAfter` marks the state that a call left. It matches any other, since the undo compares path by path. */
type Added = { databases?: DatabaseStates; isAfter?: true };

const databasesIn = (state: State): DatabaseStates => (state as Added).databases ?? {};

function withNotes(notes: RestoreNotes, residue: string | false, back: string[] = []): RestoreNotes {
  const [text, alreadyBack] = [[notes.residue, residue].filter(Boolean), [...(notes.alreadyBack ?? []), ...back]];
  return { ...(text.length > 0 && { residue: text.join('; ') }), ...(alreadyBack.length > 0 && { alreadyBack }) };
}

/** The `skip` and `extend` options of a workspace. Hooks that read the folder must take turns. */
export function serverCheckpoints(
  folder: Folder,
  whileStopped: NonNullable<Upstream['whileStopped']>,
): { skip: (path: string, isDirectory: boolean) => boolean; extend: (files: Checkpoints) => Checkpoints } {
  const databases = new Databases(folder);
  /** The paths that the running hook treats as databases. */
  let paths = new Set<string>();

  function skip(path: string, isDirectory: boolean): boolean {
    if (folder.leavesOut(path, isDirectory)) return true;
    const isOurs = paths.has(path) || paths.has(folder.databaseOf(path) ?? '');
    return isOurs && statsAt(folder.at(path))?.isFile() === true;
  }

  /** What was a database before the call is still read as one, whatever has become of it. */
  async function read(context: Reading, store: boolean, before?: State): Promise<DatabaseStates> {
    paths = new Set([...(await folder.databases()), ...Object.keys(before ? databasesIn(before) : {})]);
    return databases.readAll(paths, context, store);
  }

  function extend(files: Checkpoints): Checkpoints {
    const snapshot: Checkpoints['snapshot'] = async (context) => {
      const added: Added = { databases: await read(context, context.result === undefined) };
      return { ...(await files.snapshot(context)), ...added };
    };
    const after: Checkpoints['after'] = async (context) => {
      const added: Added = { databases: await read(context, false, context.before), isAfter: true };
      return { ...(await files.after(context)), ...added };
    };
    const same: Checkpoints['same'] = (a, b) =>
      files.same(a, b) && ((b as Added).isAfter ?? differences(databasesIn(a), databasesIn(b)).length === 0);
    const changed: Checkpoints['changed'] = async (context) => [
      ...new Set([
        ...differences(databasesIn(context.before), databasesIn(context.after)),
        ...(await files.changed(context)),
      ]),
    ];
    /** A call that an operator resolved by hand has no `after`. */
    const withAfter = async (context: Undoing): Promise<Restoring> => ({
      ...context,
      after: context.after ?? (await after(context)),
    });

    async function restore(context: Restoring, scratch: string): Promise<RestoreNotes> {
      const [before, left] = [databasesIn(context.before), databasesIn(context.after)];
      const changedFiles = await files.changed(context);
      // An ordinary file that the call turned into a database is compared as a database, and restored as a file.
      const converted = changedFiles.filter((path) => stateAt(left, path) && !stateAt(before, path));
      const current = await folder.databases();
      const overwritable = converted.filter((path) => current.includes(path));
      const compared = Object.entries(left).filter(([path]) => !converted.includes(path) || current.includes(path));
      const states = { before, after: Object.fromEntries(compared) };
      const { alreadyBack, ...plan } = await planRestore({ folder, databases, scratch }, states, context);
      const tasks = plan.tasks.filter(({ path }) => !converted.includes(path));
      // Files come first: their restore makes the folders, and meets its own conflicts before it writes.
      let notes = await files.undo({ ...context, overwritable });
      let wrote = changedFiles.length > 0;
      try {
        for (const task of tasks) {
          await restoreDatabase(folder, task, context);
          wrote = true;
        }
        // A folder that the call made can go only once its database has gone.
        if (notes.residue && tasks.some(({ before }) => !before)) notes = await files.undo(context);
      } catch (cause) {
        throw wrote ? new Error('it stopped part of the way', { cause }) : cause;
      }
      return withNotes(notes, false, alreadyBack);
    }

    return {
      ...files,
      ...{ snapshot, after, same, changed },

      async stateParts(context) {
        const now = await read(context, false, context.before);
        const [before, left] = [databasesIn(context.before), context.after && databasesIn(context.after)];
        const versionIn = (states: DatabaseStates | undefined, path: string): Version => {
          const state = states && stateAt(states, path);
          if (!state) return { kind: states ? 'absent' : 'unknown' };
          return { kind: 'other', about: 'a SQLite database (binary)', id: `${state.digest} ${state.mode}` };
        };
        const changedDatabases = differences(before, left ?? now).map((name) => ({
          ...{ name, before: versionIn(before, name), left: versionIn(left, name), now: versionIn(now, name) },
        }));
        const { parts, notes } = await files.stateParts(context);
        return { parts: [...parts, ...changedDatabases], notes };
      },

      async undo(given) {
        const { blobs, signal, before, force } = given;
        if (before.root !== folder.root && !force)
          throw new Conflict(`the call was made in ${before.root}, but this server's folder is ${folder.root}`);
        const readNow = (): Promise<State> => snapshot({ blobs, signal, result: null });
        const running = await readNow();
        return whileStopped(async () => {
          const stopped = await readNow();
          const context = await withAfter(given);
          const known = new Set(await changed(context));
          const flushed = same(stopped, running) ? [] : await changed({ blobs, before: running, after: stopped });
          const unknown = flushed.filter((path) => !known.has(path));
          const notes = await withScratchFolder((scratch) => restore(context, scratch));
          const residue = `the server changed ${listPaths(unknown)} as it stopped, which may be part of this call's work`;
          return withNotes(notes, unknown.length > 0 && residue);
        }, signal);
      },

      async verifyUndo(given) {
        const context = await withAfter(given);
        const before = databasesIn(context.before);
        const asFiles = await files.changed(context);
        const concerned = differences(before, databasesIn(context.after)).filter(
          (path) => stateAt(before, path) ?? !asFiles.includes(path),
        );
        const now = await read(context, false, context.before);
        const wrong = concerned.filter((path) => !sameState(stateAt(now, path), stateAt(before, path)));
        if (wrong.length > 0) return `not as before the call: ${listPaths(wrong)}`;
        const verdict = await files.verifyUndo(context);
        // An undo that was not interrupted has already reported what it found restored.
        const back = context.interrupted ? await restoredByOthers(context, concerned) : [];
        if (typeof verdict === 'string' || back.length === 0) return verdict;
        return withNotes(verdict === true ? {} : verdict, false, back);
      },
    };
  }

  return { skip, extend };
}
