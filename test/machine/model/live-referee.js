// The invariants of a live saga: a plan's where they apply, turns on a resource, and the truth of every sentence.
import { hasEnded } from '../../../contract/ledger.js';
import { replyFor, undoDryRun } from '../../../workflows/machine/index.js';
import { hold, Referee } from './referee.js';

const resourceOf = ({ cell, locks }) => cell ?? (locks ? 'account' : undefined);
const share = (one, other) => one !== other && resourceOf(one) !== undefined && resourceOf(one) === resourceOf(other);
const writes = ({ reversibility }) => reversibility !== 'read';

export class LiveReferee extends Referee {
  #live;
  /** Every step as it was last seen, also once the ledger has let go of it. */
  #steps;
  /** When each call was last sent. */
  #sentAt = new Map();
  /** The calls up to this one came before a stop. */
  #stoppedAfter = 0;
  #judged = new Set();

  constructor(live) {
    const steps = [];
    const view = { steps };
    super({
      get world() {
        return live.world;
      },
      ledger: view,
      stored: view,
    });
    this.#live = live;
    this.#steps = steps;
  }

  cutOff() {}

  noteLedger() {
    const { ledger, world } = this.#live;
    this.noteGates(ledger);
    for (const step of ledger.steps) this.#steps[world.target(step.id).index] = step;
    if (ledger.stop) this.#stoppedAfter = ledger.live.calls;
    for (const undo of ledger.live.undos) if (undo.choice && this.#isNew(`${undo.digest} chose`)) this.#chose(undo);
  }

  #isNew(what) {
    return !this.#judged.has(what) && this.#judged.add(what);
  }

  #chose({ select, choice, afterCalls }) {
    const { world } = this.#live;
    if (select.all || select.to || choice.steps.length === 0) return;
    const chosen = world.target(choice.steps[0]);
    for (const other of world.targets.slice(0, afterCalls)) {
      const later = this.#sentAt.get(other.id) > this.#sentAt.get(chosen.id);
      const counts = select.step === undefined || share(chosen, other);
      const stands = writes(other) && ['confirmed', 'kept'].includes(this.#steps[other.index].state);
      hold('latest', !(later && counts && stands), `${chosen.id} was chosen, though ${other.id} came later`);
    }
  }

  scheduled(work) {
    const { world, out, ledger } = this.#live;
    const target = world.target(work.step);
    hold('once', !out.some((each) => each.work.step === work.step), `${work.step} has two pieces of work out`);
    if (work.kind !== 'run' && work.kind !== 'undo') return;
    const rivals = world.targets.filter((other) => share(target, other) && (writes(target) || writes(other)));
    const gateOf = (kind) => [...this.gates.values()].findLast((gate) => gate.step === target.id && gate.kind === kind);
    for (const { id } of rivals.filter((other) => writes(target) && writes(other))) {
      const busy = out.some((each) => each.work.step === id && ['run', 'undo'].includes(each.work.kind));
      hold('turns', !busy, `the ${work.kind} of ${target.id} goes out beside a write of ${id}`);
    }
    if (work.kind === 'undo') {
      hold('approved', !target.undoNeedsApproval || gateOf('undo')?.people.size, `${target.id}: no approval to undo`);
      for (const { id, index, undoable } of rivals.filter((other) => other.index > target.index)) {
        const owed = undoable && ['confirmed', 'undoing'].includes(this.#steps[index]?.state);
        const late = world.now > Date.parse(this.#steps[index]?.undoableUntil);
        hold('turns', !owed || late, `${target.id} is being undone before ${id}`);
      }
      return;
    }
    super.scheduled(work);
    this.#sentAt.set(target.id, world.now);
    hold('approved', !target.confirm || gateOf('confirm')?.people.size, `${target.id} was not confirmed`);
    const resent = work.again && !ledger.stop?.recovering;
    hold('once', resent || target.index >= this.#stoppedAfter, `${target.id} was sent after a stop`);
    for (const { id, index } of rivals.filter((other) => other.index < target.index)) {
      const open = ['pending', 'awaiting-approval', 'submitted'].includes(this.#steps[index].state);
      hold('turns', !open, `${target.id} went ahead of ${id}`);
    }
  }

  /** Whether the effect is surely in the world, and whether it is surely not. */
  #facts(id) {
    const { world } = this.#live;
    const target = world.target(id);
    if (!target || !writes(target)) return { there: true, gone: true };
    return {
      there: target.stands && !world.mayYet('undo', target),
      gone: (!target.stands || target.overrun) && !world.mayYet('run', target),
    };
  }

  check() {
    if (this.violation) throw this.violation;
    const { stored, world, seen, requests, out } = this.#live;
    hold(
      'ends',
      !hasEnded(stored.status) || out.length + stored.gates.length === 0,
      'it ended with work or a gate open',
    );
    for (const each of [stored.status, stored.stuck?.cause, stored.live.closing]) seen.add(each);
    if (stored.live.retired?.effects) seen.add('retired');
    if (out.length > 2) seen.add('concurrent');

    const { whole } = this.#live;
    for (const step of whole.steps) {
      const { id, message } = replyFor(whole, step.id, world.now);
      const { there, gone } = this.#facts(id);
      const says = (words, isTrue) => hold('truthful', !words.test(message) || isTrue(), `${id}: ${message}`);
      seen.add(`step ${step.state}`);
      says(/nothing has changed|since undone|^Not done yet/i, () => gone);
      says(/^Done,|went through and|is not undone yet/, () => there || message.includes('may'));
      says(/it can be undone/, () => !/time to undo/.test(undoDryRun(whole, { step: id }, world.now).message));
      says(/undefined|NaN/, () => false);
    }
    if (stored.status === 'undone')
      for (const { id, undoable } of world.targets)
        hold(
          'truthful',
          !undoable || !world.target(id).stands || world.target(id).overrun || !writes(world.target(id)),
          `it is undone, but ${id} stands`,
        );
    for (const { digest } of requests.filter(({ ask }) => ask === 'undo')) {
      const reply = this.#live.answer(digest);
      if (!reply || !this.#isNew(`${digest} ${reply.message}`)) continue;
      const says = (isTrue) => hold('truthful', isTrue, `${digest}: ${JSON.stringify(reply)}`);
      for (const { step } of reply.undone) says(this.#facts(step).gone || reply.kept.some((it) => it.step === step));
      for (const { step, certain, reason } of reply.kept)
        says(!certain || reason.includes('fee') || this.#facts(step).there);
      says(!reply.message.includes('undefined'));
      if (reply.message.includes('before this undo began')) this.#judged.add(`${digest} will never choose`);
    }
    for (const { digest, choice } of stored.live.undos)
      hold('truthful', !choice || !this.#judged.has(`${digest} will never choose`), `${digest} began after all`);
  }
}
