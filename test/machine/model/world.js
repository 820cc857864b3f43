// The providers, with a clock and their own record of what happened. Nothing here reads the ledger.
import { Conflict, Refused, Unavailable } from '../../../contract/errors.js';

const DAY = 86_400_000;
/** How late a request lands when its tool makes no promise about that. */
const UNBOUNDED = 200_000;

/** What the world knows of one step. */
class Target {
  /** Whether its effect is in the world. */
  stands = false;
  /** Set when an earlier step's request, which had no `settleWithin` to wait out, has landed over its write. */
  overrun = false;
  calls = 0;
  undos = 0;
  preview = 0;
  results = new Map();
  /** When the provider forgets each key. */
  keys = new Map();

  constructor(spec, index) {
    const undoable = spec.reversibility === 'compensable' || spec.reversibility === 'staged';
    const cell = undoable ? spec.cell : undefined;
    Object.assign(this, structuredClone(spec), { index, id: `s${index}`, undoable, cell });
    if (cell) this.snapshot = 'plain';
    if (spec.reversibility === 'read') this.snapshot = undefined;
  }
}

export class World {
  now = Date.UTC(2030, 0, 1);
  /** Each cell's values, oldest first. A step writes its id; anyone else writes `edit N`. */
  cells = { x: ['original'], y: ['original'] };
  /** Requests on their way, and refunds that are pending. */
  inFlight = [];
  #edits = 0;

  /** `watcher` hears of each request that is sent, and of each write just before it takes effect. */
  constructor(specs, watcher) {
    this.targets = specs.map((spec, index) => new Target(spec, index));
    this.watcher = watcher;
  }

  target(id) {
    return this.targets.find((each) => each.id === id);
  }

  passTo(time) {
    this.inFlight.sort((a, b) => a.at - b.at);
    while (this.inFlight[0]?.at <= time) {
      const request = this.inFlight.shift();
      this.now = Math.max(this.now, request.at);
      this.#land(request);
    }
    this.now = Math.max(this.now, time);
  }

  stateOf(target) {
    return target.cell ? this.cells[target.cell].at(-1) : Number(target.stands);
  }

  edit(cell) {
    this.cells[cell].push(`edit ${++this.#edits}`);
  }

  /** Whether a request in this direction is on its way, and would not be taken for a repeat. */
  mayYet(kind, target) {
    return this.inFlight.some(
      (request) => request.target === target && request.kind === kind && (request.accepted || !this.#isRepeat(request)),
    );
  }

  /** A person has the provider drop a step's requests. */
  recall(target, kind) {
    this.inFlight = this.inFlight.filter((each) => each.target !== target || (kind && each.kind !== kind));
  }

  undoByHand(target) {
    this.recall(target);
    target.stands = false;
    if (target.cell && this.stateOf(target) === target.id) {
      this.cells[target.cell].push(this.cells[target.cell].findLast((value) => this.target(value)?.stands !== false));
    }
  }

  /** Sends a call or an undo, and answers as the fault has it. */
  send(kind, target, context, fault) {
    const { key, before, after, force } = context;
    const request = { kind, target, key, before, after, force, met: this.stateOf(target) };
    this.watcher.sent(request);
    const deadline = context.notAfter.getTime();
    const timeOut = () => {
      this.passTo(deadline);
      return new Error('no answer');
    };
    switch (fault.kind) {
      case 'refused':
        throw new Refused('refused');
      case 'unavailable':
        throw new Unavailable('unavailable', { retryAfter: fault.delay * 100 });
      case 'dropped':
        throw timeOut();
      case 'answer-lost':
        this.#land(request);
        throw timeOut();
      case 'late': {
        // A gateway gives up at once, and the request is still on its way behind it.
        const latest = deadline + (target.settleWithin ?? UNBOUNDED);
        this.inFlight.push({ ...request, at: this.now + Math.floor(((latest - this.now) * fault.delay) / 100) });
        throw new Error('bad gateway');
      }
    }
    // Only a tool that can read the outcome back may have a provider whose "yes" is not yet, or not at all, true.
    if (fault.kind === 'pending' && target.verifyUndo && !target.cell) request.takes = fault.delay * 200;
    if (fault.kind === 'hollow' && (target.verifyUndo || target.snapshot === 'plain')) request.hollow = true;
    const refusal = this.#land(request);
    if (refusal) throw refusal;
    return target.results.get(key);
  }

  #isRepeat({ target, key, at }) {
    if (target.idempotency !== 'key' || !target.keys.has(key)) return false;
    // Without `settleWithin`, the engine has to assume that no request is on its way for longer than a key lasts.
    if (at !== undefined && target.settleWithin === undefined) return true;
    return (at ?? this.now) < target.keys.get(key);
  }

  #land(request) {
    const { kind, target, key } = request;
    if (request.accepted) return this.#apply(request);
    if (this.#isRepeat(request)) return undefined;
    const expected = kind === 'run' ? request.before : request.after;
    if (target.cell && target.conditional && !request.force && this.stateOf(target) !== (expected ?? target.id)) {
      return new Conflict('the cell has changed');
    }
    target.keys.set(key, this.now + (target.keyLifetime ?? DAY));
    if (request.hollow) return undefined;
    this.watcher.accepted(request);
    if (kind === 'run') target.calls++;
    else if (target.stands) target.undos++;
    if (request.takes) this.inFlight.push({ ...request, accepted: true, at: this.now + request.takes });
    else this.#apply(request);
    return undefined;
  }

  #apply({ kind, target, key, before, at }) {
    const covered = target.cell && this.target(this.stateOf(target));
    if (kind === 'run' && at !== undefined && target.settleWithin === undefined && covered?.index > target.index) {
      covered.overrun = true;
    }
    // An effect that another step's undo puts back can be undone once more.
    if (kind === 'undo' && target.cell && this.target(before)) this.target(before).undos = 0;
    if (kind === 'run') target.results.set(key, { id: `${target.id}-receipt` });
    if (target.cell) this.cells[target.cell].push(kind === 'run' ? target.id : before);
    target.stands = kind === 'run';
  }
}
