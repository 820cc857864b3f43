// Does the work of one scenario's saga with the real tools. It injects the fault, and shows each observer what really happened.
import { explain, notSent } from '../../activities/hooks/failure.js';
import { LONGEST_TIMER } from '../../contract/common/duration.js';
import { sameJson } from '../../contract/common/json.js';
import type { Step } from '../../contract/ledger/ledger.js';
import type { Attempted, CompletionNews, Outcome, Work } from '../../contract/protocol/messages.js';
import { noAnswer } from '../../workflows/machine/index.js';
import { deferralIn, DeferredRequests } from './deferred.js';
import { halfOf, sizeOfChange } from './halfway.js';
import { withoutReads } from './host.js';
import { findsCall, findsPart, testLookup } from './lookup.js';
import { StepObserver } from './observer.js';
import type { DrillContext } from './probe.js';
import type { DrillFault, Scenario } from './report.js';
import { changesBetween } from './world.js';

/** One more step, which always fails, so that the saga unwinds. No plan can have this id. */
export const LAST_STEP = 'end of drill';
const LOST = 'the drill lost the response';

interface Saga {
  step(id: string): Step;
  /** Cancels the saga if the drill has been interrupted, and says whether it has. */
  stopIfInterrupted(): boolean;
  tell(news: CompletionNews): void;
}

export class Requests {
  /** In the order of the calls. */
  readonly observers = new Map<string, StepObserver>();
  injected = false;
  /** The step that came out as tier 2 or 3, and was not sent. */
  blocked: { step: string; reversibility: string } | undefined;

  readonly #unassessed: string[] = [];
  readonly #deferred: DeferredRequests;
  /** The provider's last answer was to come back later. */
  #backOff = false;
  /** Until when, in real time, a request that really went unanswered may still be in flight. */
  #inFlightUntil = 0;
  /** The key whose completion the saga is not to see. */
  #lostKey: string | undefined;

  constructor(
    private readonly scenario: Scenario,
    private readonly context: DrillContext,
    private readonly saga: Saga,
  ) {
    this.#deferred = new DeferredRequests(context);
  }

  /** How much of the saga's next wait must pass in real time. */
  get longestWait(): number {
    return this.#backOff ? LONGEST_TIMER : this.#inFlightUntil - Date.now();
  }

  /** What the saga is told of the work. */
  async work(work: Work): Promise<Outcome> {
    if (work.kind === 'prepare') return this.#prepare(work);
    if (work.kind === 'run') return this.#call(work);
    const observer = this.observers.get(work.step) as StepObserver;
    if (work.kind !== 'lookup') await this.assessAfter(work.step);
    if (work.kind === 'undo') return this.#undo(work, observer);
    const outcome = await this.#perform(work);
    if (work.kind === 'lookup') await observer.sawCall(outcome);
    return outcome;
  }

  /** Assesses the steps that came after `id`, or all. The unwind is past them, and has touched nothing earlier yet. */
  async assessAfter(id: string | undefined): Promise<void> {
    for (const later of this.#unassessed.splice(this.#unassessed.indexOf(id ?? '') + 1).reverse()) {
      const observer = this.observers.get(later) as StepObserver;
      const tainted = [...this.observers.values()].some(({ taintsWorld }) => taintsWorld);
      this.#deferred.noteContradictions(observer);
      await observer.assess(this.saga.step(later), tainted);
      const undo = observer.undos.at(-1);
      if (!undo || observer.difference || observer.left?.certain === false) continue;
      if (!this.#injects('repeat-undo', later)) continue;
      await this.#deliver(undo, observer);
      await observer.sawUndoAgain(undo.key);
    }
  }

  /** The machine sends only what it has prepared, so this is the one place that keeps tiers 2 and 3 out. */
  async #prepare(work: Work): Promise<Outcome> {
    if (work.step === LAST_STEP) {
      this.#injects('fail-after', this.scenario.step);
      return { kind: 'objected', reason: 'the drill has ended' };
    }
    const outcome = await this.#perform(work);
    if (outcome.kind !== 'prepared' || outcome.call.tier < 2) return outcome;
    this.blocked = { step: work.step, reversibility: outcome.call.reversibility };
    return { kind: 'objected', reason: `it is ${outcome.call.reversibility}` };
  }

  async #call(work: Work): Promise<Outcome> {
    if (!work.again && this.saga.stopIfInterrupted()) return notSent('no-worker', 'the drill was interrupted');
    if (this.#injects('fail-before', work.step))
      return { kind: 'attempted', attempt: { outcome: 'refused', message: 'the drill refused it' } };
    const step = this.saga.step(work.step);
    const observer = this.observers.get(step.id) ?? (await StepObserver.before(this.context, step, work));
    if (!this.observers.has(step.id)) this.#unassessed.push(step.id);
    this.observers.set(step.id, observer);
    observer.probe.work = work;

    if (observer.part && repeatsFailure(work, step)) return this.#lose(work);
    const looksUp = step.terms.hooks.includes('lookup') && step.call?.reversibility !== 'read';
    const halfway = this.#awaits('stop-halfway', step.id) && (await this.#callHalf(work, observer, looksUp));
    if (halfway) return halfway;
    const testsLookup = looksUp && !work.again && this.#awaits('lose-response', step.id);
    const early = testsLookup ? await observer.probe.lookUp() : undefined;
    const [outcome, answer] = await this.#write(work, observer);
    await observer.sawCall(answer);
    if (!isAcknowledged(answer)) return this.#passOn(work, outcome, answer);
    this.#compareSize(observer, step.id);

    if (this.#injects('deliver-twice', step.id)) await observer.sawCall(await this.#deliver(work, observer));
    // A wrong lookup would make the engine leave the effect behind. It has been reported, so the answer goes through.
    if (this.#injects('lose-response', step.id) && (!early || (await testLookup(observer, early)))) {
      const lost = this.#lose(work);
      this.#passOn(work, outcome, answer);
      return lost;
    }
    if (
      deferralIn(outcome) &&
      this.#injects('lose-completion', step.id) &&
      (!looksUp || (await findsCall(observer, true)))
    )
      this.#lostKey = work.key;
    return this.#passOn(work, outcome, answer);
  }

  async #undo(work: Work, observer: StepObserver): Promise<Outcome> {
    if (observer.undonePart !== undefined && repeatsFailure(work, this.saga.step(work.step))) return this.#lose(work);
    if (this.#awaits('stop-undo-halfway', work.step) && (await this.#undoHalf(work, observer))) return this.#lose(work);
    const [outcome, answer] = await this.#write(work, observer);
    if (!isAcknowledged(answer)) return this.#passOn(work, outcome, answer);
    observer.undos.push(work);
    if (answer.check?.answer === 'absent') await observer.letUndoShow(work);
    if (deferralIn(outcome) && this.#injects('lose-undo-completion', work.step)) this.#lostKey = work.key;
    this.#passOn(work, outcome, answer);
    return this.#injects('lose-undo-response', work.step) ? this.#lose(work) : outcome;
  }

  /** Nothing if half of the call could not be sent. */
  async #callHalf(work: Work, observer: StepObserver, looksUp: boolean): Promise<Outcome | undefined> {
    const args = await halfOf(this.context.host.store, work.args);
    const half =
      args === undefined ? undefined : await this.#deliver({ ...work, args, fingerprint: undefined }, observer);
    if (half?.kind !== 'attempted') return undefined;
    if (!isAcknowledged(half)) return half.attempt.outcome === 'unknown' ? half : undefined;
    this.injected = true;
    await observer.sawPart(half.effect);
    if (!looksUp || (await findsPart(observer))) return this.#lose(work);
    await observer.sawCall(half);
    return half;
  }

  async #undoHalf(work: Work, observer: StepObserver): Promise<boolean> {
    const { store } = this.context.host;
    const [args = work.args, result] = [await halfOf(store, work.args), await halfOf(store, work.result)];
    if (result === undefined || !isAcknowledged(await this.#deliver({ ...work, args, result } as Work, observer)))
      return false;
    observer.undonePart = result;
    return (this.injected = true);
  }

  /** A batch that is finished must have done as much as one that never stopped, whatever its undo then removes. */
  #compareSize(observer: StepObserver, step: string): void {
    const { sizes } = this.context;
    const size = sizeOfChange(observer.worldBefore, observer.world);
    if (this.#awaits('fail-after', step)) sizes.set(step, size);
    if (!observer.part || sameJson(size, sizes.get(step) ?? size)) return;
    observer.noteDifference(
      'The finished batch changed the world by more or less than one that never stopped.',
      changesBetween('observe()', observer.worldBefore, observer.world),
      'run must do only what `done` leaves out, and send it under `restKey`.',
    );
  }

  #awaits(fault: DrillFault, step: string): boolean {
    return !this.injected && fault === this.scenario.fault && step === this.scenario.step;
  }

  /** True once: when this is the scenario's fault and step. */
  #injects(fault: DrillFault, step: string): boolean {
    return this.#awaits(fault, step) && (this.injected = true);
  }

  #lose(work: Work): Outcome {
    this.#backOff = false;
    return noAnswer(work, true, LOST);
  }

  /** The saga hears of a completion before it hears that the request was deferred. */
  #passOn({ key }: Work, outcome: Outcome, answer: Outcome): Outcome {
    const isCompleted = answer !== outcome && answer.kind === 'attempted' && answer.check?.completed;
    if (isCompleted && key !== this.#lostKey) this.saga.tell({ key, happened: isAcknowledged(answer) });
    return outcome;
  }

  /** The outcome of a call or an undo, and its final answer, which is another only if it was deferred. */
  async #write(work: Work, observer: StepObserver): Promise<[outcome: Outcome, answer: Outcome]> {
    this.context.completions.expect(work);
    const outcome = await this.#perform(work);
    return [outcome, await this.#deferred.answerTo(work, outcome, observer)];
  }

  /** Sends a request of the drill's own, which the saga does not see. */
  async #deliver(work: Work, observer: StepObserver): Promise<Outcome> {
    const { time, host, completions } = this.context;
    completions.expect(work);
    return this.#deferred.answerTo(work, await time.perform(work, withoutReads(host, work.tool)), observer);
  }

  async #perform(work: Work): Promise<Outcome> {
    const { time, lag } = this.context;
    const host = work.key === this.#lostKey ? this.context.deafHost : this.context.host;
    const outcome = await time.perform(work, host).catch((error) => noAnswer(work, true, explain(error)));
    const attempt = 'attempt' in outcome ? outcome.attempt : undefined;
    const check = 'check' in outcome ? outcome.check?.answer : undefined;
    // The drill itself waits for the answer to a deferred request.
    const unknown = attempt?.outcome === 'unknown' && !attempt.deferred;
    // A resend of a request that has landed can add nothing to wait for.
    const { effects = [], undos = [] } = this.observers.get(work.step) ?? {};
    if (unknown && (work.kind === 'undo' ? undos : effects).length === 0) this.#inFlightUntil = Date.now() + lag;
    this.#backOff =
      unknown ||
      attempt?.outcome === 'unavailable' ||
      attempt?.cause === 'unreadable' ||
      (!work.deferred && (check === 'pending' || check === 'error'));
    return outcome;
  }
}

function isAcknowledged(outcome: Outcome): outcome is Attempted & { attempt: { outcome: 'ok' } } {
  return outcome.kind === 'attempted' && outcome.attempt.outcome === 'ok';
}

/** Under a key whose request failed halfway, a provider repeats that failure. The drill's half was answered with success. */
function repeatsFailure({ done }: Work, { terms }: Step): boolean {
  return terms.idempotency === 'key' && done === undefined;
}
