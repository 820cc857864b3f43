// The providers, and their own record of what happened. Nothing here reads a ledger.
import { Conflict, Refused, Unavailable } from '../../dist/contract/errors.js';
import { ORIGINAL } from './target.js';

const DAY = 86_400_000;
/** How late a request lands when its tool makes no promise about that. */
const UNBOUNDED = 200_000;
/** For how long after an activity has returned a snapshot counts as the read after its call. */
const READ_AFTER_ACTIVITY = 5000;

const never = () => new Promise(() => {});
const within = (one, other) => one === other || one.startsWith(`${other}/`);

const isStuck = ({ step, saga }) => Boolean(step.live?.stuck) || saga.ledger.stuck?.step === step.id;

export const overlap = ({ resource: one }, { resource: other }) =>
  one !== undefined && other !== undefined && (within(one, other) || within(other, one));

export class World {
  targets = new Map();
  /** Each cell's values, oldest first. A step writes its name, and a person writes `edit N`. */
  cells = { x: [ORIGINAL], y: [ORIGINAL] };
  /** Requests on their way, and changes that a provider has queued. */
  inFlight = new Set();
  /** Every request that has taken effect, in order. */
  writes = [];
  #edits = 0;

  /** `sim` has the clock. Its judge hears of each request that is sent, and of each write just before it takes effect. */
  constructor(sim) {
    this.sim = sim;
  }

  /** The step that a hook, or a piece of work, is about. */
  targetOf({ tool, step, args }) {
    const owner = this.targets.get(tool);
    return owner?.saga.isTree ? owner.saga.find(tool, step, args) : owner;
  }

  stateOf(target) {
    return target.cell ? this.cells[target.cell].at(-1) : target.state;
  }

  /** The step that this value comes from, if any. */
  writerOf(value) {
    return this.targets.get(value);
  }

  /** `by` is the step that writes, or nothing for a person. A `stray` request holds no lock. */
  write(cell, value, by, stray) {
    this.cells[cell].push(value);
    for (const target of this.targets.values()) {
      if (target.cell !== cell || target === by) continue;
      if (target.calls > 0 && value === target.before) target.othersWroteBefore = true;
      const isBeingRead = target.hadFalseUndo && target.step.state === 'undoing' && !isStuck(target);
      if (stray && isBeingRead && value === target.before) target.revertedDuringReads = true;
      if (value === target.value && target.saga !== by?.saga) target.othersWroteValue = true;
      if (value === target.value && by && by.saga !== target.saga && target.undos > 0 && !target.stands)
        target.rewrittenAfterUndo = true;
    }
    for (const { queued, target } of this.inFlight)
      if (queued && target.cell === cell) target.changedWhileQueued = true;
    this.sim.note?.(`${by?.name ?? 'a person'} writes ${cell} = ${value}`);
  }

  edit(cell) {
    this.write(cell, `edit ${++this.#edits}`);
  }

  /** Whether a request in this direction is on its way, and would not be taken for a repeat. */
  mayYet(kind, target) {
    for (const request of this.inFlight)
      if (request.target === target && request.kind === kind && (request.queued || !this.#isRepeat(request)))
        return true;
    return false;
  }

  hasQueued(target) {
    for (const request of this.inFlight) if (request.target === target && request.queued) return true;
    return false;
  }

  /** A person has the provider drop a step's requests. */
  recall(target, kind) {
    for (const request of this.inFlight) {
      if (request.target !== target || request.kind !== (kind ?? request.kind)) continue;
      this.inFlight.delete(request);
      // It was counted when the provider queued it.
      if (request.queued && request.kind === 'undo' && target.undos > 0) target.undos--;
    }
    target.recalled(kind);
  }

  undoByHand(target) {
    this.recall(target);
    target.undoneByHand();
    if (target.cell && target.value !== ORIGINAL && this.stateOf(target) === target.value) {
      const earlier = this.cells[target.cell].findLast((value) => this.writerOf(value)?.stands !== false);
      this.write(target.cell, earlier);
    }
  }

  /** The next fault of this kind of request, if it has one. */
  #faultOf(target, kind) {
    const fault = target.faults[kind].shift();
    if (!fault || fault.kind === 'none') return undefined;
    this.sim.fault(`${kind === 'run' ? 'call' : kind} ${fault.kind}`, target.name);
    return fault;
  }

  async read(target, read) {
    const fault = this.#faultOf(target, 'read');
    if (fault?.kind === 'hangs') return never();
    if (fault) throw fault.kind === 'unavailable' ? new Unavailable() : new Error('the read failed');
    await this.sim.trip();
    return read();
  }

  snapshot(target, { args }) {
    const state = this.stateOf(target);
    const earlier = target.reads.get(args);
    // A tool without `wrote` takes whatever it reads after its call for the call's own work.
    if (earlier?.answered) target.readAfterCall = state;
    else target.reads.set(args, { state, writes: this.writes.length });
    // The read after another worker's activity can come from a later piece of work, which found its record.
    if (target.spec.via === 'activity' && this.sim.now - target.answeredAt <= READ_AFTER_ACTIVITY)
      target.readSoonAfter.add(state);
    const last = earlier?.answered && this.writes.findLast((each) => each.target.cell === target.cell);
    // A person may have edited the cell since that request.
    const wroteIt = last && target.cell && state === (last.kind === 'run' ? last.target.value : last.before);
    if (wroteIt && last.target.saga !== target.saga && !last.stray) target.readAnotherSaga = state;
    return state;
  }

  /** Sends a call or an undo, and answers as its next fault has it. */
  async send(kind, target, context) {
    const { sim } = this;
    const { key, before, after, force, args } = context;
    const seen = target.reads.get(args) ?? { state: this.stateOf(target), writes: this.writes.length };
    const left = context.notAfter.getTime() - sim.now;
    const request = { kind, target, key, before, after, force, args, seen, sentAt: sim.now, deadline: sim.now + left };
    request.providerKey = context.restKey ?? key;
    target.sending(request, context);
    const { settleWithin, travel = settleWithin, verifyUndo, lookup } = target.spec;
    sim.note?.(`${target.name} sends its ${kind} under ${key.slice(35)}`);
    sim.judged(() => target.saga.judge.sent(request));

    const fault = this.#faultOf(target, kind);
    const part = (time) => Math.floor((time * fault.delay) / 100);
    const latest = left + (travel ?? UNBOUNDED);
    request.landsBy = sim.now + latest;
    let delay = Math.min(sim.latency('provider'), left >> 1);
    switch (fault?.kind) {
      case 'refused':
        throw new Refused('refused');
      case 'unavailable':
        throw new Unavailable('unavailable', { retryAfter: fault.delay * 100 });
      case 'error':
        throw new Error('internal error');
      case 'dropped':
        return never();
      case 'late':
        // A gateway gives up at once, and the request is still on its way behind it.
        void this.#travel(request, part(latest));
        throw new Error('bad gateway');
      case 'slow':
        delay = part(left);
        break;
      case 'very-slow':
        delay = left + part(latest - left);
        break;
      // Only a tool that can read the outcome back may have a provider whose "yes" is not yet, or not at all, true.
      case 'accepted':
        if (!lookup && target.snapshot !== 'plain') break;
        request.takes = 1 + part(Math.min(latest - delay - 1, 20_000));
        break;
      case 'pending':
        if (verifyUndo && !target.cell) request.takes = fault.delay * 200;
        break;
      case 'hollow':
        request.hollow = verifyUndo || target.snapshot === 'plain';
    }
    if (kind === 'undo') target.hadFalseUndo = request.hollow;

    const refusal = await this.#travel(request, delay);
    if (fault?.kind === 'answer-lost') return fault.delay < 50 ? Promise.reject(new Error('reset by peer')) : never();
    if (fault?.kind === 'very-slow') await sim.sleep(1, 'work');
    if (refusal) throw refusal;
    seen.answered = kind === 'run';
    if (kind === 'run') target.answeredAt = sim.now;
    return target.answer(request, context);
  }

  /** Resolves, to the provider's refusal if there is one, when the request lands. One that is recalled never does. */
  #travel(request, delay) {
    request.at = this.sim.now + delay;
    if (delay === 0) return this.#land(request);
    this.inFlight.add(request);
    return new Promise((resolve) => {
      const land = () => this.inFlight.delete(request) && resolve(this.#land(request));
      this.sim.clock.setTimeout(land, delay, 'deadline');
    });
  }

  #isRepeat({ target, providerKey: key, at, deadline }) {
    if (target.spec.idempotency !== 'key' || !target.keys.has(key)) return false;
    // Without `settleWithin`, the engine has to assume that no request is on its way for longer than a key lasts.
    return (at > deadline && target.spec.settleWithin === undefined) || at <= target.keys.get(key);
  }

  #land(request) {
    const { kind, target, providerKey: key } = request;
    const { spec } = target;
    request.stray = target.isStray(request);
    if (request.queued && spec.shape) this.sim.judged(() => target.saga.judge.carriedOut(request));
    if (request.queued) return this.#apply(request);
    if (this.#isRepeat(request)) return undefined;
    const expected = kind === 'run' ? request.before : (request.after ?? target.value);
    if (target.cell && spec.conditional && !request.force && this.stateOf(target) !== expected)
      return new Conflict('the cell has changed');
    const objection = target.objection(request);
    if (objection) return objection;
    target.keys.set(key, this.sim.now + (spec.keyLifetime ?? DAY));
    target.take(request);
    if (request.hollow) return undefined;
    this.sim.judged(() => target.saga.judge.accepted(request));
    this.writes.push(request);
    if (kind === 'run') target.calls++;
    else if (target.stands) target.undos++;
    if (request.takes && kind === 'run') {
      target.changedNothing = request.before === target.value;
      target.changedWhileQueued ||= target.cell !== undefined && this.stateOf(target) !== request.before;
    }
    if (!request.takes) return this.#apply(request);
    target.began(request);
    void this.#travel({ ...request, queued: true }, request.takes);
    return undefined;
  }

  #apply(request) {
    const { kind, target, key, before, stray } = request;
    const now = this.stateOf(target);
    if (kind === 'run') {
      const covered = target.cell && this.writerOf(now);
      if (stray && covered?.saga === target.saga && covered.index > target.index) covered.overrun = true;
      target.results.set(key, target.receipt);
      target.changedNothing = before === target.value || (now === target.value && target.calls === 1);
      target.before = before;
      target.byHand = false;
    }
    if (target.cell) this.write(target.cell, kind === 'run' ? target.value : before, target, stray);
    else this.sim.note?.(`the ${kind} of ${target.name} takes effect`);
    // An effect that another step's undo puts back can be undone once more.
    if (kind === 'undo' && target.cell && this.writerOf(before)) this.writerOf(before).undos = 0;
    target.applied(request);
  }
}
