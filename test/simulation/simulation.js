// One scenario on the in-memory runtime: its world, workers and sagas, with the faults of workers and the network.
import { AsyncLocalStorage } from 'node:async_hooks';
import { parseFollowUpId } from '../../dist/contract/protocol/follow-up.js';
import { ACTIVITIES } from '../../dist/contract/protocol/names.js';
import { MemoryRuntime } from '../../dist/testing/memory/index.js';
import { hold, Violation } from './judge/violation.js';
import { attend, converse } from './people.js';
import { seeded } from './random.js';
import { withReads } from './reads.js';
import { Saga } from './saga.js';
import { scenarioOf } from './scenario.js';
import { withShapes } from './shapes/scenario.js';
import { catalogOf, configOf } from './tools.js';
import { converseInTree } from './tree/agent.js';
import { withTree } from './tree/scenario.js';
import { Tree } from './tree/tree.js';
import { World } from './world.js';

const START = Date.UTC(2030, 0, 1);
/** A tree costs as much as many other sagas, so only one scenario in this many has one. */
const TREE_EVERY = 8;
/** In one scenario in this many, most providers have one of the shapes in shapes/. */
const SHAPES_EVERY = 3;
/** In one scenario in this many, most steps of a plan are reads. */
const READS_EVERY = 23;
const MAX_STOPS = 4;
/** For each step of a saga, and for each job that it polls. An honest one needs far fewer. */
const MAX_WRITES = 500;
/** Workers stop most often just before and after they write. */
const STOP_WEIGHTS = { run: 6, undo: 6, 'mark sending': 6, 'lock ask': 2, snapshot: 1, lookup: 2, verifyUndo: 2 };
const FREEZES = [1000, 3000, 6000, 12_000, 20_000, 50_000, 90_000];

export class Simulation {
  /** How often each fault, state and cause was met. */
  counts = new Map();
  transcript = [];
  violation;
  /** True until the first fault, edit or interruption. */
  isCalm = true;
  workers = new Set();
  /** What the workers that are not takeback's run, by name. */
  activities = {};
  #stops = 0;
  #downUntil = 0;

  /** Without `scenario.jitter`, nothing takes time, so an example can tell its story step by step. */
  constructor(scenario, random, { transcribe }) {
    this.scenario = scenario;
    this.random = random;
    if (transcribe) this.note = (line) => this.transcript.push(`${String(this.now - START).padStart(9)} ms  ${line}`);
    this.world = new World(this);
    this.runtime = new MemoryRuntime({
      now: START,
      random,
      activities: this.activities,
      historyEvents: scenario.historyEvents,
      keptInFull: scenario.keptInFull,
      hasParent: (workflowId) => this.#sagaOf({ workflowId }).isTree,
      latency: (trip) => this.latency(trip),
      afterStep: (worker, step) => this.#afterStep(worker, step),
      intercept: (input, task, perform) => this.#intercept(input, task, perform),
      onScheduled: (run, work) => this.judged(() => this.#sagaOf(run).scheduled(run, work)),
      onError: (error) => this.fail(error),
    });
    this.clock = this.runtime.clock;
    this.sagas = scenario.sagas.map(
      (script, index) => new (script.kind === 'tree' ? Tree : Saga)(this, 'abcdefgh'[index], script),
    );
    this.config = configOf(this.world);
    this.catalog = catalogOf(this.config);
    this.runtime.onChange((run) => this.judged(() => this.#changed(run)));
    for (let count = 0; count < scenario.workers; count++) this.#addWorker();
  }

  get now() {
    return this.clock.now();
  }

  get hasStoppedWorker() {
    return this.#stops > 0 || this.#downUntil > 0;
  }

  count(what) {
    this.counts.set(what, (this.counts.get(what) ?? 0) + 1);
  }

  fault(kind, where = '') {
    this.isCalm = false;
    this.count(`fault: ${kind}`);
    this.note?.(`FAULT ${kind} ${where}`);
  }

  /** The engine would take an error from the judge for a tool's answer, so it is kept here, and the scenario stops. */
  judged(judge) {
    try {
      if (!this.violation) judge();
    } catch (error) {
      this.fail(error);
    }
  }

  fail(error) {
    this.violation ??= error instanceof Violation ? error : new Violation('never-throws', error.stack);
    this.note = undefined;
    for (const worker of this.workers) worker.crash();
  }

  latency(trip) {
    if (!this.scenario.jitter) return 0;
    const draw = this.random();
    if (draw > (trip === 'provider' ? 0.7 : 0.2)) return 0;
    return 1 + this.random.below(draw < 0.02 ? 300 : 30);
  }

  /** The time that a read takes to reach its provider. */
  trip() {
    const delay = this.latency('request');
    return delay > 0 ? this.sleep(delay, 'work') : undefined;
  }

  sleep(time, kind = 'deadline') {
    return new Promise((resolve) => this.clock.setTimeout(resolve, time, kind));
  }

  /** All workers crash, and new ones start after `time`. */
  outage(time) {
    this.fault('outage');
    this.#downUntil = Math.max(this.#downUntil, this.now + time);
    for (const worker of [...this.workers]) this.crash(worker, time);
  }

  crash(worker, downFor) {
    this.workers.delete(worker);
    worker.crash();
    this.clock.setTimeout(() => this.#addWorker(), downFor);
  }

  #addWorker() {
    if (this.now < this.#downUntil) this.clock.setTimeout(() => this.#addWorker(), this.#downUntil - this.now);
    else if (!this.violation) this.workers.add(this.runtime.addWorker(this.catalog));
  }

  #afterStep(worker, step) {
    const { random, scenario } = this;
    this.onStep?.(worker, step);
    const rate = (scenario.stopRate ?? 0) * (STOP_WEIGHTS[step] ?? 0.4);
    if (rate === 0 || this.#stops === MAX_STOPS || random() >= rate) return;
    this.#stops++;
    const time = random.oneIn(2) ? Infinity : random.among(FREEZES);
    this.fault(`worker ${time === Infinity ? 'crashes' : 'freezes'} after ${step}`, time);
    if (time === Infinity) this.crash(worker, random.among([1, 2000, 15_000]));
    else worker.freeze(time);
  }

  async #intercept(input, task, perform) {
    const target = input.runId === task.runId && this.world.targetOf(input);
    try {
      const isOld = this.scenario.oldFormat && task.activityType === ACTIVITIES.check;
      const result = await perform(isOld ? { ...input, format: undefined } : input);
      if (target && result.attempt?.deferred) target.locked?.(input, result.attempt.deferred);
      if (this.note && input.kind) this.note(`${input.kind} ${target?.name ?? input.tool}: ${briefly(result)}`);
      return result;
    } catch (error) {
      this.fail(error);
      throw error;
    } finally {
      if (target) target.attemptsAlive.delete(input.scheduledAt);
    }
  }

  #sagaOf({ workflowId }) {
    const id = workflowId.length === 1 ? workflowId : parseFollowUpId(workflowId).saga;
    return this.sagas.find((saga) => saga.id === id);
  }

  #changed(run) {
    const saga = this.#sagaOf(run);
    if (run.status === 'CONTINUED_AS_NEW') this.count('continued as new');
    const count = saga.targets.reduce((sum, { jobs }) => sum + 1 + (jobs?.length ?? 0), 0);
    hold('ends', saga.writes < MAX_WRITES * count, `${saga.id} goes on and on`);
    saga.changed();
  }

  /** Runs the clock until `story` is over, then lets every late request land, and judges what is left. */
  async play(story) {
    const real = [performance.now, AsyncLocalStorage.prototype.run, Error.stackTraceLimit];
    // Each timeout makes an error in advance. Stacks are needed only when a failure is played again.
    if (!this.note) Error.stackTraceLimit = 0;
    // Checking arguments gives up the event loop after 50 ms of real time, which would make runs differ.
    performance.now = () => 0;
    // Only secrets and HTTP requests are followed through async calls. These tools have neither, and it slows every promise.
    AsyncLocalStorage.prototype.run = (_store, task) => task();
    try {
      let isOver = false;
      story().then(
        () => (isOver = true),
        (error) => this.fail(error),
      );
      await this.clock.advanceTo(Infinity, () => this.violation !== undefined || this.now > START + 1e11);
      const open = this.sagas.map(({ id, ledger }) => `${id} is ${ledger.status}`).join(', ');
      this.judged(() => hold('ends', isOver && !this.clock.next(), `it never comes to an end: ${open}`));
      for (const saga of this.sagas) if (!this.violation) await saga.judgeTheEnd().catch((error) => this.fail(error));
    } finally {
      [performance.now, AsyncLocalStorage.prototype.run, Error.stackTraceLimit] = real;
    }
    return this;
  }
}

function briefly({ kind, attempt, check, answer, reason, effect }) {
  const { outcome, cause, message } = attempt ?? answer?.attempt ?? {};
  const after = effect && `after=${effect.after}`;
  return [kind, outcome, cause, check?.answer, message, reason, after].filter(Boolean).join(', ');
}

/** Plays the scenario of one seed. The result has `violation` if the judge objects. */
export function simulate(seed, { steer, transcribe } = {}) {
  const random = seeded(seed);
  const hasTree = steer && !steer.isMixed ? steer.tree : seed % TREE_EVERY === 0;
  let scenario = scenarioOf(random, steer);
  if (hasTree) scenario = withTree(scenario, random);
  if (steer ? steer.reads : seed % READS_EVERY === READS_EVERY - 1) scenario = withReads(scenario, random);
  if (steer ? steer.shapes : seed % SHAPES_EVERY === 0) scenario = withShapes(scenario, random);
  const sim = new Simulation({ ...scenario, jitter: true }, random, { transcribe });
  const live = async (saga) => {
    await sim.sleep(saga.script.startsAfter);
    saga.start();
    await attend(saga, (saga.isTree ? converseInTree : converse)(saga));
  };
  return sim.play(() => Promise.all(sim.sagas.map(live)));
}
