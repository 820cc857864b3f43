// Drives the transition for one run, in workflow tasks. What a task does counts only once the task has been committed.
import type { Caller } from '../../contract/caller.js';
import { applyChanges, type Page } from '../../contract/journal.js';
import type { Ledger } from '../../contract/ledger.js';
import type { UndoLimits } from '../../contract/live.js';
import type { CheckedPlan, Loaded, LoadRequest, ResumeRequest } from '../../contract/messages.js';
import { ACTIVITIES, MEMO_KEY, WORKFLOWS } from '../../contract/names.js';
import type { Declinable } from '../../contract/routing.js';
import {
  type ActivityCall,
  checkRequest,
  initialState,
  type Refusal,
  type RunEnv,
  type SagaAction,
  type SagaEvent,
  type SagaState,
  step,
  validate,
} from '../../workflows/machine/index.js';
import type { Timer, VirtualClock } from './clock.js';
import type { RuntimeOptions } from './options.js';
import { copyAsJson, type Run } from './run.js';
import type { Ending, TaskQueues } from './task-queues.js';
import type { MemoryWorker } from './worker.js';

/** What a workflow needs of the server. */
export interface Server {
  clock: VirtualClock;
  queues: TaskQueues;
  random: () => number;
  options: RuntimeOptions;
  changed(run: Run): void;
  /** The Update is answered once. */
  answer(update: string, answer: { value: unknown } | Refusal): void;
  close(run: Run, how: 'COMPLETED' | 'FAILED', why?: string): void;
  continueAsNew(run: Run, request: ResumeRequest): void;
}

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

const TASK_TIMEOUT = 7000;
const MAX_TURNS = 100_000;
/** The id of the activity that opens the run. The transition's own ids are never negative. */
const OPENING = -1;
const OPENING_OPTIONS = { startToCloseTimeout: 300_000, maximumAttempts: Infinity, summary: '' };

export class Workflow {
  readonly resetPoints: ResetPoint[] = [];
  #replayed: Replayed;
  #inbox: Incoming[];
  #task: OpenTask | undefined;
  #isScheduled = false;
  /** The worker on which the local activities are running. */
  #session: { worker: MemoryWorker } | undefined;
  readonly #remote = new Map<number, ActivityCall>();
  readonly #timers = new Map<number, Timer>();

  constructor(
    private readonly run: Run,
    private readonly server: Server,
    resetTo?: ResetPoint,
  ) {
    this.#replayed = resetTo?.replayed ?? { saga: initialState(this.#info), loaded: [], local: new Map() };
    const again = resetTo?.events.filter(({ type }) => type !== 'update');
    this.#inbox = again ? [...again, { type: 'reset' }] : [{ type: 'started' }];
    for (const [id, call] of resetTo?.remote ?? []) this.#schedule(id, call);
    this.#scheduleTask();
  }

  get #info(): Parameters<typeof initialState>[0] {
    const { workflowId, runId, firstRunId, taskQueue } = this.run;
    return { workflowId, runId, firstRunId, taskQueue };
  }

  get ledger(): Ledger | undefined {
    return this.#replayed.saga.ledger;
  }

  deliver(event: Incoming): void {
    if (this.run.closed) return;
    this.#inbox.push(event);
    this.#scheduleTask();
  }

  /** The run has closed. */
  stop(): void {
    for (const timer of this.#timers.values()) this.server.clock.clearTimeout(timer);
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
    this.#task = { worker, replayed: this.#replayed, events, remote: [...this.#remote], commands: [], onStop };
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
    clock.clearTimeout(task.closes || this.#replayed.local.size === 0 ? task.heartbeat : undefined);
    if (task.closes || this.#replayed.local.size === 0) commit();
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
    if (event.type === 'started' || ('id' in event && event.id === OPENING)) {
      const opened = this.#open(task, event);
      return opened !== undefined && this.#apply(task, opened, queue);
    }
    const env: RunEnv = { now: server.clock.now(), random: server.random, history: { ...run.size } };
    if (run.resetAt !== undefined) env.reset = () => true;
    const refusal = event.type === 'update' && validate(this.#replayed.saga, event, env);
    if (refusal) return !task.commands.push(() => server.answer(event.update, refusal));

    const { state, actions, advance } = step(this.#replayed.saga, event, env);
    this.#replayed = { ...this.#replayed, saga: state };
    for (const action of actions) {
      if (action.type === 'start' && !action.activity.remote) this.#startLocal(action.id, action.activity);
      else task.commands.push(() => this.#perform(action));
      if (action.type === 'persist' || action.type === 'signal-parent' || action.type === 'yield')
        queue.push({ type: 'completed', id: action.id });
      if (action.type === 'complete' || action.type === 'continue-as-new') task.closes = true;
    }
    return advance;
  }

  /** A first run checks its plan, and a later one loads the ledger. Returns the event that opens the saga, once there is one. */
  #open(task: OpenTask, event: Incoming): SagaEvent | undefined {
    const { run, server } = this;
    const close = (...how: ['COMPLETED' | 'FAILED', string?]): undefined => {
      task.commands.push(() => server.close(run, ...how));
      task.closes = true;
    };
    const remotely = (name: string, input: unknown, offerUntil = 0): undefined => {
      const remote = { taskQueue: run.taskQueue, scheduleToStartTimeout: Infinity, heartbeatTimeout: 5000, offerUntil };
      task.commands.push(() => this.#schedule(OPENING, { ...OPENING_OPTIONS, name, args: [input], remote }));
    };
    if (event.type === 'failed') return close('FAILED', 'the workflow failed');
    const result = event.type === 'completed' ? event.result : undefined;

    if (run.type === WORKFLOWS.resume) {
      const { from, command } = run.args[0] as ResumeRequest;
      const loaded = result as Loaded | undefined;
      if (!loaded) return remotely(ACTIVITIES.load, { from, page: 0 } satisfies LoadRequest);
      if ('continuedIn' in loaded) return close('COMPLETED');
      const pages = [...this.#replayed.loaded, loaded.page];
      this.#replayed = { ...this.#replayed, loaded: pages };
      if (loaded.page.more) return remotely(ACTIVITIES.load, { from: loaded.from, page: pages.length });
      const ledger = applyChanges(
        undefined,
        pages.flatMap(({ changes }) => changes),
      );
      task.commands.push(() => run.history.loaded(ledger));
      return { type: 'loaded', ledger, command };
    }

    const [first, second, caller] = run.args;
    const request = checkRequest(
      this.#info,
      run.type === WORKFLOWS.plan
        ? { plan: first, identity: second, caller: caller as Caller | undefined }
        : { plan: null, identity: first, limits: (second ?? {}) as Partial<UndoLimits> },
    );
    const checked = result as Declinable<CheckedPlan> | undefined;
    if (!checked)
      return void this.#startLocal(OPENING, { ...OPENING_OPTIONS, name: ACTIVITIES.check, args: [request] });
    const offerUntil = checked.declined ? run.startedAt + checked.setup.queueTimeout : 0;
    if (checked.declined && server.clock.now() < offerUntil) return remotely(ACTIVITIES.check, request, offerUntil);
    return { type: 'checked', checked };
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
      if (this.#session !== session || !this.#task) return;
      const event = this.#eventOf(id, ending, 1);
      if (this.#task.committing) this.#localEndings.push(event);
      else this.#handle(this.#task, [event]);
    };
    this.server.queues.schedule(this.run, { ...call, args: copyAsJson(call.args) as unknown[] }, end, session?.worker);
  }

  /** Those that came while a task was being committed. They are lost with their worker. */
  readonly #localEndings: SagaEvent[] = [];

  #eventOf(id: number, ending: Ending, events: number): SagaEvent {
    if ('failure' in ending) return { type: 'failed', id, failure: this.run.write(ending.failure, events) };
    return { type: 'completed', id, result: this.run.write(ending.result, events) };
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
    const goesOn = this.#replayed.local.size > 0;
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

  #perform(action: SagaAction): void {
    const { run, server } = this;
    switch (action.type) {
      case 'start':
        return this.#schedule(action.id, action.activity);
      case 'persist':
        return run.history.persisted(run.write(action.page, 1));
      case 'timer': {
        const fire = (): void => {
          this.#timers.delete(action.id);
          this.deliver({ type: 'completed', id: action.id });
        };
        run.size.events += 2;
        return void this.#timers.set(
          action.id,
          server.clock.setTimeout(fire, action.ms, action.deadline ? 'deadline' : 'work'),
        );
      }
      case 'cancel-timer':
        server.clock.clearTimeout(this.#timers.get(action.id));
        this.#inbox = this.#inbox.filter((event) => !('id' in event) || event.id !== action.id);
        return void this.#timers.delete(action.id);
      case 'reply': {
        const value = run.write(action.value, 2);
        run.history.replied(value);
        return server.answer(action.update, { value });
      }
      case 'refuse':
        return server.answer(action.update, action.refusal);
      case 'show':
        run.memo = { ...run.memo, [MEMO_KEY]: run.write(action.memo, 1) };
        return;
      case 'complete':
        run.history.finished(run.write(action.result, 1));
        return server.close(run, 'COMPLETED');
      case 'continue-as-new':
        return server.continueAsNew(run, { from: { workflowId: run.workflowId, runId: run.runId } });
      case 'signal-parent':
      case 'yield':
        return;
    }
  }

  #schedule(id: number, call: ActivityCall, offers = 0): void {
    const { run, server } = this;
    const args = run.write(call.args, 1);
    const isWork = id !== OPENING && run.resetAt === undefined;
    if (isWork && offers === 0) {
      run.history.scheduled(id, args);
      server.options.onScheduled?.(run, args[0]);
    }
    this.#remote.set(id, call);
    server.queues.schedule(run, { ...call, args }, (ending) => {
      if (run.closed) return;
      const event = this.#eventOf(id, ending, 2);
      const result = 'result' in event ? (event.result as Declinable<object>) : undefined;
      if (result?.declined && server.clock.now() < (call.remote?.offerUntil ?? 0))
        return void server.clock.setTimeout(() => this.#schedule(id, call, offers + 1), offers < 20 ? 0 : 1000);
      this.#remote.delete(id);
      if (isWork && result) run.history.completed(id, result, server.clock.now());
      this.deliver(event);
      server.changed(run);
    });
  }
}
