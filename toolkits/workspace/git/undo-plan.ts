// Plans the undo of a call's changes to a repository: the refs and index entries to write, and the conflicts.
import { listPaths } from '../../shared/tree/entry.js';
import { nameOf, namesOf } from './changes.js';
import { linesOf } from './run.js';
import { CONFIG, ELSEWHERE, remoteOf, STASH, type State } from './state.js';
import type { Change, Changes, Edits, Repository } from './types.js';

export interface UndoPlan {
  work: Edits;
  conflicts: string[];
  back: string[];
  residue: string[];
}

/** The stash without what the call added, and with what it dropped. Entries that others have made since stay. */
function stashWithout({ before, after }: Change, now: string | undefined): string | undefined {
  const [old, left, current] = [linesOf(before ?? ''), linesOf(after ?? ''), linesOf(now ?? '')];
  const kept = old.filter((line) => current.includes(line) || !left.includes(line));
  const since = current.filter((line) => !old.includes(line) && !left.includes(line));
  return [...kept, ...new Set(since)].join('\n') || undefined;
}

/** The index and the files belong with one commit, so they are not set back under a HEAD that someone has moved. */
function movedCheckout(before: Repository, after: Repository, now: State, resumed: boolean): string | undefined {
  const sides = [before, after];
  if (!sides.some(({ head }) => head === now.head)) return 'HEAD';
  // An undo that stopped between a branch and HEAD has left them inconsistent.
  const isHalfWay = resumed && before.head !== after.head;
  if (!isHalfWay && !sides.some(({ commit }) => commit === now.commit)) return now.head?.replace(/^ref: /, '');
  return now.unfinished.find((name) => !sides.some(({ unfinished }) => unfinished.includes(name)));
}

export function planUndo(changes: Changes, now: State, resumed: boolean): UndoPlan {
  const { repository, before, after } = changes;
  const none = (): Edits => ({ refs: [], index: [] });
  const [work, conflicts, back, left] = [none(), none(), none(), none()];
  for (const part of ['refs', 'index'] as const) {
    for (const change of changes[part]) {
      const { name } = change;
      const value = now[part].values.get(name);
      const isRef = part === 'refs';
      const wanted = isRef && name === STASH ? stashWithout(change, value) : change.before;
      // A remote-tracking branch that is there is right, whatever a later fetch has made of it.
      const isMirror = isRef && remoteOf(name) !== undefined;
      if (value === wanted || (isMirror && value && wanted)) {
        if (!isMirror) back[part].push(change);
      } else if (isRef && (name === CONFIG || [change.before, change.after].includes(ELSEWHERE)))
        left[part].push(change);
      else {
        if (value !== change.after && !isMirror && !(isRef && name === STASH)) conflicts[part].push(change);
        (isRef && value === ELSEWHERE ? left : work)[part].push({ name, before: wanted, after: value });
      }
    }
  }

  const names = (parts: Edits): string[] => namesOf({ repository, ...parts });
  const movesCheckout = changes.index.length > 0 || before?.head !== after?.head || before?.commit !== after?.commit;
  const moved = before && after && movesCheckout && movedCheckout(before, after, now, resumed);
  return {
    work,
    conflicts: [...new Set([...(moved ? [nameOf(moved, repository)] : []), ...names(conflicts)])],
    // The index counts as one part.
    back: names({ refs: back.refs, index: work.index.length === 0 ? back.index : [] }),
    residue:
      left.refs.length > 0
        ? [`left as it is, because it is shared with a worktree outside the root: ${listPaths(names(left))}`]
        : [],
  };
}

/** What someone else has done in a repository that the call made. What a fetch brings does not count. */
export function changedSince({ repository, refs, index }: Changes, now: State): string[] {
  function differing(changes: Change[], values: Map<string, string>): Change[] {
    const left = new Map(changes.map(({ name, after }) => [name, after]));
    return [...new Set([...left.keys(), ...values.keys()])]
      .map((name) => ({ name, before: left.get(name), after: values.get(name) }))
      .filter(({ before, after }) => before !== after);
  }
  const isFetched = ({ name, before }: Change): boolean =>
    name.startsWith('remote ') ||
    remoteOf(name) !== undefined ||
    (name.startsWith('refs/tags/') && before === undefined);
  return namesOf({
    repository,
    refs: differing(refs, now.refs.values).filter((each) => !isFetched(each)),
    index: differing(index, now.index.values),
  });
}
