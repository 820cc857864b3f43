// One scenario: the engine runs the plan up to one step, meets one fault there, and unwinds.
// The saga runs in memory. The drill takes over its activities, to inject the fault and to watch the world.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { explain, notSent } from '../../activities/hooks/failure.js';
import { LONGEST_TIMER } from '../../contract/common/duration.js';
import type { Gate, Ledger, Step, Stuck } from '../../contract/ledger/ledger.js';
import type {
  Ahead,
  CheckedPlan,
  CheckResult,
  Command,
  Outcome,
  Verdict,
  Work,
} from '../../contract/protocol/messages.js';
import { ACTIVITIES, COMMAND_UPDATE, WORKFLOWS } from '../../contract/protocol/names.js';
import { noAnswer } from '../../workflows/machine/index.js';
import { MemoryRuntime } from '../memory/index.js';
import { withoutReads } from './host.js';
import { StepObserver } from './observer.js';
import { answer, SENDER } from './on-call.js';
import type { DrillContext } from './probe.js';
import type { Scenario } from './report.js';

/** One more step, which always fails, so that the saga unwinds. No plan can have this id. */
const LAST_STEP = 'end of drill';
/** The drill answers each gate itself, so the config's `gateTimeout` must not expire one first. */
const GATE_TIMEOUT = 3_600_000;
const LOST = 'the drill lost the response';

export class ScenarioRun {
  /** In the order of the calls. */
  readonly observers = new Map<string, StepObserver>();
  readonly gates: Gate[] = [];
  injected = false;
  needsPerson: string | undefined;
  /** The step that came out as tier 2 or 3, and was not sent. */
  blocked: { step: string; reversibility: string } | undefined;

  readonly #unassessed: string[] = [];
  /** The provider's last answer was to come back later. */
  #backOff = false;
  /** Until when, in real time, a request that really went unanswered may still be in flight. */
  #inFlightUntil = 0;
  #working: Promise<Outcome> | undefined;
  #refusal: string | undefined;
  readonly #id = `drill-${randomBytes(6).toString('hex')}`;
  readonly #runtime: MemoryRuntime;

  /** The last step of `plan` is the scenario's. */
  constructor(
    readonly scenario: Scenario,
    plan: CheckedPlan,
    private readonly context: DrillContext,
    private readonly signal: AbortSignal | undefined,
  ) {
    // Parallel steps run one after another, so that each change in the world has one cause.
    const steps = plan.steps.map((step) => ({ ...step, group: undefined }));
    const checked = {
      ...plan,
      steps: [...steps, { id: LAST_STEP, tool: steps.at(-1)?.tool ?? '', args: {} }],
      setup: { ...plan.setup, keySeed: randomBytes(16).toString('hex'), gateTimeout: GATE_TIMEOUT },
    };
    const answers: Record<string, CheckResult | Ahead | Verdict> = {
      [ACTIVITIES.check]: { format: 2, checked },
      [ACTIVITIES.ahead]: { tried: [], steps: [], terms: [] },
      [ACTIVITIES.verify]: { signed: false },
    };
    this.#runtime = new MemoryRuntime({
      intercept: (input, { activityType }, perform) => {
        if (Object.hasOwn(answers, activityType)) return Promise.resolve(answers[activityType]);
        if (activityType === ACTIVITIES.load) return perform(input);
        return (this.#working = this.#timed(() => this.#work(input as Work)));
      },
    });
  }

  get ledger(): Ledger {
    const ledger = this.#runtime.readLedger({ workflowId: this.#id });
    return { ...ledger, steps: ledger.steps.filter(({ id }) => id !== LAST_STEP) };
  }

  step(id: string): Step {
    return this.ledger.steps.find((step) => step.id === id) as Step;
  }

  /** Runs the saga to its end, and decides whatever it waits for. */
  async play(): Promise<void> {
    const runtime = this.#runtime;
    const { catalog } = this.context.host;
    runtime.addWorker(catalog);
    runtime.start(WORKFLOWS.plan, { workflowId: this.#id, taskQueue: catalog.taskQueue });
    for (;;) {
      await this.#untilIdle();
      if (runtime.describe({ workflowId: this.#id })?.closed) return this.#assessAfter(undefined);
      const { stop, stuck, gates } = this.ledger;
      if (!stop && this.signal?.aborted && this.step(this.scenario.step).state !== 'submitted') this.#cancel();
      else if (stuck) await this.#resolve(stuck);
      else if (gates[0]) this.#approve(gates[0]);
      else await this.#skipWait();
    }
  }

  async #untilIdle(): Promise<void> {
    for (;;) {
      await this.#runtime.clock.idle();
      if (this.#refusal) throw new Error(this.#refusal);
      const working = this.#working;
      if (!working) return;
      this.#working = undefined;
      await working;
    }
  }

  /** Waits in real time only for a provider that asked for it, or for a request that may be in flight. */
  async #skipWait(): Promise<void> {
    const { clock } = this.#runtime;
    const until = clock.nextWork();
    if (until === undefined) throw new Error(`The drill's saga is ${this.ledger.status}, and cannot go on.`);
    const wait = Math.min(until - clock.now(), this.#backOff ? LONGEST_TIMER : this.#inFlightUntil - Date.now());
    if (wait > 0) await sleep(wait);
    await clock.advanceTo(until);
  }

  /** Moves the saga's time on by as long as `task` took. */
  async #timed<T>(task: () => Promise<T>): Promise<T> {
    const { clock } = this.#runtime;
    const shift = clock.now() - Date.now();
    const result = await task();
    clock.nudge(Date.now() + shift);
    return result;
  }

  #send(command: Command): void {
    void this.#runtime.update(this.#id, COMMAND_UPDATE, command).then((result) => {
      if ('refused' in result) this.#refusal = `The engine refused the drill's ${command.action}: ${result.refused}`;
    });
  }

  #cancel(): void {
    this.#runtime.signal(this.#id, 'cancel', { by: SENDER.by });
  }

  #approve(gate: Gate): void {
    this.gates.push(gate);
    this.#send({ action: gate.kind === 'confirm' ? 'confirm' : 'approve', gate: gate.code, by: SENDER.by });
  }

  async #resolve(stuck: Stuck): Promise<void> {
    const step = this.step(stuck.step ?? '');
    const { command, needsPerson } = await answer(stuck, step, this.observers.get(step.id) as StepObserver);
    this.needsPerson ??= needsPerson;
    this.#send(command);
  }

  /** What the saga is told of the work. */
  async #work(work: Work): Promise<Outcome> {
    if (work.kind === 'prepare') return this.#prepare(work);
    if (work.kind === 'run') return this.#call(work);
    const observer = this.observers.get(work.step) as StepObserver;
    if (work.kind !== 'lookup') await this.#assessAfter(work.step);
    const outcome = await this.#perform(work);
    if (work.kind === 'lookup') await observer.sawCall(outcome);
    if (!isAcknowledged(outcome)) return outcome;
    observer.undos.push(work);
    return this.#injects('lose-undo-response', work.step) ? this.#lose(work) : outcome;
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
    if (this.signal?.aborted && !work.again) {
      this.#cancel();
      return notSent('no-worker', 'the drill was interrupted');
    }
    if (this.#injects('fail-before', work.step))
      return { kind: 'attempted', attempt: { outcome: 'refused', message: 'the drill refused it' } };
    const step = this.step(work.step);
    const observer = this.observers.get(step.id) ?? (await StepObserver.before(this.context, step, work));
    const isFirst = !this.observers.has(step.id);
    if (isFirst) this.#unassessed.push(step.id);
    this.observers.set(step.id, observer);
    observer.probe.work = work;

    const looksUp = step.terms.hooks.includes('lookup') && step.call?.reversibility !== 'read';
    const testsLookup = looksUp && !work.again && this.#awaits('lose-response', step.id);
    const early = testsLookup ? await observer.probe.lookUp() : undefined;
    const outcome = await this.#perform(work);
    await observer.sawCall(outcome);
    if (!isAcknowledged(outcome)) return outcome;

    if (this.#injects('deliver-twice', step.id)) await observer.sawCall(await this.#deliverAgain(work));
    if (!this.#injects('lose-response', step.id)) return outcome;
    // A wrong lookup would make the engine leave the effect behind. It has been reported, so the response goes through.
    return early && !(await observer.testLookup(early)) ? outcome : this.#lose(work);
  }

  /** Assesses the steps that came after `id`, or all. The unwind is past them, and has touched nothing earlier yet. */
  async #assessAfter(id: string | undefined): Promise<void> {
    for (const later of this.#unassessed.splice(this.#unassessed.indexOf(id ?? '') + 1).reverse()) {
      const observer = this.observers.get(later) as StepObserver;
      const tainted = [...this.observers.values()].some(({ taintsWorld }) => taintsWorld);
      await observer.assess(this.step(later), tainted);
      const undo = observer.undos.at(-1);
      if (!undo || observer.difference || observer.left?.certain === false) continue;
      if (!this.#injects('repeat-undo', later)) continue;
      await this.#deliverAgain(undo);
      await observer.sawUndoAgain(undo.key);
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
    return this.context.time.perform(work, withoutReads(this.context.host, work.tool));
  }

  async #perform(work: Work): Promise<Outcome> {
    const { host, time, lag } = this.context;
    const outcome = await time.perform(work, host).catch((error) => noAnswer(work, true, explain(error)));
    const attempt = 'attempt' in outcome ? outcome.attempt : undefined;
    const check = 'check' in outcome ? outcome.check?.answer : undefined;
    const unknown = attempt?.outcome === 'unknown';
    // A resend of a request that has landed can add nothing to wait for.
    const { effects = [], undos = [] } = this.observers.get(work.step) ?? {};
    if (unknown && (work.kind === 'undo' ? undos : effects).length === 0) this.#inFlightUntil = Date.now() + lag;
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
