// Drives a machine as the workflow does, with the real activities, against the model world and on its clock.
import { checkRequest } from '../../../activities/check.js';
import { performWork } from '../../../activities/perform.js';
import { applyChanges, changesBetween, paginate } from '../../../contract/journal.js';
import { hasEnded } from '../../../contract/ledger.js';
import { act, commandFor } from './operator.js';
import { hold, holdPause, Referee, Violation } from './referee.js';
import { hostOf, planOf } from './tools.js';
import { checkTruth } from './truth.js';
import { World } from './world.js';

const MAX_TURNS = 600;
const HEARTBEAT_TIMEOUT = 5000;
const NONE = { kind: 'none' };
const overTheWire = (value) => JSON.parse(JSON.stringify(value));

const compared = new WeakMap();

/** Equality as JSON sees it. Both sides are immutable, so a pair that was equal stays so. */
function same(a, b) {
  if (a === b) return true;
  if (!a || !b || typeof a !== 'object' || typeof b !== 'object') return false;
  if (compared.get(a) === b) return true;
  const equal = [...Object.keys(a), ...Object.keys(b)].every((key) => same(a[key], b[key]));
  if (equal) compared.set(a, b);
  return equal;
}

class Run {
  /** What the case reached, for the test of coverage. */
  seen = new Set();
  trace = [];
  /** The ledger as history holds it. */
  stored;
  #lastStored;
  #fault = NONE;
  #draws = 0;
  /** The work whose answers the workflow waits for, each with its outcome once a worker has done it. */
  out = [];
  /** Work that a worker will still do, though nobody waits for its answer. */
  #orphans = [];

  constructor(machine, { steps, invalid, ...script }) {
    this.machine = machine;
    this.script = structuredClone(script);
    this.referee = new Referee(this);
    this.world = new World(steps, this.referee);
    this.host = hostOf(this.world, () => this.#fault);
    this.plan = invalid ? { steps: [{ tool: 'unheard-of' }] } : planOf(this.world);
  }

  /** Its clock throws when one transition reads it without end. */
  #env() {
    const { now } = this.world;
    let reads = 0;
    return {
      get now() {
        hold('ends', reads++ < 1000, 'a transition loops');
        return now;
      },
      random: () => ((++this.#draws) ** 2 * Math.SQRT2) % 1,
    };
  }

  #note(line) {
    this.trace.push(`${this.world.now - Date.parse(this.ledger.startedAt)} ms: ${line}`);
  }

  #store() {
    if (this.#lastStored === this.ledger) return;
    const pages = overTheWire(paginate(changesBetween(this.#lastStored, this.ledger), 500));
    this.stored = applyChanges(
      this.stored,
      pages.flatMap(({ changes }) => changes),
    );
    this.#lastStored = this.ledger;
    hold('journal', same(this.stored, this.ledger), 'folding the journal gives another ledger');
  }

  #check() {
    if (this.referee.violation) throw this.referee.violation;
    checkTruth(this.ledger, this.world);
    const { status, stuck, steps } = this.ledger;
    for (const each of [status, stuck?.cause, ...steps.map(({ state }) => `step ${state}`)]) this.seen.add(each);
  }

  command(data) {
    const decided = this.machine.decide(this.ledger, overTheWire(data), 'signal', this.#env());
    this.#note(`${JSON.stringify(data)} ${decided.refusal ?? ''}`);
    if (decided.ledger) this.referee.commanded(data, this.ledger.stuck);
    this.ledger = decided.ledger ?? this.machine.ignore(this.ledger, 'signal', data, decided.refusal, this.world.now);
    return decided.ledger !== undefined;
  }

  /** All that survives a terminate or a reset is history. */
  cutOff(how) {
    const { machine, world } = this;
    if (!this.stored) return;
    this.ledger =
      how === 'reset' ? machine.reset(this.stored, world.now) : machine.terminated(this.stored, how, world.now);
    this.referee.cutOff();
    for (const { work, fault, outcome } of this.out.splice(0)) if (!outcome) this.#orphan(work, fault);
    this.stored = this.#lastStored = undefined;
    this.#store();
  }

  recall(target, kind) {
    this.world.recall(target, kind);
    this.#orphans = this.#orphans.filter(({ work }) => work.step !== target.id || (kind && work.kind !== kind));
  }

  async pass(millis) {
    const until = this.world.now + millis;
    this.#orphans.sort((a, b) => a.at - b.at);
    while (this.#orphans[0]?.at <= until) {
      const { at, work } = this.#orphans.shift();
      this.world.passTo(at);
      this.#note(`an orphaned ${work.kind} of ${work.step}: ${JSON.stringify(await this.#perform(work, NONE))}`);
    }
    this.world.passTo(until);
  }

  async #perform(work, fault) {
    this.#fault = fault;
    return overTheWire(await performWork(overTheWire(work), this.host, { markSending() {} }));
  }

  async #take(list, fallback = NONE) {
    const event = this.script[list]?.shift() ?? fallback;
    if (event.kind !== 'none') this.#note(event.kind);
    await act(this, event);
    return event.kind !== 'none';
  }

  #faultFor({ kind, step }) {
    const list = { run: 'callFaults', undo: 'undoFaults' }[kind] ?? 'readFaults';
    return { delay: 50, ...(this.world.target(step)[list].shift() ?? NONE), reads: list === 'readFaults' };
  }

  #orphan(work, { delay }) {
    const span = Date.parse(work.notAfter) - this.world.now;
    this.#orphans.push({ work, at: this.world.now + Math.floor((span * delay) / 90) });
  }

  async #outcomeOf(work, fault) {
    if (fault.kind === 'no-worker') {
      await this.pass(work.patience);
      return this.machine.noAnswer(work, false, 'no worker took it');
    }
    if (!['dies-before', 'dies-after', 'frozen'].includes(fault.kind)) return this.#perform(work, fault);
    if (fault.kind === 'dies-after') await this.#perform(work, NONE);
    if (fault.kind === 'frozen') this.#orphan(work, fault);
    await this.pass(HEARTBEAT_TIMEOUT);
    return this.machine.noAnswer(work, true, 'its worker stopped answering');
  }

  /** Starts all that can start, as the workflow does. */
  #startAll() {
    for (;;) {
      const move = this.#advance();
      const { status } = this.ledger;
      if (!move.work) {
        const goesOn = move.kind === 'busy' || (move.kind === 'wait' && this.world.targets.some(({ group }) => group));
        hold('ends', this.out.length === 0 || goesOn, `it went on to "${move.kind}" as ${status}, with work still out`);
        return move;
      }
      const fault = this.#faultFor(move.work);
      this.referee.scheduled(move.work);
      holdPause(this.ledger, move.work);
      this.out.push({ work: move.work, fault });
    }
  }

  /** The workflow hears of commands while work is out, and asks the machine again after each. */
  async #meanwhile() {
    if ((await this.#take('events')) && this.out.length > 0) this.#startAll();
  }

  /** A worker does one piece of work, and its answer arrives: at once, unless there is other work to come between. */
  async #work() {
    const piece = this.out[(this.trace.length * 7 + this.world.now) % this.out.length];
    const { work, fault } = piece;
    if (!piece.outcome) {
      await this.#meanwhile();
      if (!this.out.includes(piece)) return;
      piece.outcome = await this.#outcomeOf(work, fault);
      const { call: _call, terms: _terms, ...brief } = piece.outcome;
      this.#note(
        `${work.kind} ${work.step} under ${work.key.slice(35)}, fault ${fault.kind}: ${JSON.stringify(brief)}`,
      );
      if (this.out.length > 1) return;
    }
    await this.#meanwhile();
    if (!this.out.includes(piece)) return;
    this.out.splice(this.out.indexOf(piece), 1);
    this.ledger = this.machine.record(this.ledger, work, piece.outcome, this.world.now);
  }

  #advance() {
    const { ledger, move } = this.machine.advance(this.ledger, this.#env());
    this.ledger = ledger;
    this.referee.noteGates(ledger);
    // Preparing is a local activity, which carries no part of the journal.
    if (move.work?.kind !== 'prepare') this.#store();
    this.#check();
    return move;
  }

  /** Tries every repair on a copy: each must be accepted, and must not come straight back to the same place. */
  #tryRepairs({ stuck }) {
    this.#note(`stuck, ${stuck.cause}: ${stuck.discrepancy}`);
    hold('ends', stuck.repairs.length > 0 && stuck.discrepancy, 'it is stuck with no way on');
    for (const repair of stuck.repairs) {
      const { ledger, refusal } = this.machine.decide(this.ledger, commandFor(repair, stuck), 'update', this.#env());
      hold('ends', ledger, `"${repair.meaning}" was refused: ${refusal}`);
      const next = this.machine.advance(ledger, this.#env()).ledger.stuck;
      const samePlace = next?.cause === stuck.cause && next.step === stuck.step && same(next.repairs, stuck.repairs);
      hold('ends', !samePlace, `"${repair.meaning}" leads nowhere`);
    }
  }

  /** Returns false once the saga has ended and nobody has more to ask of it. */
  async #turn() {
    const move = this.#startAll();
    const { status, gates } = this.ledger;
    if (this.out.length > 0) await this.#work();
    else if (move.kind === 'wait') {
      hold('ends', move.until > this.world.now && move.until < Infinity, `it waits until ${move.until}`);
      if (await this.#take('events')) return true;
      if (gates.length > 0) await this.#take('answers', { kind: 'approve' });
      else await this.pass(move.until - this.world.now);
    } else if (status === 'paused') {
      if (!(await this.#take('events'))) await act(this, { kind: 'resume' });
    } else if (status === 'stuck') {
      this.#tryRepairs(this.ledger);
      await this.#take('repairs', { kind: 'repair' });
    } else {
      hold('ends', hasEnded(status), `it is ${status}, and waits for nothing`);
      this.#note(status);
      if (!this.script.afterwards?.length && status !== 'abandoned') return false;
      await this.#take('afterwards', { kind: 'undo' });
    }
    await this.pass(1);
    return true;
  }

  async toTheEnd() {
    const request = { plan: this.plan, workflowId: 'saga', runId: 'run' };
    const checked = overTheWire(await checkRequest(request, this.host));
    this.ledger = this.machine.begin('saga', checked, this.world.now);
    for (let turns = 0; await this.#turn(); turns++) hold('ends', turns < MAX_TURNS, 'it goes on and on');
    await this.pass(1e9);
    this.#check();
  }
}

/** Runs one case to its end. Throws a `Violation`, with the story so far, if an invariant does not hold. */
export async function simulate(machine, given) {
  const run = new Run(machine, given);
  const realNow = Date.now;
  Date.now = () => run.world.now;
  try {
    await run.toTheEnd();
    return run;
  } catch (error) {
    const violation = error instanceof Violation ? error : new Violation('never-throws', error.stack);
    violation.message += `\n${run.trace.slice(-40).join('\n')}`;
    throw violation;
  } finally {
    Date.now = realNow;
  }
}
