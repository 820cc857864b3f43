// Undoes what a call did to repositories, as part of the restore of its files.
import { join, posix } from 'node:path';
import type { Blobs, Copy } from '../../../contract/blobs.js';
import { Refused } from '../../../contract/errors.js';
import { isWithin, listPaths, sameEntry, displayPath } from '../../shared/tree/entry.js';
import { compareFolders, type Pair } from '../../shared/tree/folders.js';
import type { Hashes } from '../../shared/tree/hashes.js';
import type { OtherState, Undoing } from '../../shared/tree/restore.js';
import { statsAt } from '../../shared/tree/root.js';
import { scan } from '../../shared/tree/scan.js';
import type { Writer } from '../../shared/tree/writer.js';
import { nameOf, namesOf } from './changes.js';
import { planRecovery } from './destroyed.js';
import { IN_PROGRESS, isOutside, partOf } from './layout.js';
import { hasAll, idsOf, storeBundle, unpack } from './objects.js';
import { Git } from './run.js';
import { ELSEWHERE, readState, type State } from './state.js';
import { changedSince, planUndo, type UndoPlan } from './undo-plan.js';
import type { Changes, Destroyed, Edits } from './types.js';
import { mustBeUnlocked, write } from './write.js';

const OBJECT_FILE = /^objects(\/([\da-f]{2}(\/\w+)?|pack(\/pack-\w+\.(pack|idx|promisor))?))?$/;

const isEmpty = ({ refs, index }: Edits): boolean => refs.length + index.length === 0;

/** The commits that the files of a merge or a rebase name, if the call changed those files. */
async function idsInProgress(dir: string, { before, after }: Pair, blobs: Blobs): Promise<string[]> {
  const ids: string[] = [];
  for (const entry of before.values()) {
    if (entry.kind !== 'file' || !isWithin(entry.path, dir) || sameEntry(entry, after.get(entry.path))) continue;
    const name = posix.relative(dir, entry.path);
    if (IN_PROGRESS.test(name) && /(_HEAD|orig-head|onto|autostash|todo)$/i.test(name))
      ids.push(...((await blobs.read(entry.content)).toString().match(/(?<=^|^\w+ )[\da-f]{40,64}\b/gm) ?? []));
  }
  return ids;
}

export class GitUndo implements OtherState {
  readonly pending: string[] = [];
  readonly conflicts: string[] = [];
  readonly back: string[] = [];
  readonly residue: string[] = [];
  /** `needed` are objects that are missing, and that no file of the checkpoint brings back. */
  readonly #planned: { changes: Changes; work: Edits; needed: string[] }[] = [];
  readonly #deleted: Changes[] = [];

  private constructor(
    private readonly root: string,
    private readonly all: Changes[],
    private readonly files: Pair,
    private readonly context: Undoing,
  ) {}

  /** Reads each repository. It adds to `files` those of git's own that are to be removed or brought back. */
  static async plan(root: string, all: Changes[], files: Pair, hashes: Hashes, context: Undoing): Promise<GitUndo> {
    const undo = new GitUndo(root, all, files, context);
    for (const changes of all) {
      const { repository, before, after } = changes;
      if (after?.destroyed) await undo.#planDestroyed(changes, after.destroyed, hashes);
      if (after?.outsideWork) undo.#leaveAlone(changes, after.outsideWork);
      else if (before && after) await undo.#planChanged(changes);
      else if (!isOutside(repository.dir))
        await (before ? undo.#planDeleted(changes) : undo.#planCreated(changes, hashes));
      else if (before)
        undo.residue.push(`git could not read ${displayPath(repository.dir)} after the call, so it is left as it is`);
    }
    return undo;
  }

  #git({ repository }: Changes): Git {
    return new Git(join(this.root, repository.dir), { signal: this.context.signal });
  }

  #now({ repository }: Changes): Promise<State | undefined> {
    const outside = this.all.map((each) => each.repository).filter(({ dir }) => isOutside(dir));
    return readState(this.root, repository, outside, this.context.signal);
  }

  #planUndo(changes: Changes, now: State): UndoPlan {
    return planUndo(changes, now, this.context.interrupted === true);
  }

  async #planChanged(changes: Changes): Promise<void> {
    const { repository } = changes;
    const inProgress = await idsInProgress(repository.dir, this.files, this.context.blobs);
    if (isEmpty(changes) && inProgress.length === 0 && changes.before?.commit === changes.after?.commit) return;
    const now = await this.#now(changes);
    if (!now) throw new Refused(`git is not installed, or cannot read ${displayPath(repository.dir)} any more`);
    const { work, conflicts, back, residue } = this.#planUndo(changes, now);
    this.pending.push(...namesOf({ repository, ...work }));
    this.conflicts.push(...conflicts);
    this.back.push(...back);
    this.residue.push(...residue);

    const ids = [...idsOf(work, 'before'), ...inProgress];
    const isWhole = await hasAll(this.#git(changes), ids);
    if (!isWhole && !isOutside(repository.common)) await this.#bringBackObjects(repository.common);
    this.#planned.push({ changes, work, needed: !isWhole && isOutside(repository.common) ? ids : [] });
  }

  async #planDestroyed(changes: Changes, { parts, list }: Destroyed, hashes: Hashes): Promise<void> {
    const { repository } = changes;
    if (!list) {
      const names = listPaths(parts.map((part) => nameOf(part, repository)));
      return void this.residue.push(`git may have deleted data outside the root, which is not restored: ${names}`);
    }
    const ids = await planRecovery(this.root, list, this.files, { hashes, blobs: this.context.blobs });
    if (!(await hasAll(this.#git(changes), ids))) await this.#bringBackObjects(repository.common);
  }

  #leaveAlone(changes: Changes, outside: string[]): void {
    const names = namesOf(changes);
    if (names.length === 0) return;
    const paths = outside.length > 0 ? `, such as ${listPaths(outside)}` : '';
    this.residue.push(
      `${listPaths(names)}: not restored, since someone else may have done this work outside the root${paths}`,
    );
  }

  /** `git gc` has pruned something. Object files never clash, so all that the checkpoint has and git lacks are added. */
  async #bringBackObjects(dir: string): Promise<void> {
    const files = this.all.find(({ repository }) => repository.dir === dir)?.before?.files;
    const { before } = await compareFolders(dir, { before: files }, this.context.blobs);
    for (const [path, entry] of before)
      if (OBJECT_FILE.test(posix.relative(dir, path)) && !statsAt(join(this.root, path)))
        this.files.before.set(path, entry);
  }

  /** Git's own files go as they are now, since a `git status` or a `gc` may have rewritten them. */
  async #planCreated(changes: Changes, hashes: Hashes): Promise<void> {
    const { dir } = changes.repository;
    const now = await this.#now(changes);
    // An undo that was interrupted may have removed some of its refs.
    if (now && !this.context.interrupted) this.conflicts.push(...changedSince(changes, now));
    const { tree } = await scan(this.root, { paths: [dir], deep: true }, hashes, this.context.signal);
    for (const [path, entry] of tree)
      if (isWithin(path, dir) && partOf(posix.relative(dir, path)) !== 'plain') this.files.after.set(path, entry);
  }

  /** Its files come back first. Only then can git set its index. */
  async #planDeleted(changes: Changes): Promise<void> {
    const { repository } = changes;
    await compareFolders(repository.dir, { before: repository.files }, this.context.blobs, this.files);
    for (const path of this.files.after.keys())
      if (isWithin(path, repository.dir) && partOf(posix.relative(repository.dir, path)) === 'transient')
        this.files.after.delete(path);
    const now = await this.#now(changes);
    const found = now && this.#planUndo({ ...changes, refs: [] }, now);
    if (!found || !isEmpty(found.work)) this.pending.push(repository.dir);
    if (changes.refs.some(({ before }) => before === ELSEWHERE))
      this.residue.push(`the links from ${displayPath(repository.dir)} to worktrees outside the root are not restored`);
    this.#deleted.push(changes);
  }

  async prepare(): Promise<Copy[]> {
    const { blobs } = this.context;
    for (const { changes, work } of this.#planned) mustBeUnlocked(this.#git(changes).dir, work);
    const copies: Copy[] = [];
    for (const { changes, work, needed } of this.#planned) {
      const [git, { repository }] = [this.#git(changes), changes];
      if (needed.length > 0 && changes.after?.dropped) await unpack(git, changes.after.dropped, blobs);
      if (!(await hasAll(git, needed)))
        throw new Refused(
          `git has pruned objects that are needed to restore ${listPaths(namesOf({ repository, ...work }))}`,
        );
      const content = isEmpty(work)
        ? undefined
        : await storeBundle(git, work, repository.commit ? [repository.commit] : [], blobs);
      if (content)
        copies.push({
          path: `git-undo${copies.length > 0 ? `-${copies.length + 1}` : ''}.bundle`,
          mode: 0o600,
          content,
        });
    }
    return copies;
  }

  async restore(writer: Writer): Promise<void> {
    for (const changes of this.#deleted) {
      const now = await this.#now(changes);
      if (!now) throw new Error(`git cannot read ${displayPath(changes.repository.dir)}, although its files are back`);
      await this.#write(changes, this.#planUndo({ ...changes, refs: [] }, now).work, writer);
    }
    for (const { changes, work } of this.#planned) await this.#write(changes, work, writer);
  }

  async #write(changes: Changes, work: Edits, writer: Writer): Promise<void> {
    if (isEmpty(work)) return;
    const workTree = changes.repository.workTree && join(this.root, changes.repository.workTree);
    const git = await this.#git(changes).forWriting(workTree && statsAt(workTree) ? workTree : undefined);
    await write(git, work, writer);
  }
}
