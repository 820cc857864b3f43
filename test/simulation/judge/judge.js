// The invariants of every saga. They are judged from the world, from what people sent, and from what the history claims.
import { isDeepStrictEqual } from 'node:util';
import { hasEnded } from '../../../dist/contract/ledger/ledger.js';
import { isTrueOf } from '../mistakes.js';
import { NOBODY } from '../people.js';
import { GATE_TIMEOUT } from '../tools.js';
import { overlap } from '../world.js';
import { checkApproved, checkEdit } from './approvals.js';
import { approvalsNeeded, hasNoEffect, isMasked, isMistaken, isUndoHidden, tookOthersWork } from './facts.js';
import { checkCompletion, checkOwnLock, checkShapeAtRest, checkShapeScheduled, checkShapeStop } from './shapes.js';
import { checkCalm, checkStuck } from './stops.js';
import { hold } from './violation.js';

const ANY = Symbol('any value');
const MASKED = 'someone restored the earlier state while a request had no answer';
const HIDDEN = "someone wrote the call's state again while its undo had no answer";
const MISTAKEN = 'someone wrote the state that an accepted call was to leave';
const OTHERS_WORK = 'someone else did the same thing while a call with no lookup had no answer';

export class Judge {
  /** Each gate as it was when it opened, with the people who approved it in time. */
  gates = new Map();
  undoAsked = false;
  recovering = false;
  /** By its reason: each command whose decision the judge must know, and what its sender saw. */
  #orders = new Map();
  #reached = new Set();
  #stuck;
  #decisions;

  constructor(saga) {
    this.saga = saga;
    this.sim = saga.sim;
    this.world = saga.sim.world;
  }

  /** Counts something once for each saga. */
  reach(kind, what) {
    if (what && !this.#reached.has(kind + what) && this.#reached.add(kind + what)) this.sim.count(`${kind}: ${what}`);
  }

  see({ status, stuck, gates, steps, decisions }) {
    for (const gate of gates) if (!this.gates.has(gate.code)) this.gates.set(gate.code, { ...gate, people: new Set() });
    for (const step of steps) {
      const target = this.saga.targetFor(step);
      if (step.state !== target.step?.state) this.reach('step', step.state);
      target.step = step;
      target.id = step.id;
      target.index ??= Number(step.id.slice('step-'.length)) - 1;
    }
    if (decisions !== this.#decisions) for (const decision of decisions) this.#decided(decision);
    this.#decisions = decisions;
    this.reach('status', status);
    this.reach('stuck', stuck?.cause);
  }

  approved(code, person) {
    const gate = this.gates.get(code);
    if (this.sim.now < Date.parse(gate.openedAt) + GATE_TIMEOUT) gate.people.add(person);
  }

  /** Returns the command with a reason of its own, by which its decision is known. */
  ordered(command, known) {
    if (command.action !== 'undo' && !known) return command;
    const reason = `order ${this.#orders.size}`;
    this.#orders.set(reason, { ...command, ...known, sentAt: this.sim.now, stuck: this.saga.ledger.stuck });
    return { ...command, reason };
  }

  #decided(decision) {
    hold('approved', decision.by !== NOBODY, 'a malformed, early or repeated command counted');
    const order = this.#orders.get(decision.reason);
    if (!order || order.done) return;
    order.done = true;
    if (order.action === 'approve') this.#edited(order, decision);
    else if (order.action === 'resolve') this.#resolved(order, decision);
    else this.#undoOrdered(order, decision.step);
  }

  #edited({ gate: code, args, person, preview, sentAt }, decision) {
    const gate = this.gates.get(code);
    const target = this.saga.target(gate.step);
    hold('approved', sentAt < Date.parse(gate.openedAt) + GATE_TIMEOUT, `${target.name} was edited after its deadline`);
    checkEdit(target, decision, gate);
    gate.edit = { args, person, preview };
    target.editedArgs = args;
    this.sim.count('decision: edit');
  }

  /** A ledger cannot be blamed for a person's false word. Once that is corrected, it must be true again. */
  #resolved({ step, as, corrects }, decision) {
    const target = this.saga.target(step);
    hold('truthful', decision.corrects === corrects, `the ledger lacks the correction of ${target.name}`);
    target.misreported = !isTrueOf(target, as);
    if (corrects) target.correctedAt = this.sim.now;
    this.sim.count(corrects ? `decision: ${corrects} corrected to ${as}` : `decision: wrong ${as}`);
  }

  #undoOrdered({ force, step, to, branch, stuck }, decidedOn) {
    this.undoAsked = true;
    const allow = (target, value) => (target.mayOverwrite ??= new Set()).add(value);
    if (!force) return;
    const isInRange = (target) => this.mayReach(target, { to, branch });
    for (const target of this.saga.targets)
      if (decidedOn === to && !step ? isInRange(target) : target.id === (step ?? decidedOn) && target.objected)
        target.mayPassGuard = true;
    if (step) {
      // Force covers the conflict that the person was shown, and no other.
      if (stuck.cause === 'conflict') allow(this.saga.target(step), stuck.found ?? ANY);
      else if (stuck.repairs.some(({ meaning }) => meaning.includes('over any change')))
        allow(this.saga.target(step), ANY);
    } else if (decidedOn !== to) allow(this.saga.target(decidedOn), ANY);
    else for (const target of this.saga.targets) if (isInRange(target)) allow(target, ANY);
  }

  /** Whether an operator's undo can concern this step. */
  mayReach(target, { to }) {
    return !(target.index < this.saga.target(to)?.index);
  }

  cutOff() {
    this.recovering = true;
  }

  gatesOf(kind, { id }) {
    return [...this.gates.values()].filter((gate) => gate.step === id && gate.kind === kind);
  }

  latestGate(kind, target) {
    return this.gatesOf(kind, target).at(-1);
  }

  actedBehindItsHead({ kind, tool }) {
    hold('once', false, `the ${kind} of ${tool} was scheduled by a run that another has taken over from`);
  }

  scheduled(work) {
    const target = this.world.targetOf(work);
    const { name, spec } = target;
    const { paused, status, stop } = this.saga.ledger;
    checkShapeScheduled(target, work);
    if (work.kind === 'undo') {
      const isApproved = !spec.undoNeedsApproval || this.latestGate('undo', target)?.people.size > 0;
      hold('approved', isApproved, `the undo of ${name} lacks an approval`);
    }
    if (work.kind !== 'run') return target;

    // A pause lets through only the resend that settles a call, and the saga is not `paused` while that is out.
    hold('pause', !paused || (work.again && status !== 'paused'), `${name} was sent during a pause`);
    hold('once', !this.recovering, `${name} was sent after a terminate or a reset`);
    hold('no-return', target.undoable || !target.writes || !stop, `${name} was sent while the saga was stopping`);
    hold('approved', spec.flaw !== 'guard', `${name} was sent although its guard objects`);
    hold('approved', !spec.confirm || this.latestGate('confirm', target)?.people.size, `${name} was not confirmed`);
    if (approvalsNeeded(target) > 0) checkApproved(target, work, this.gatesOf('call', target));
    return target;
  }

  /** History must already hold the attempt, and the state that its undo will restore. */
  sent({ kind, target, key, before, args }) {
    const { step, name, editedArgs = args } = target;
    hold('approved', isDeepStrictEqual(args, editedArgs), `the ${kind} of ${name} lacks its edited arguments`);
    const isBarred = kind === 'undo' && target.shipped && !target.mayPassGuard;
    hold('guarded', !isBarred, `the undo of ${name} was sent past its guard, with no force`);
    const noted = (kind === 'run' ? step : step?.undo)?.attempts.some((attempt) => attempt.key === key);
    hold('registered', noted, `the ${kind} of ${name} was sent before history held it`);
    // A step that can no longer be undone drops its before-state, and a frozen worker may still resend its call.
    // The rest of a batch starts from the state that its part left.
    const isExcused = step.expired || (kind === 'run' && step.part);
    hold('registered', step.before === before || isExcused, `history holds another before-state for ${name}`);
  }

  completed(target, job, status) {
    checkCompletion(target, job, status);
  }

  /** A request is about to take effect. */
  accepted(request) {
    const { kind, target } = request;
    const times = hasNoEffect(target) ? 0 : target.timesDone(request);
    hold(
      'once',
      target.spec.idempotency === 'natural' || times === 0,
      `the ${kind} of ${target.name} took effect twice`,
    );
    this.#holdLock(request);
    if (target.cell) this.#holdEdits(request);
  }

  /** A request that took time at its provider is about to end. */
  carriedOut(request) {
    this.#holdLock(request);
  }

  /** From an attempt's last read until its request lands, no other saga writes to its resources. */
  #holdLock(request) {
    const { kind, target, seen, stray } = request;
    const { writes } = this.world;
    for (let index = seen.writes; index < writes.length; index++) {
      const other = writes[index];
      if (other.target.saga === this.saga || !overlap(target, other.target)) continue;
      // Another change confirmed it while it was queued, and its tool gives no time to keep the lock for.
      const isUnbounded = target.spec.settleWithin === undefined && target.step.accepted && target.changedWhileQueued;
      if (stray || other.stray || target.wasUnlockedAt?.(request, other.at) || (kind === 'run' && isUnbounded))
        this.reach('limit', 'a request with no settleWithin landed after its lock had lapsed');
      else if (isMasked(target) || isMasked(other.target)) this.reach('limit', MASKED);
      else
        hold(
          'one-writer',
          false,
          `the ${other.kind} of ${other.target.name} came inside the ${kind} of ${target.name}`,
        );
    }
  }

  #holdEdits({ kind, target, before, seen }) {
    const { name, spec, step } = target;
    const now = this.world.stateOf(target);
    const isEdit = now.startsWith('edit');
    const isOthers = isEdit || (this.world.writerOf(now) ?? target).saga !== this.saga;
    // An edit made after the attempt's last read is beyond any client: only a conditional write protects it.
    if (!isOthers || now !== seen.state || now === before) return;
    if (kind === 'undo' && (target.mayOverwrite?.has(now) || target.mayOverwrite?.has(ANY))) return;
    const isBlindResend =
      spec.idempotency === 'key' && !spec.lookup && step.attempts.some(({ outcome }) => outcome === 'unknown');
    const wasReadAfter = target.readAfterCall === now || (step.after === now && target.readSoonAfter.has(now));
    const limit =
      kind === 'run'
        ? isBlindResend && 'a keyed resend with no lookup wrote over a change'
        : (step.inDoubt && spec.onUnknown === 'undo' && "onUnknown: 'undo' wrote over a change") ||
          (isEdit && wasReadAfter && 'a tool without wrote() took an edit for its own work');
    hold('edits-survive', limit, `the ${kind} of ${name} overwrote "${now}"`);
    this.reach('limit', limit);
  }

  persisted() {
    const { ledger } = this.saga;
    const { status, stuck, steps, gates } = ledger;
    const isBusy = steps.some(({ engine }) => engine.busy);
    hold('ends', !hasEnded(status) || (!isBusy && gates.length === 0), `it is ${status}, with work or a gate open`);
    if (this.sim.scenario.isShaped) this.saga.targets.forEach(checkOwnLock);
    if (this.sim.isCalm) checkCalm(this.saga);
    if (stuck && (stuck.since !== this.#stuck?.since || stuck.step !== this.#stuck.step)) {
      checkStuck(this.saga);
      checkShapeStop(this.saga);
    }
    this.#stuck = stuck;
  }

  /** Nothing is under way, and only a person or a deadline can move the saga. */
  atRest() {
    checkShapeAtRest(this.saga);
  }

  ended() {
    const { status } = this.saga.ledger;
    hold('ends', hasEnded(status), `it was left ${status}`);
    this.sim.count(`ended: ${status}`);
    this.sim.count(`ledger format: ${this.saga.ledger.format}`);
    if (this.saga.targets.some((target) => isMasked(target) && target.stands && target.step.state !== 'confirmed'))
      this.reach('limit', MASKED);
    if (this.saga.targets.some(tookOthersWork)) this.reach('limit', OTHERS_WORK);
    if (this.saga.targets.some(isMistaken)) this.reach('limit', MISTAKEN);
    if (this.saga.targets.some(isUndoHidden)) this.reach('limit', HIDDEN);
    this.persisted();
  }
}
