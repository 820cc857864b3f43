// The invariants of a live saga: turns on a resource, which step "undo that" means, and the truth of every sentence.
import { answerTo, replyFor, undoDryRun, withLiveRemaining } from '../../../dist/workflows/machine/index.js';
import { overlap } from '../world.js';
import { hasNoEffect, isSurelyThere, mayYetHappen } from './facts.js';
import { Judge } from './judge.js';
import { checkTruth } from './truth.js';
import { hold } from './violation.js';

const isOut = ({ attempts, checks }) =>
  attempts.filter(({ outcome }) => outcome === 'in-flight').length + checks.filter(({ answer }) => !answer).length;

const restsOnWord = ({ attempts, undo, keptOnPurpose }) =>
  keptOnPurpose || undo?.byHand || attempts.some(({ ruledOut }) => ruledOut === 'person');

export class LiveJudge extends Judge {
  /** The calls up to this one came before a stop. */
  #stoppedAfter = 0;
  #judged = new Set();

  /** A live saga can be opened again, and then takes new calls. */
  cutOff() {}

  get taken() {
    return this.saga.targets.filter(({ step }) => step);
  }

  isNew(what) {
    return !this.#judged.has(what) && this.#judged.add(what);
  }

  see(ledger) {
    super.see(ledger);
    const { live, stop } = ledger;
    if (!live) return;
    if (stop) this.#stoppedAfter = live.calls;
    for (const undo of live.undos) if (undo.choice && this.isNew(`${undo.digest} chose`)) this.#chose(undo);
    this.reach('closed', live.closing);
    this.reach('reached', live.retired?.effects && 'retired steps');
    this.reach('reached', live.archive?.wanted && (stop ? 'unwind from the archive' : 'undo from the archive'));
    this.reach('reached', live.undos.some(({ choice }) => choice?.batches) && 'undo in batches');
    this.reach('reached', ledger.steps.filter(({ engine }) => engine.busy).length > 2 && 'live calls side by side');
  }

  #chose(undo) {
    const { digest, choice } = undo;
    hold('truthful', !this.#judged.has(`${digest} will never choose`), `${digest} began after all`);
    for (const { name, step } of this.taken)
      if (!choice.steps.includes(step.id) && restsOnWord(step)) this.#judged.add(`${digest} missed ${name}`);
    this.checkChoice(undo);
  }

  /** A call can take effect after one with a higher number. A step with no effect stands for those that follow it. */
  mayReach(target, { to }) {
    const from = this.saga.target(to);
    if (!(target.index < from?.index)) return true;
    const isEffect = from.writes && ['confirmed', 'undoing', 'undone', 'kept'].includes(from.step?.state);
    const starts = isEffect ? [from] : this.taken.filter(({ index }) => index >= from.index);
    return starts.some(({ sentAt }) => target.sentAt >= sentAt);
  }

  checkChoice({ select, choice, afterCalls }) {
    if (select.all || select.to || choice.steps.length === 0) return;
    const chosen = this.saga.target(choice.steps[0]);
    for (const other of this.taken.filter(({ index }) => index < afterCalls)) {
      const counts = select.step === undefined || overlap(chosen, other);
      const { state, undo } = other.step;
      // What someone else has taken back has had its undo.
      const stands = other.writes && (state === 'confirmed' || (state === 'kept' && !undo?.alreadyBack));
      const isLater = other.sentAt > chosen.sentAt;
      hold('latest', !(isLater && counts && stands), `${chosen.name} was chosen, though ${other.name} came later`);
    }
  }

  scheduled(work) {
    const target = super.scheduled(work);
    const { name, step, index } = target;
    hold('once', isOut(step) + (step.undo ? isOut(step.undo) : 0) <= 1, `${name} has two pieces of work out`);
    if (work.kind !== 'run' && work.kind !== 'undo') return;
    for (const other of this.taken) {
      if (other === target || !overlap(target, other) || !(target.writes || other.writes)) continue;
      const { state, engine, undoableUntil } = other.step;
      const isWriting = target.writes && other.writes && (engine.busy === 'run' || engine.busy === 'undo');
      hold('turns', !isWriting, `the ${work.kind} of ${name} goes out beside a write of ${other.name}`);
      if (work.kind === 'undo' && this.isUndoneFirst(other, target)) {
        const isOwed = other.undoable && (state === 'confirmed' || state === 'undoing') && !this.wasMissed(other);
        hold('turns', !isOwed || this.sim.now > Date.parse(undoableUntil), `${name} is undone before ${other.name}`);
      } else if (work.kind === 'run' && this.runsFirst(other, target)) {
        const isOpen = ['pending', 'awaiting-approval', 'submitted'].includes(state);
        hold('turns', !isOpen, `${name} went ahead of ${other.name}`);
      }
    }
    if (work.kind === 'undo') return;
    target.sentAt = Date.parse(work.scheduledAt);
    const isResend = work.again && !this.saga.ledger.stop?.recovering;
    hold('once', isResend || index >= this.#stoppedAfter, `${name} was sent after a stop`);
  }

  /** Of two steps on one resource. */
  runsFirst(one, other) {
    return one.index < other.index;
  }

  isUndoneFirst(one, other) {
    return one.index > other.index;
  }

  /** An undo chooses its steps once. It is not blamed for an effect that a correction revealed after that. */
  wasMissed(target) {
    const { undos } = this.saga.ledger.live;
    return (
      undos.some(({ digest, done }) => !done && this.#judged.has(`${digest} missed ${target.name}`)) &&
      target.step.foundLater
    );
  }

  isThere(id) {
    const target = this.saga.target(id);
    return !target || isSurelyThere(this.world, target);
  }

  isGone(id) {
    const target = this.saga.target(id);
    if (!target) return true;
    return (hasNoEffect(target) || !target.stands || target.overrun) && !mayYetHappen(this.world, target);
  }

  #checkCallReply({ id, message }, ledger) {
    const says = (words, isTrue) => hold('truthful', !words.test(message) || isTrue(), () => `${id}: ${message}`);
    says(/nothing has changed|since undone|^Not done yet(?!: the rest)/i, () => this.isGone(id));
    says(/^Done,|went through and|is not undone yet/, () => this.isThere(id) || message.includes('may'));
    // In an unfinished plan, the undo also concerns other steps, whose time may have passed.
    const isLate = ({ step, reason }) => step === id && /time to undo/.test(reason);
    says(/it can be undone/, () => !undoDryRun(ledger, { step: id }, this.sim.now).kept.some(isLate));
    says(/undefined|NaN/, () => false);
  }

  #checkUndoReply(digest, reply) {
    if (!reply?.undone || !this.isNew(`${digest} ${reply.message}`)) return;
    const says = (isTrue) => hold('truthful', isTrue, () => `${digest}: ${JSON.stringify(reply)}`);
    // One write can hold an answer, and a correction that came just after it.
    const isOvertaken = (step) => this.saga.target(step)?.correctedAt === this.sim.now;
    for (const { step } of reply.undone)
      says(this.isGone(step) || isOvertaken(step) || reply.kept.some((each) => each.step === step));
    for (const { step, certain, reason } of reply.kept) says(!certain || reason.includes('fee') || this.isThere(step));
    says(!reply.message.includes('undefined'));
    if (reply.message.includes('before this undo began')) this.#judged.add(`${digest} will never choose`);
  }

  /** The saga has replied to an Update. */
  answered({ ask, digest }, answer) {
    if (ask === 'undo') this.#checkUndoReply(digest, answer);
    else hold('truthful', !/undefined|NaN/.test(answer.message ?? answer.retired), () => JSON.stringify(answer));
  }

  /** `ledger` is given, with its archived steps, to judge every step and not only those that have changed. */
  persisted(whole) {
    super.persisted();
    const ledger = whole ?? this.saga.ledger;
    const { now } = this.sim;
    checkTruth(withLiveRemaining(this.saga.ledger), this.world);
    for (const step of ledger.steps) {
      if (whole ?? this.isNew(step)) this.#checkCallReply(replyFor(ledger, step.id, now), ledger);
    }
    for (const { digest } of ledger.live?.undos ?? []) this.#checkUndoReply(digest, answerTo(ledger, digest, now));
    if (ledger.status !== 'undone') return;
    for (const { id, name, undoable } of this.taken)
      hold('truthful', !undoable || this.isGone(id), `it is undone, but ${name} stands`);
  }

  atRest() {
    super.atRest();
    const { ledger, requests } = this.saga;
    for (const { digest } of ledger.gates.length > 0 ? [] : requests)
      hold('answered', answerTo(ledger, digest, this.sim.now), `${digest} has no answer, as ${ledger.status}`);
  }

  ended(whole) {
    super.ended();
    this.persisted(whole);
    this.atRest();
  }
}
