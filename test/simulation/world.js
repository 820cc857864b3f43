// The providers, and their own record of what happened. Nothing here reads a ledger.
import { Conflict, Refused, Unavailable } from '../../dist/contract/errors.js';

const DAY = 86_400_000;
/** How late a request lands when its tool makes no promise about that. */
const UNBOUNDED = 200_000;
export const ORIGINAL = 'original';

const never = () => new Promise(() => {});
const within = (one, other) => one === other || one.startsWith(`${other}/`);

export const overlap = ({ resource: one }, { resource: other }) =>
  one !== undefined && other !== undefined && (within(one, other) || within(other, one));

/** What the world knows of one step. Its tool has the same name, unless it is a redo or counts towards a total. */
export class Target {
  /** Whether its call has been applied, and its undo has not. */
  stands = false;
  /** Set when an earlier step's request, which had no `settleWithin` to wait out, has landed over its write. */
  overrun = false;
  /** Its call wrote the value that the cell already had, so no snapshot can show it. */
  changedNothing = false;
  /** Someone else has written the value that its call found, or the value that its call wrote. */
  othersWroteBefore = false;
  othersWroteValue = false;
  /** Its undo took effect, and another saga then wrote the value that its call had left. */
  rewrittenAfterUndo = false;
  changedWhileQueued = false;
  byHand = false;
  /** The ledger rests on a person's word about it, which is false. */
  misreported = false;
  /** What an approver has put in place of its arguments. */
  editedArgs;
  calls = 0;
  undos = 0;
  preview = 0;
  results = new Map();
  /** When the provider forgets each key. */
  keys = new Map();
  /** What each attempt has read, by the arguments object that all of its hooks get. */
  reads = new Map();
  /** The `notAfter` of each attempt that no worker has finished, by the time that it was scheduled. */
  attemptsAlive = new Map();

  constructor(spec, name, saga) {
    const undoable = spec.reversibility === 'compensable' || spec.reversibility === 'staged';
    const cell = undoable ? spec.cell : undefined;
    this.spec = spec;
    this.name = name;
    this.tool = name;
    this.saga = saga;
    /** While it is set, the tool's undo guard objects. */
    this.shipped = spec.shipped;
    this.undoable = undoable;
    this.writes = spec.reversibility !== 'read';
    this.cell = cell;
    this.value = cell ? (spec.deletes ? ORIGINAL : name) : 1;
    this.snapshot = cell ? 'plain' : this.writes ? spec.snapshot : undefined;
    const other = spec.locks ? 'account' : spec.own ? name : undefined;
    this.resource = cell ? `file:cells${spec.wide ? '' : `/${cell}`}` : other;
    this.faults = { run: [...spec.callFaults], undo: [...spec.undoFaults], read: [...spec.readFaults] };
  }
}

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
    return target.cell ? this.cells[target.cell].at(-1) : Number(target.stands);
  }

  /** The step that this value comes from, if any. */
  writerOf(value) {
    return this.targets.get(value);
  }

  /** `by` is the step that writes, or nothing for a person. */
  write(cell, value, by) {
    this.cells[cell].push(value);
    for (const target of this.targets.values()) {
      if (target.cell !== cell || target === by) continue;
      if (target.calls > 0 && value === target.before) target.othersWroteBefore = true;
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
  }

  undoByHand(target) {
    this.recall(target);
    target.stands = false;
    target.byHand = true;
    // If the saga is never told, a snapshot shows it a call that did not happen.
    if (!target.spec.lookup) target.calls = 0;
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
    const { settleWithin, verifyUndo, lookup } = target.spec;
    const seen = target.reads.get(args) ?? { state: this.stateOf(target), writes: this.writes.length };
    const left = context.notAfter.getTime() - sim.now;
    const request = { kind, target, key, before, after, force, args, seen, deadline: sim.now + left };
    sim.note?.(`${target.name} sends its ${kind} under ${key.slice(35)}`);
    sim.judged(() => target.saga.judge.sent(request));

    const fault = this.#faultOf(target, kind);
    const part = (time) => Math.floor((time * fault.delay) / 100);
    const latest = left + (settleWithin ?? UNBOUNDED);
    let delay = Math.min(sim.latency('provider'), left >> 1);
    switch (fault?.kind) {
      case 'refused':
        throw new Refused('refused');
      case 'unavailable':
        throw new Unavailable('unavailable', { retryAfter: fault.delay * 100 });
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

    const refusal = await this.#travel(request, delay);
    if (fault?.kind === 'answer-lost') return fault.delay < 50 ? Promise.reject(new Error('reset by peer')) : never();
    if (fault?.kind === 'very-slow') await sim.sleep(1, 'work');
    if (refusal) throw refusal;
    // A repeat of a call that is still queued gets the same answer.
    if (kind === 'run' && this.hasQueued(target)) context.record({ status: 202 });
    seen.answered = kind === 'run';
    return { id: `${target.name}-receipt` };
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

  #isRepeat({ target, key, at, deadline }) {
    if (target.spec.idempotency !== 'key' || !target.keys.has(key)) return false;
    // Without `settleWithin`, the engine has to assume that no request is on its way for longer than a key lasts.
    return (at > deadline && target.spec.settleWithin === undefined) || at < target.keys.get(key);
  }

  #land(request) {
    const { kind, target, key } = request;
    const { spec } = target;
    /** Nothing can wait for it, since its tool does not say how late it can be. */
    request.stray = spec.settleWithin === undefined && request.at > request.deadline;
    if (request.queued) return this.#apply(request);
    if (this.#isRepeat(request)) return undefined;
    const expected = kind === 'run' ? request.before : (request.after ?? target.value);
    if (target.cell && spec.conditional && !request.force && this.stateOf(target) !== expected)
      return new Conflict('the cell has changed');
    target.keys.set(key, this.sim.now + (spec.keyLifetime ?? DAY));
    if (request.hollow) return undefined;
    this.sim.judged(() => target.saga.judge.accepted(request));
    this.writes.push(request);
    if (kind === 'run') target.calls++;
    else if (target.stands) target.undos++;
    if (request.takes && kind === 'run') {
      target.changedNothing = request.before === target.value;
      target.changedWhileQueued ||= target.cell !== undefined && this.stateOf(target) !== request.before;
    }
    if (request.takes) void this.#travel({ ...request, queued: true }, request.takes);
    else this.#apply(request);
    return undefined;
  }

  #apply({ kind, target, key, before, stray }) {
    const now = this.stateOf(target);
    if (kind === 'run') {
      const covered = target.cell && this.writerOf(now);
      if (stray && covered?.saga === target.saga && covered.index > target.index) covered.overrun = true;
      target.results.set(key, { id: `${target.name}-receipt` });
      target.changedNothing = before === target.value || (now === target.value && target.calls === 1);
      target.before = before;
      target.byHand = false;
    } else if (target.cell && this.writerOf(before)) {
      // An effect that another step's undo puts back can be undone once more.
      this.writerOf(before).undos = 0;
    }
    if (target.cell) this.write(target.cell, kind === 'run' ? target.value : before, target);
    else this.sim.note?.(`the ${kind} of ${target.name} takes effect`);
    target.stands = kind === 'run';
  }
}
