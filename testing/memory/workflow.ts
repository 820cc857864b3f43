// Drives the transition for one run, in workflow tasks. What a task does counts only once the task has been committed.
import { isObject } from '../../contract/common/json.js';
import type { Page } from '../../contract/protocol/journal.js';
import type { Ledger } from '../../contract/ledger/ledger.js';
import {
  type ActivityCall,
  initialState,
  type RunEnv,
  type SagaAction,
  type SagaEvent,
  type SagaState,
  step,
  validate,
} from '../../workflows/machine/index.js';
import type { Timer } from './clock.js';
import { Commands, eventOf, type Server } from './commands.js';
import { open, OPENING } from './opening.js';
import { copyAsJson, type Run } from './run.js';
import type { Ending } from './task-queues.js';
import type { MemoryWorker } from './worker.js';

/** All that a replay of the history would rebuild. */
interface Replayed {
  saga: SagaState;
  /** The pages of the ledger that have been loaded so far. */
  loaded: Page[];
  /** The local activities that have not ended. */
  local: ReadonlyMap<number, ActivityCall>;
}

/** Where a workflow task began, and so where a reset can go back to. */
export interface ResetPoint {
  replayed: Replayed;
  events: Incoming[];
  remote: [id: number, call: ActivityCall][];
}

type Incoming = SagaEvent | { type: 'started' };

interface OpenTask extends ResetPoint {
  worker: MemoryWorker;
  commands: (() => void)[];
  closes?: true;
  committing?: true;
  heartbeat?: Timer;
  onStop: (time: number) => void;
}

const isCancel = (event: Incoming): boolean =>
  event.type === 'signal'
    ? event.name === 'cancel'
    : event.type === 'update' && isObject(event.data) && event.data.action === 'cancel';

const TASK_TIMEOUT = 7000;
const MAX_TURNS = 100_000;

export class Workflow {
  readonly resetPoints: ResetPoint[] = [];
  #replayed: Replayed;
  #inbox: Incoming[];
  #task: OpenTask | undefined;
  #isScheduled = false;
  /** The worker on which the local activities are running. */
  #session: { worker: MemoryWorker } | undefined;
  /** Local activities that ended while a task was being committed. They are lost with their worker. */
  readonly #localEndings: SagaEvent[] = [];
  /** The local activities that a cancel has passed. No task waits for them. */
  readonly #passed = new Set<number>();
  readonly #commands: Commands;

  constructor(
    private readonly run: Run,
    private readonly server: Server,
    resetTo?: ResetPoint,
  ) {
    const { workflowId, runId, firstRunId, taskQueue } = run;
    this.#commands = new Commands(run, server, (event) => this.deliver(event));
    this.#replayed = resetTo?.replayed ?? {
      saga: initialState({
        workflowId,
        runId,
        firstRunId,
        taskQueue,
        hasParent: server.options.hasParent?.(workflowId),
      }),
      loaded: [],
      local: new Map(),
    };
    const again = resetTo?.events.filter(({ type }) => type !== 'update');
    this.#inbox = again ? [...again, { type: 'reset' }] : [{ type: 'started' }];
    for (const [id, call] of resetTo?.remote ?? []) this.#commands.schedule(id, call);
    this.#scheduleTask();
  }

  get ledger(): Ledger | undefined {
    return this.#replayed.saga.ledger;
  }

  deliver(event: Incoming): void {
    if (this.run.closed) return;
    this.#inbox.push(event);
    this.#scheduleTask();
    // A hook that hangs keeps virtual time still, so the heartbeat that lets a cancel in on Temporal would never come.
    if (!this.server.options.realIo || !isCancel(event) || !this.#task?.heartbeat || this.#task.committing) return;
    for (const id of this.#replayed.local.keys()) this.#passed.add(id);
    this.#handle(this.#task, []);
  }

  get #waitsForLocal(): boolean {
    return [...this.#replayed.local.keys()].some((id) => !this.#passed.has(id));
  }

  /** The run has closed. */
  stop(): void {
    this.#commands.cancelTimers();
    this.#endTask();
    this.#session = undefined;
  }

  #scheduleTask(): void {
    this.run.caughtUp = false;
    if (this.#task ?? this.#isScheduled) return;
    this.#isScheduled = true;
    const { queues } = this.server;
    queues.after('workflow-task', () => queues.withWorker(this.run.taskQueue, (worker) => this.#beginTask(worker)));
  }

  #beginTask(worker: MemoryWorker): void {
    this.#isScheduled = false;
    if (this.run.closed) return;
    const events = this.#inbox.splice(0);
    const onStop = (time: number): void => void (time >= TASK_TIMEOUT && this.#loseTask(TASK_TIMEOUT));
    this.#task = {
      worker,
      replayed: this.#replayed,
      events,
      remote: [...this.#commands.activities],
      commands: [],
      onStop,
    };
    worker.onStop.add(onStop);
    this.server.clock.tick();
    if (this.#session?.worker !== worker) {
      this.#session = { worker };
      for (const [id, call] of this.#replayed.local) this.#runLocal(id, call);
    }
    this.#handle(this.#task, events);
  }

  #handle(task: OpenTask, events: Incoming[]): void {
    const { clock, queues, options } = this.server;
    try {
      this.#applyAll(task, [...events]);
    } catch (error) {
      if (!options.onError) throw error;
      return options.onError(error);
    }
    const commit = (): void => {
      task.committing = true;
      queues.after('commit', () => task.worker.whenRunning(() => this.#commit(task)));
    };
    clock.clearTimeout(task.closes || !this.#waitsForLocal ? task.heartbeat : undefined);
    if (task.closes || !this.#waitsForLocal) commit();
    // A task with a slow local activity is committed before it times out, and another takes its place.
    else task.heartbeat ??= clock.setTimeout(commit, 0.8 * TASK_TIMEOUT);
  }

  #applyAll(task: OpenTask, queue: Incoming[]): void {
    for (let [advance, turns] = [false, 0]; !task.closes && (queue.length > 0 || advance); turns++) {
      if (turns === MAX_TURNS) throw new Error(`The workflow task of ${this.run.workflowId} does not end.`);
      const event = queue.shift();
      const wanted = this.#apply(task, event ?? { type: 'advance' }, queue);
      advance = event ? advance || wanted : wanted;
    }
  }

  /** Returns whether the transition wants to advance. */
  #apply(task: OpenTask, event: Incoming, queue: Incoming[]): boolean {
    const { run, server } = this;
    if (event.type === 'completed' || event.type === 'failed') this.#setLocal(event.id, undefined);
    if (event.type === 'started' || ('id' in event && event.id === OPENING)) return this.#open(task, event, queue);
    const env: RunEnv = { now: server.clock.now(), random: server.random, history: { ...run.size } };
    if (run.resetAt !== undefined) env.reset = () => true;
    const refusal = event.type === 'update' && validate(this.#replayed.saga, event, env);
    if (refusal) {
      this.#take(task, { type: 'refuse', update: event.update, refusal }, queue);
      return false;
    }
    const { state, actions, advance } = step(this.#replayed.saga, event, env);
    this.#replayed = { ...this.#replayed, saga: state };
    for (const action of actions) this.#take(task, action, queue);
    return advance;
  }

  #take(task: OpenTask, action: SagaAction, queue: Incoming[]): void {
    if (action.type === 'start' && !action.activity.remote) return this.#startLocal(action.id, action.activity);
    task.commands.push(() => this.#commands.perform(action));
    if (action.type === 'persist' || action.type === 'signal-parent' || action.type === 'yield')
      queue.push({ type: 'completed', id: action.id });
    if (action.type === 'complete' || action.type === 'continue-as-new') task.closes = true;
  }

  #open(task: OpenTask, event: Incoming, queue: Incoming[]): boolean {
    const { run, server } = this;
    if (event.type === 'failed') {
      task.commands.push(() => server.close(run, 'FAILED', 'the workflow failed'));
      task.closes = true;
      return false;
    }
    const next = open(run, 'result' in event ? event.result : undefined, this.#replayed.loaded, server.clock.now());
    if ('opened' in next) {
      const { opened } = next;
      if (opened.type === 'loaded') task.commands.push(() => run.history.loaded(opened.ledger));
      if (opened.type === 'checked') task.commands.push(() => run.history.checked(opened.checked));
      return this.#apply(task, opened, queue);
    }
    if ('start' in next) {
      this.#replayed = { ...this.#replayed, loaded: next.pages ?? [] };
      this.#take(task, { type: 'start', id: OPENING, activity: next.start }, queue);
    } else this.#take(task, { type: 'complete', result: next }, queue);
    return false;
  }

  #setLocal(id: number, call: ActivityCall | undefined): void {
    if (!call && !this.#replayed.local.has(id)) return;
    const local = new Map(this.#replayed.local);
    if (call) local.set(id, call);
    else local.delete(id);
    this.#replayed = { ...this.#replayed, local };
  }

  #startLocal(id: number, call: ActivityCall): void {
    this.#setLocal(id, call);
    this.#runLocal(id, call);
  }

  #runLocal(id: number, call: ActivityCall): void {
    const session = this.#session;
    const end = (ending: Ending): void => {
      if (this.#session !== session) return;
      if (this.#passed.has(id)) return this.deliver(eventOf(this.run, id, ending, 1));
      if (!this.#task) return;
      const event = eventOf(this.run, id, ending, 1);
      if (this.#task.committing) this.#localEndings.push(event);
      else this.#handle(this.#task, [event]);
    };
    this.server.queues.schedule(this.run, { ...call, args: copyAsJson(call.args) as unknown[] }, end, session?.worker);
  }

  #endTask(): void {
    const task = this.#task;
    this.#task = undefined;
    task?.worker.onStop.delete(task.onStop);
    this.server.clock.clearTimeout(task?.heartbeat);
  }

  /** The task is done again after `delay`, from what the history holds. */
  #loseTask(delay: number): void {
    const task = this.#task as OpenTask;
    this.#endTask();
    this.#replayed = task.replayed;
    this.#inbox.unshift(...task.events);
    this.#localEndings.length = 0;
    this.#session = undefined;
    this.#isScheduled = true;
    this.server.clock.setTimeout(() => {
      this.#isScheduled = false;
      this.#scheduleTask();
    }, delay);
  }

  #commit(task: OpenTask): void {
    const { run, server } = this;
    if (this.#task !== task) return;
    // Temporal lets no run close while it has a signal or a result that it has not seen.
    if (task.closes && this.#inbox.some(({ type }) => type !== 'update')) return this.#loseTask(0);
    this.#endTask();
    this.resetPoints.push({ replayed: task.replayed, events: task.events, remote: task.remote });
    run.size.events += 3;
    const goesOn = this.#waitsForLocal;
    for (const command of task.commands) command();
    run.caughtUp = run.history.hasWritten && this.#inbox.length === 0 && !goesOn && run.resetAt === undefined;
    if (run.closed) return;
    server.changed(run);
    if (goesOn && !run.closed) {
      this.#beginTask(task.worker);
      if (this.#task && !this.#task.committing && this.#localEndings.length > 0)
        this.#handle(this.#task, this.#localEndings.splice(0));
    } else if (this.#inbox.length > 0) this.#scheduleTask();
  }
}
