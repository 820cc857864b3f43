// A live saga against the model world, with several pieces of work out at once. Its Nth call is to the world's Nth target.
import { checkRequest } from '../../../activities/check.js';
import { performWork } from '../../../activities/perform.js';
import { applyChanges, changesBetween } from '../../../contract/journal.js';
import { hasEnded } from '../../../contract/ledger.js';
import * as machine from '../../../workflows/machine/index.js';
import { carryOver } from '../../../workflows/machine/live/carry-over.js';
import { unarchive } from '../../../workflows/machine/live/unarchive.js';
import { LiveReferee } from './live-referee.js';
import { act } from './operator.js';
import { hold, holdPause } from './referee.js';
import { hostOf } from './tools.js';
import { World } from './world.js';

const NONE = { kind: 'none' };
const overTheWire = (value) => JSON.parse(JSON.stringify(value));

export class LiveRun {
  seen = new Set();
  trace = [];
  /** Work that has been scheduled, each with its outcome once a worker has done it. */
  out = [];
  requests = [];
  #lastStored;
  #fault = NONE;
  #draws = 0;
  /** What the blob store holds, and how many steps of each kind a run takes over. */
  #archived;
  #size;
  #loadsInARow = 0;

  constructor(specs) {
    this.referee = new LiveReferee(this);
    this.world = new World(specs, this.referee);
    for (const target of this.world.targets) target.id = `step-${target.index + 1}`;
    this.host = hostOf(this.world, () => this.#fault);
  }

  /** Runs `story` on the world's clock. An error comes out with what led to it. */
  static async play(specs, limits, story) {
    const run = new LiveRun(specs);
    const realNow = Date.now;
    Date.now = () => run.world.now;
    try {
      const request = { plan: { steps: [{ tool: 'step-1', args: { on: '' } }] }, workflowId: 'saga', runId: 'run' };
      const checked = overTheWire(await checkRequest(request, run.host));
      const all = { keepUndoFor: 86_400_000, ...limits };
      run.ledger = machine.begin('saga', { ...checked, limits: all }, run.world.now);
      await story(run);
      return run;
    } catch (error) {
      error.message += `\n${run.trace.slice(-40).join('\n')}`;
      throw error;
    } finally {
      Date.now = realNow;
    }
  }

  #env() {
    return { now: this.world.now, random: () => ((++this.#draws) ** 2 * Math.SQRT2) % 1 };
  }

  #note(line) {
    this.trace.push(`${this.world.now - Date.parse(this.ledger.startedAt)} ms: ${line}`);
  }

  /** Starts all that can start, and stores the ledger, as the workflow does. */
  advance() {
    for (let turns = 0; ; turns++) {
      hold('ends', turns < 100, 'it starts work without end');
      ({ ledger: this.ledger, move: this.move } = machine.advance(this.ledger, this.#env()));
      this.referee.noteLedger();
      const { work } = this.move;
      if (!work) break;
      this.referee.scheduled(work);
      holdPause(this.ledger, work);
      this.out.push({ work });
    }
    this.stored = applyChanges(this.stored, overTheWire(changesBetween(this.#lastStored, this.ledger)));
    this.#lastStored = this.ledger;
    this.referee.check();
    if (!this.ledger.live.archive?.wanted || this.out.length > 0) return void (this.#loadsInARow = 0);
    hold('ends', ++this.#loadsInARow < 20, 'it asks for its archive without end');
    this.seen.add(this.ledger.stop ? 'unwind from the archive' : 'undo from the archive');
    this.continueAsNew(this.#size);
  }

  /** The ledger as a client reads it, with its archived steps. */
  get whole() {
    return unarchive(this.stored, this.#archived);
  }

  /** Returns the digest, unless the saga refuses it. */
  ask(request) {
    const taken = machine.take(this.ledger, request, this.world.now);
    this.#note(`${JSON.stringify(request)} ${taken.refusal ?? ''}`);
    if (taken.refusal) return undefined;
    this.ledger = taken.ledger;
    this.requests.push(request);
    this.advance();
    return request.digest;
  }

  /** Calls with one `likeness` are identical, as far as the saga can tell. */
  call(likeness) {
    const id = this.world.targets[this.ledger.live.calls]?.id;
    return (
      id && this.ask({ ask: 'call', tool: id, args: { on: id }, callId: id, digest: id, likeness: likeness ?? id })
    );
  }

  undo(select = {}) {
    return this.ask({ ask: 'undo', select, digest: `undo-${this.requests.length}` });
  }

  answer(digest) {
    return machine.answerTo(this.stored, digest);
  }

  command(data) {
    const decided = machine.decide(this.ledger, overTheWire(data), 'update', this.#env());
    this.#note(`${JSON.stringify(data)} ${decided.refusal ?? ''}`);
    if (decided.refusal) return false;
    this.referee.commanded(data, this.ledger.stuck);
    this.ledger = decided.ledger;
    this.advance();
    return true;
  }

  /** Says yes as whoever the gate belongs to. */
  allow({ code: gate, kind, approvals }) {
    this.referee.approved(gate, approvals.length);
    const action = kind === 'confirm' ? 'confirm' : 'approve';
    this.command({ action, gate, by: ['Ana', 'Ben'][approvals.length] });
  }

  /** A worker does one piece of work, or else its answer arrives. */
  async work(index = 0) {
    const piece = this.out[index];
    const { work, outcome } = piece;
    if (!outcome) return void (piece.outcome = await this.#outcomeOf(work));
    this.out.splice(index, 1);
    this.ledger = machine.record(this.ledger, work, outcome, this.world.now);
    this.pass(1);
    this.advance();
  }

  async #outcomeOf(work) {
    const list = { run: 'callFaults', undo: 'undoFaults' }[work.kind] ?? 'readFaults';
    this.#fault = { ...(this.world.target(work.step)[list].shift() ?? NONE), reads: list === 'readFaults' };
    const { kind } = this.#fault;
    let outcome = machine.noAnswer(work, kind !== 'no-worker', 'no answer');
    if (!['no-worker', 'dies-before', 'frozen'].includes(kind)) {
      const answered = overTheWire(await performWork(overTheWire(work), this.host, { markSending() {} }));
      if (kind !== 'dies-after') outcome = answered;
    }
    this.#note(
      `${work.kind} ${work.step}, fault ${kind}: ${JSON.stringify(outcome.attempt ?? outcome.check ?? outcome.kind)}`,
    );
    return outcome;
  }

  /** Goes on until it takes a person, or the saga's next request. */
  async rest() {
    for (let turns = 0; ; turns++) {
      hold('ends', turns < 2000, 'it goes on and on');
      const { kind, until, why } = this.move;
      if (this.out.length > 0) await this.work();
      else if (kind === 'wait' && why.startsWith('Waiting to')) this.wake(until);
      else return;
    }
  }

  wake(at) {
    this.world.passTo(at);
    this.advance();
  }

  pass(millis) {
    this.world.passTo(this.world.now + millis);
  }

  /** A person has the provider drop a step's requests. */
  recall(target, kind) {
    this.world.recall(target, kind);
  }

  #load(ledger) {
    this.ledger = overTheWire(ledger);
    this.stored = this.#lastStored = undefined;
    this.advance();
  }

  /** `size` is how many finished steps, and how many standing ones, the next run takes over. */
  continueAsNew(size) {
    this.#note('continue as new');
    const { ledger, archive } = carryOver(this.stored, this.#archived, this.world.now, size);
    this.#size = size;
    this.#archived = archive && overTheWire(archive.contents);
    if (archive?.contents.queues.length) this.seen.add('batches');
    this.#load({ ...ledger, live: { ...ledger.live, archive: archive?.summary } });
  }

  cutOff(how) {
    const { stored, world } = this;
    this.#note(how);
    this.out = [];
    this.referee.cutOff();
    this.#load(how === 'reset' ? machine.reset(stored, world.now) : machine.terminated(stored, how, world.now));
  }

  /** People answer every gate and repair all that is stuck, and the saga is then left alone until it ends. */
  async toTheEnd() {
    for (let turns = 0; ; turns++) {
      hold('ends', turns < 200, 'it never ends');
      await this.rest();
      const { status, gates, stuck } = this.ledger;
      for (const { digest } of this.requests)
        hold('answered', this.answer(digest) || gates.length > 0, `${digest} has no answer, as ${status}`);
      if (stuck) await act(this, { kind: 'repair' });
      else if (gates[0]) this.allow(gates[0]);
      else if (status === 'paused') await act(this, { kind: 'resume' });
      else if (status === 'abandoned') await act(this, { kind: 'undo' });
      else if (hasEnded(status)) break;
      else {
        hold('ends', this.move.kind === 'wait', `it is ${status}, and waits for nothing`);
        this.wake(this.move.until);
      }
    }
    this.wake(this.world.now + 1e9);
  }
}
