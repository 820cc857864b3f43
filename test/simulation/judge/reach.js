// Which steps a request to undo concerns. A step's branch is the one that its agent sent it to.
import { hold } from './violation.js';

export const isInside = (id, branch) => branch === undefined || id === branch || id?.startsWith(`${branch}~~`) === true;

/** Every request of `later` went out after every request of `earlier`. */
export const cameAfter = (later, earlier) => later.firstSentAt > earlier.sentAt;

export class Reach {
  branches = new Map();
  #turns = new Map();

  see({ branches = [], turns = [] }) {
    for (const branch of branches) this.branches.set(branch.id, branch);
    for (const turn of turns) this.#turns.set(turn.id, turn);
  }

  /** The last turn of `place` to begin before the step arrived. A redo may go back into the turn of its first call. */
  turnOf(target, place) {
    const { live } = target.step;
    const begun = [...this.#turns.values()].filter((turn) => turn.branch === place && turn.afterCalls <= target.index);
    const said = place === undefined ? live.turn : live.childTurns?.find(([id]) => id === place)?.[1];
    if (!live.redoes || !isInside(target.branch, place)) return begun.at(-1)?.id;
    const isOwn = said === begun.at(-1)?.id || said === this.turnOf(target.saga.target(live.redoes), place);
    hold('in-reach', isOwn, `${target.name} is in ${said}, which is neither its own turn nor that of its first call`);
    return said;
  }

  /** The entry of `place` that holds the step: a branch, or the step itself. */
  entryOf({ id, branch, saga }, place = saga.id) {
    return branch === undefined || branch === place ? id : `${place}~~${branch.slice(place.length + 2).split('~~')[0]}`;
  }

  /** Tests whether the request names a step. Where the saga picks the latest turn or entry, `first` is a step of that. */
  named({ select, branch }, first) {
    const { step, turn, all, to } = select;
    const isNamed = (target) => {
      if (all || to) return true;
      if (step) return target.id === step || (this.branches.has(step) && isInside(target.branch, step));
      if (turn) return this.turnOf(target, branch) === (turn === true ? (this.turnOf(first, branch) ?? true) : turn);
      return this.entryOf(target, branch) === this.entryOf(first, branch);
    };
    return (target) => isInside(target.branch, branch) && isNamed(target);
  }

  /** A plan or a nested saga that has not completed cannot go on without one of its steps, so it goes whole. */
  goTogether(one, other, place) {
    return [...this.branches.values()].some(
      ({ id, kind, stop }) =>
        kind !== 'child' && stop && isInside(id, place) && isInside(one.branch, id) && isInside(other.branch, id),
    );
  }
}
