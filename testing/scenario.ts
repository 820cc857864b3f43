// One scenario: the real machine and activities run the plan up to one step, meet one fault there, and unwind.
import { randomBytes } from 'node:crypto';
import { explain } from '../activities/failure.js';
import { type Gate, hasEnded, type Ledger, type Step, type Stuck } from '../contract/ledger.js';
import type { CheckedPlan, Command, Outcome, Work } from '../contract/messages.js';
import { advance, begin, decide, type Env, noAnswer, record } from '../workflows/machine/index.js';
import { deliverAgain, perform } from './host.js';
import { answer, SENDER } from './on-call.js';
import type { Stage } from './probe.js';
import type { Scenario } from './report.js';
import { Witness } from './witness.js';

const LOST = 'the drill lost the response';

export class ScenarioRun {
  ledger: Ledger;
  /** In the order of the calls. */
  readonly witnesses = new Map<string, Witness>();
  readonly gates: Gate[] = [];
  injected = false;
  needsPerson: string | undefined;
  /** The step that came out as tier 2 or 3, and was not sent. */
  withheld: { step: string; reversibility: string } | undefined;

  readonly #unjudged: string[] = [];
  /** The provider's last answer was to come back later. */
  #backOff = false;
  /** Until when a request that went unanswered by no doing of the drill's may really be in flight. */
  #inFlightUntil = 0;

  /** The last step of `plan` is the scenario's. */
  constructor(
    readonly scenario: Scenario,
    plan: CheckedPlan,
    private readonly stage: Stage,
  ) {
    const keySeed = randomBytes(16).toString('hex');
    this.ledger = begin(`drill-${keySeed.slice(0, 12)}`, { ...plan, setup: { ...plan.setup, keySeed } }, this.#env.now);
  }

  get #env(): Env {
    return { now: this.stage.clock.now(), random: Math.random };
  }

  step(id: string): Step {
    return this.ledger.steps.find((step) => step.id === id) as Step;
  }

  async play(signal: AbortSignal | undefined): Promise<void> {
    const { clock } = this.stage;
    while (!hasEnded(this.ledger.status)) {
      const { stop, stuck, gates } = this.ledger;
      const { state } = this.step(this.scenario.step);
      if (!stop && (state === 'confirmed' || (signal?.aborted && state !== 'submitted'))) {
        this.injected ||= state === 'confirmed' && this.scenario.fault === 'fail-after';
        this.#command({ action: 'cancel', by: SENDER.by });
      } else if (stuck) await this.#resolve(stuck);
      else if (gates[0] && (!stop || gates[0].kind === 'undo')) this.#pass(gates[0]);
      else {
        const { ledger, move } = advance(this.ledger, this.#env);
        this.ledger = ledger;
        if (move.kind === 'work') {
          const outcome = await this.#work(move.work);
          this.ledger = record(ledger, move.work, clock.toMachine(outcome), clock.now());
        } else if (move.kind === 'wait' && ledger.gates.length === 0) {
          await clock.waitUntil(this.#backOff ? move.until : Math.min(move.until, this.#inFlightUntil));
          clock.skipTo(move.until);
        }
      }
    }
    await this.#judgeAfter(undefined);
  }

  #command(command: Command): void {
    const decided = decide(this.ledger, command, 'update', this.#env);
    if ('refusal' in decided) throw new Error(`The engine refused the drill's ${command.action}: ${decided.refusal}`);
    this.ledger = decided.ledger;
  }

  #pass(gate: Gate): void {
    this.gates.push(gate);
    // Answered at the moment that it opened, so that no `gateTimeout` is too short.
    const env = { ...this.#env, now: Date.parse(gate.openedAt) };
    const action = gate.kind === 'confirm' ? 'confirm' : 'approve';
    const decided = decide(this.ledger, { action, gate: gate.code, by: SENDER.by }, 'update', env);
    if ('refusal' in decided) throw new Error(`The engine refused the drill's approval: ${decided.refusal}`);
    this.ledger = decided.ledger;
  }

  async #resolve(stuck: Stuck): Promise<void> {
    const step = this.step(stuck.step ?? '');
    const { command, needsPerson } = await answer(stuck, step, this.witnesses.get(step.id) as Witness);
    this.needsPerson ??= needsPerson;
    this.#command(command);
  }

  /** What the machine is told of the work. */
  async #work(work: Work): Promise<Outcome> {
    if (work.kind === 'prepare') return this.#prepare(work);
    if (work.kind === 'run') return this.#call(work);
    const witness = this.witnesses.get(work.step) as Witness;
    if (work.kind !== 'lookup') await this.#judgeAfter(work.step);
    const outcome = await this.#perform(work);
    if (work.kind === 'lookup') await witness.sawCall(outcome);
    if (!isAcknowledged(outcome)) return outcome;
    witness.undos.push(work);
    return this.#injects('lose-undo-response', work.step) ? this.#lose(work) : outcome;
  }

  /** The machine sends only what it has prepared, so this is the one place that keeps tiers 2 and 3 out. */
  async #prepare(work: Work): Promise<Outcome> {
    const outcome = await this.#perform(work);
    if (outcome.kind !== 'prepared' || outcome.call.tier < 2) return outcome;
    this.withheld = { step: work.step, reversibility: outcome.call.reversibility };
    return { kind: 'objected', reason: `it is ${outcome.call.reversibility}` };
  }

  async #call(work: Work): Promise<Outcome> {
    if (this.#injects('fail-before', work.step))
      return { kind: 'attempted', attempt: { outcome: 'refused', message: 'the drill refused it' } };
    const step = this.step(work.step);
    const witness = this.witnesses.get(step.id) ?? (await Witness.before(this.stage, step, work));
    const isFirst = !this.witnesses.has(step.id);
    if (isFirst) this.#unjudged.push(step.id);
    this.witnesses.set(step.id, witness);
    witness.probe.work = work;

    const looksUp = step.terms.hooks.includes('lookup') && step.call?.reversibility !== 'read';
    const testsLookup = looksUp && !work.again && this.#awaits('lose-response', step.id);
    const early = testsLookup ? await witness.probe.lookUp() : undefined;
    const outcome = await this.#perform(work);
    await witness.sawCall(outcome);
    if (!isAcknowledged(outcome)) return outcome;

    if (this.#injects('deliver-twice', step.id)) await witness.sawCall(await this.#deliverAgain(work));
    if (!this.#injects('lose-response', step.id)) return outcome;
    // A false lookup would make the engine leave the effect behind. It is caught by now, so the response goes through.
    return early && !(await witness.testLookup(early)) ? outcome : this.#lose(work);
  }

  /** Judges the steps that came after `id`, or all. The unwind is past them, and has touched nothing earlier yet. */
  async #judgeAfter(id: string | undefined): Promise<void> {
    for (const later of this.#unjudged.splice(this.#unjudged.indexOf(id ?? '') + 1).reverse()) {
      const witness = this.witnesses.get(later) as Witness;
      const spoiled = [...this.witnesses.values()].some(({ spoils }) => spoils);
      await witness.judge(this.step(later), spoiled);
      const undo = witness.undos.at(-1);
      if (!undo || witness.difference || witness.left?.certain === false) continue;
      if (!this.#injects('repeat-undo', later)) continue;
      await this.#deliverAgain(undo);
      await witness.sawUndoAgain(undo.key);
    }
  }

  #awaits(fault: Scenario['fault'], step: string): boolean {
    return !this.injected && fault === this.scenario.fault && step === this.scenario.step;
  }

  /** True once: when this is the scenario's fault and step. */
  #injects(fault: Scenario['fault'], step: string): boolean {
    return this.#awaits(fault, step) && (this.injected = true);
  }

  #lose(work: Work): Outcome {
    this.#backOff = false;
    return noAnswer(work, true, LOST);
  }

  #deliverAgain(work: Work): Promise<Outcome> {
    return deliverAgain(this.stage.clock.toReal(work), this.stage.host);
  }

  async #perform(work: Work): Promise<Outcome> {
    const { host, clock, lag } = this.stage;
    const outcome = await perform(clock.toReal(work), host).catch((error) => noAnswer(work, true, explain(error)));
    const attempt = 'attempt' in outcome ? outcome.attempt : undefined;
    const check = 'check' in outcome ? outcome.check?.answer : undefined;
    const unknown = attempt?.outcome === 'unknown';
    // A resend of a request that has landed can add nothing to wait for.
    const { effects = [], undos = [] } = this.witnesses.get(work.step) ?? {};
    if (unknown && (work.kind === 'undo' ? undos : effects).length === 0) this.#inFlightUntil = clock.now() + lag;
    this.#backOff =
      unknown ||
      attempt?.outcome === 'unavailable' ||
      attempt?.cause === 'unreadable' ||
      check === 'pending' ||
      check === 'error';
    return outcome;
  }
}

function isAcknowledged(outcome: Outcome): boolean {
  return outcome.kind === 'attempted' && outcome.attempt.outcome === 'ok';
}
