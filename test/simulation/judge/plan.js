// The invariants of a plan: its calls go in the written order, and its undos in the reverse.
import { mayReadAlongside } from '../reads.js';
import { overlap } from '../world.js';
import { approvalsNeeded, hasNoEffect, mayYetHappen } from './facts.js';
import { Judge } from './judge.js';
import { checkTruth } from './truth.js';
import { hold } from './violation.js';

function independent(one, other) {
  if (one.spec.group === undefined || one.spec.group !== other.spec.group) return false;
  const goesAlone = (each) => approvalsNeeded(each) > 0 || each.spec.confirm || (each.writes && !each.undoable);
  if (goesAlone(one) || goesAlone(other)) return false;
  return !(one.writes || other.writes) || Boolean(one.resource && other.resource && !overlap(one, other));
}

export class PlanJudge extends Judge {
  scheduled(work) {
    const target = super.scheduled(work);
    // A resend settles a call that has had its turn.
    if (work.kind === 'run' && !work.again) this.#inOrder(target);
    if (work.kind === 'undo') this.#lastInFirstOut(target);
  }

  /** A call goes only after each earlier step that it is not independent of. */
  #inOrder(target) {
    for (const other of this.saga.targets) {
      const { state, passedOver, engine } = other.step;
      if (other !== target && engine.busy === 'run') this.reach('reached', 'calls side by side');
      if (other.index >= target.index || independent(other, target)) continue;
      const isPast = passedOver || state === 'confirmed' || state === 'skipped';
      const between = this.saga.targets.slice(other.index, target.index + 1);
      if (!isPast && mayReadAlongside(between, this.saga.ledger)) {
        this.reach('reached', 'consecutive reads side by side');
        continue;
      }
      hold('in-order', isPast, `${target.name} went before ${other.name}`);
    }
  }

  #lastInFirstOut(target) {
    const { broken, inDoubt } = target.step;
    for (const later of this.saga.targets.slice(target.index + 1)) {
      const { state } = later.step;
      if ((!later.stands || later.overrun || hasNoEffect(later)) && !mayYetHappen(this.world, later)) continue;
      // Past the point of no return, a step of a group that went wrong is undone, and the others wait for a person.
      if ((broken || inDoubt) && independent(target, later)) continue;
      const isExcused =
        !later.undoable || state === 'kept' || (state === 'undone' && later.spec.settleWithin === undefined);
      hold('last-in-first-out', isExcused, `${target.name} is being undone before ${later.name}`);
      hold('no-return', later.undoable || this.undoAsked, `${target.name} is undone by itself, past ${later.name}`);
    }
  }

  persisted() {
    super.persisted();
    const { status, steps } = this.saga.ledger;
    hold('ends', status !== 'stuck' || !steps.some(({ engine }) => engine.busy), 'it is stuck, with work still out');
    checkTruth(this.saga.ledger, this.world);
  }
}
