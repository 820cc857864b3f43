// Four providers that each differ from a plain one in one way.
import { AlreadyDone } from '../../../dist/contract/errors.js';
import { Target } from '../target.js';

/** Its `idempotency` and `settleWithin` depend on the arguments: an approver's edit changes them. */
export class PerCall extends Target {
  #first = this.spec;

  specFor({ on }) {
    return on.includes(' edited at ') ? { ...this.#first, ...this.#first.whenEdited } : this.#first;
  }

  shape(tool, hook) {
    const field = (name) => hook((target, { args }) => target.specFor(args)[name]);
    return { ...tool, idempotency: field('idempotency'), settleWithin: field('settleWithin') };
  }

  sending({ args }) {
    this.spec = this.specFor(args);
  }
}

/** Its record of each call and undo shows in reads only after `lag`. */
export class Lagging extends Target {
  /** When its call first took effect, and when its undo last did. */
  appliedAt = {};

  applied(request) {
    const { now } = this.saga.sim;
    if (request.kind === 'run') this.appliedAt.run ??= now;
    else if (this.stands) this.appliedAt.undo = now;
    super.applied(request);
  }

  #isHidden(kind) {
    const isHidden = this.saga.sim.now < this.appliedAt[kind] + this.spec.lag;
    if (isHidden) this.saga.sim.fault('read lags', this.name);
    return isHidden;
  }

  lookup(context) {
    return this.#isHidden('run') ? null : super.lookup(context);
  }

  verifyUndo() {
    return !this.#isHidden('undo') && super.verifyUndo();
  }
}

/** It answers a repeat with "409, already done". */
export class OnlyOnce extends Target {
  othersDidIt = false;

  objection({ kind }) {
    const { sim } = this.saga;
    if (this.spec.othersFirst && kind === 'run' && !this.othersDidIt) {
      this.othersDidIt = true;
      sim.fault('someone else did it first', this.name);
    }
    const isDone = kind === 'run' ? this.stands || this.othersDidIt : !this.stands && this.undos > 0;
    if (!isDone) return undefined;
    sim.count(`shape: already-done, 409 to the ${kind === 'run' ? 'call' : kind}`);
    return new AlreadyDone('409', kind === 'run' && this.spec.tellsResult ? { result: this.receipt } : {});
  }
}

/** It says what its call is to write. */
export class Upsert extends Target {
  /** The engine has compared the intended state with the very same state, which someone else wrote. */
  othersDidIt = false;

  shape(tool, hook) {
    return { ...tool, intended: hook((target) => target.intended()) };
  }

  intended() {
    const isThere = this.world.stateOf(this) === this.value;
    if (isThere) this.saga.sim.count('shape: upsert, intended state found');
    this.othersDidIt ||= isThere && !this.stands && this.othersWroteValue;
    return this.value;
  }
}
