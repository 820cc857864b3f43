// The order of the undos across sagas: the newest first, and none before a later effect that depends on it is undone.
import { sameJson } from '../../../../contract/common/json.js';
import type { Ledger } from '../../../../contract/ledger/ledger.js';
import { overlap } from '../../../../contract/ledger/resources.js';
import { isOpen } from '../../../saga-state.js';
import {
  type Effect,
  effectsOf,
  isOwed,
  keyOf,
  newestFirst,
  type Obstacle,
  outsideWindowCheck,
  waitingObstacle,
} from './effects.js';
import { othersCheck } from './tree.js';
import { covers, type Window } from './window.js';

/** Undoing `earlier` first would meet `later`'s write, or be overwritten by its undo. */
function dependsOn({ step: later }: Effect, { step: earlier }: Effect): boolean {
  const [ours, theirs] = [later.call?.resources ?? [], earlier.call?.resources ?? []];
  if (ours.length > 0 && theirs.length > 0) return overlap(ours, theirs);
  return earlier.after !== undefined && later.tool === earlier.tool && sameJson(later.before, earlier.after);
}

/** An open live saga unwinds past a call whose outcome is unknown. Anything else holds up the steps before it. */
function blocksEarlierSteps({ saga, step }: Effect): boolean {
  return !(isOpen(saga) && step.state === 'submitted');
}

export class Order {
  /** Why each effect that has been passed over was. */
  readonly left = new Map<string, Obstacle>();
  readonly total: number;
  /** The oldest first, so that the next is popped. */
  readonly #queue: Effect[] = [];
  readonly #obstacles = new Map<Effect, Obstacle | undefined>();
  /** The effects that have been passed over, and those after the window. */
  readonly #notUndone: Effect[] = [];
  readonly #blocked = new Map<string, Effect>();

  constructor(ledgers: Ledger[], window: Window, now: number) {
    for (const saga of ledgers) {
      const owed = effectsOf(saga).filter((effect) => isOwed(effect, now));
      const outside = outsideWindowCheck(saga, owed, window);
      const others = othersCheck(saga);
      for (const effect of owed.filter(({ at }) => at >= window.since)) {
        (covers(window, effect.at) ? this.#queue : this.#notUndone).push(effect);
        this.#obstacles.set(effect, waitingObstacle(effect) ?? outside(effect) ?? others(effect));
      }
    }
    this.#queue.sort(newestFirst).reverse();
    this.total = this.#queue.length;
  }

  /** The next effects that one saga can undo in a row, the newest first. None once there are no more. */
  next(): Effect[] {
    const turn: Effect[] = [];
    for (let effect; (effect = this.#queue.at(-1)); this.#queue.pop()) {
      const obstacle = this.#obstacles.get(effect) ?? this.#behind(effect);
      if (turn[0] && (obstacle || turn[0].saga !== effect.saga)) break;
      if (obstacle) this.leave(effect, obstacle);
      else turn.push(effect);
    }
    return turn;
  }

  /** Notes that an effect was not undone. The earlier ones that it depends on are then held. */
  leave(effect: Effect, obstacle: Obstacle): void {
    this.left.set(keyOf(effect), obstacle);
    // Its state is what it was before, so it is in no earlier undo's way.
    if (obstacle.why === 'put-back') return;
    this.#notUndone.push(effect);
    if (blocksEarlierSteps(effect) && !this.#blocked.has(effect.saga.id)) this.#blocked.set(effect.saga.id, effect);
  }

  #behind(effect: Effect): Obstacle | undefined {
    const own = this.#blocked.get(effect.saga.id);
    if (own) return heldBehind(own);
    const later = this.#notUndone.find((other) => dependsOn(other, effect));
    return (
      later && {
        why: 'held',
        reason: `${later.step.id} of ${later.saga.id} changed the same thing later, and is not undone`,
      }
    );
  }
}

export function heldBehind({ step }: Effect): Obstacle {
  return { why: 'held', reason: `it waits behind the undo of ${step.id}` };
}
