// The invariants of what a saga does. They are judged from the world and from what people sent, not from the machine's notes.
import { isDeepStrictEqual } from 'node:util';
import { GATE_TIMEOUT } from './tools.js';

export class Violation extends Error {
  constructor(invariant, detail) {
    super(`${invariant}: ${detail}`);
    this.invariant = invariant;
  }
}

export function hold(invariant, condition, detail) {
  if (!condition) throw new Violation(invariant, detail);
}

function approvalsNeeded({ reversibility, rule }) {
  if (reversibility === 'catastrophic') return 2;
  return Number(rule === 'gate' || (reversibility === 'irreversible' && rule !== 'waiver'));
}

function independent(one, other) {
  const pair = [one, other];
  if (one.group === undefined || one.group !== other.group) return false;
  if (pair.some((each) => approvalsNeeded(each) > 0 || !(each.undoable || each.reversibility === 'read'))) return false;
  const [ours, theirs] = pair.map(({ cell, locks, own, id }) => cell ?? (locks ? 'account' : own && id));
  return pair.every(({ reversibility }) => reversibility === 'read') || Boolean(ours && theirs && ours !== theirs);
}

export class Referee {
  /** Each gate as it was when it opened, with the people who approved it in time. */
  gates = new Map();
  /** The activities take an error from a tool for an answer, so one found there waits here. */
  violation;
  #forced = new Set();
  #undoAsked = false;
  #recovering = false;

  constructor(run) {
    this.run = run;
  }

  noteGates({ gates }) {
    for (const gate of gates) {
      if (!this.gates.has(gate.code)) this.gates.set(gate.code, { ...gate, at: this.run.world.now, people: new Set() });
    }
  }

  approved(code, person) {
    const gate = this.gates.get(code);
    if (this.run.world.now < gate.at + GATE_TIMEOUT) gate.people.add(person);
  }

  mustRefuse(accepted) {
    hold('approved', !accepted, 'a malformed, early or repeated command counted');
  }

  /** `stuck` is what the person saw when they sent it. */
  commanded({ action, force, to }, stuck) {
    if (action !== 'undo') return;
    this.#undoAsked = true;
    if (!force) return;
    const { world } = this.run;
    if (stuck?.on !== 'undo') for (const { id } of world.targets.slice(world.target(to)?.index)) this.#forced.add(id);
    else if (stuck.repairs.some(({ meaning }) => /over (the|any) change/.test(meaning))) this.#forced.add(stuck.step);
  }

  cutOff() {
    this.#recovering = true;
  }

  scheduled(work) {
    const target = this.run.world.target(work.step);
    if (work.kind === 'run') this.#callScheduled(work, target);
    if (work.kind === 'undo') this.#undoScheduled(target);
  }

  #latestGate(kind, { id }) {
    return [...this.gates.values()].findLast((gate) => gate.step === id && gate.kind === kind);
  }

  #callScheduled(work, target) {
    hold('once', !this.#recovering, `${target.id} was sent after a terminate or a reset`);
    hold('approved', target.flaw !== 'guard', `${target.id} was sent although its guard objects`);
    const oneWay = !target.undoable && target.reversibility !== 'read';
    hold('no-return', !(oneWay && this.run.ledger.stop), `${target.id} was sent while the saga was stopping`);
    if (this.run.plan) this.#inItsTurn(target);
    const needed = approvalsNeeded(target);
    if (needed === 0) return;
    const gate = this.#latestGate('call', target);
    hold('approved', gate?.people.size >= needed, `${target.id} lacks an approval`);
    hold('approved', isDeepStrictEqual(gate.args, work.args), `${target.id} was approved with other arguments`);
    hold('approved', work.again || gate.preview === target.preview, `${target.id} was approved with another preview`);
  }

  /** A call goes only after each earlier step that it is not independent of. */
  #inItsTurn(target) {
    const { world, ledger, out, seen } = this.run;
    for (const earlier of world.targets.slice(0, target.index).filter((each) => !independent(each, target))) {
      const { state, passedOver } = ledger.steps[earlier.index];
      hold(
        'in-order',
        passedOver || ['confirmed', 'skipped'].includes(state),
        `${target.id} went before ${earlier.id}`,
      );
    }
    if (out.some(({ work }) => work.kind === 'run')) seen.add('together');
  }

  #undoScheduled(target) {
    const { world, ledger } = this.run;
    if (target.undoNeedsApproval) {
      hold('approved', this.#latestGate('undo', target)?.people.size > 0, `the undo of ${target.id} lacks an approval`);
    }
    for (const later of world.targets.slice(target.index + 1)) {
      const { state } = ledger.steps[later.index];
      if ((!later.stands || later.overrun) && !world.mayYet('run', later)) continue;
      // Past the point of no return, a step of a group that went wrong is undone, and the others wait for a person.
      const { broken, inDoubt } = ledger.steps[target.index];
      if ((broken || inDoubt) && independent(target, later)) continue;
      const excused = !later.undoable || state === 'kept' || (state === 'undone' && later.settleWithin === undefined);
      hold('last-in-first-out', excused, `${target.id} is being undone before ${later.id}`);
      hold('no-return', later.undoable || this.#undoAsked, `${target.id} is being undone by itself, past ${later.id}`);
    }
  }

  #judge(invariant, condition, detail) {
    if (!condition) this.violation ??= new Violation(invariant, detail);
  }

  /** History must already hold the attempt, and the state that its undo will restore. */
  sent({ kind, target, key, before }) {
    const step = this.run.stored.steps[target.index];
    const noted = (kind === 'run' ? step : step.undo)?.attempts.some((attempt) => attempt.key === key);
    this.#judge('registered', noted, `the ${kind} of ${target.id} was sent before history held it`);
    this.#judge('registered', step.before === before, `history holds another before-state for ${target.id}`);
  }

  accepted({ kind, target, before, met }) {
    const { id, idempotency, calls, undos, cell } = target;
    if (idempotency !== 'natural') {
      this.#judge('once', (kind === 'run' ? calls : undos) === 0, `the ${kind} of ${id} took effect twice`);
    }
    // An edit made while the request was on its way is beyond any client: only a conditional write protects it.
    const now = this.run.world.stateOf(target);
    if (!cell || !now.startsWith('edit') || now !== met || now === before) return;
    // So is one made while a keyed call with no lookup is unanswered: the resend cannot tell it from the call's own write.
    const { attempts, inDoubt } = this.run.stored.steps[target.index];
    const keyedResend =
      idempotency === 'key' && !target.lookup && attempts.some(({ outcome }) => outcome === 'unknown');
    const excused = kind === 'run' ? keyedResend : this.#forced.has(id) || (inDoubt && target.onUnknown === 'undo');
    this.#judge('edits-survive', excused, `the ${kind} of ${id} overwrote "${now}"`);
  }
}

/** A pause lets through only the resend that settles a call, and the saga is not `paused` while that is out. */
export function holdPause({ paused, status }, { kind, again, step }) {
  hold('pause', !paused || kind !== 'run' || (again && status !== 'paused'), `${step} was sent during a pause`);
}
