// One scenario: the engine runs the plan up to one step, meets one fault there, and unwinds.
// The saga runs in memory. The drill takes over its activities, to inject the fault and to watch the world.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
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
import { ACTIVITIES, COMMAND_UPDATE, LATE_ANSWER_SIGNAL, WORKFLOWS } from '../../contract/protocol/names.js';
import { MemoryRuntime } from '../memory/index.js';
import type { StepObserver } from './observer.js';
import { answer, SENDER } from './on-call.js';
import type { DrillContext } from './probe.js';
import type { Scenario } from './report.js';
import { LAST_STEP, Requests } from './requests.js';

/** The drill answers each gate itself, so the config's `gateTimeout` must not expire one first. */
const GATE_TIMEOUT = 3_600_000;

export class ScenarioRun {
  readonly requests: Requests;
  readonly gates: Gate[] = [];
  needsPerson: string | undefined;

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
    this.requests = new Requests(scenario, context, {
      step: (id) => this.step(id),
      stopIfInterrupted: () => signal?.aborted === true && (this.#cancel(), true),
      tell: (news) => this.#runtime.signal(this.#id, LATE_ANSWER_SIGNAL, news),
    });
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
        return (this.#working = this.#timed(() => this.requests.work(input as Work)));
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
      if (runtime.describe({ workflowId: this.#id })?.closed) return this.requests.assessAfter(undefined);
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
    const wait = Math.min(until - clock.now(), this.requests.longestWait);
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
    const { command, needsPerson } = await answer(stuck, step, this.requests.observers.get(step.id) as StepObserver);
    this.needsPerson ??= needsPerson;
    this.#send(command);
  }
}
