// Stands in for the Temporal server and its workers. It runs the real transition and the real activities, and decides nothing.
import { pino } from 'pino';
import type { Task } from '../../activities/ports.js';
import { type BlobStore, isStored } from '../../contract/blobs.js';
import type { Catalog } from '../../contract/catalog/catalog.js';
import { isObject } from '../../contract/common/json.js';
import type { Ledger } from '../../contract/ledger/ledger.js';
import type { RunRef } from '../../contract/protocol/messages.js';
import type { CompareAnswer, CompareRequest } from '../../contract/protocol/compare.js';
import {
  ACTIVITIES,
  COMMAND_REFUSED,
  LATE_ANSWER_SIGNAL,
  MEMO_KEY,
  SAGA_WORKFLOWS,
  WORKFLOWS,
} from '../../contract/protocol/names.js';
import { type Disabled, type Switchable, switchId } from '../../contract/protocol/switches.js';
import { clip } from '../../contract/common/text.js';
import { emptyLedger, markReset, markTerminated, withLiveRemaining } from '../../workflows/machine/index.js';
import { memoryLockStore } from '../memory-locks.js';
import { VirtualClock } from './clock.js';
import type { Server } from './commands.js';
import type { RuntimeOptions } from './options.js';
import { Run, type RunStatus, type StartOptions } from './run.js';
import { standIns } from './stand-ins.js';
import { memoryBlobStore } from './store.js';
import { TaskQueues } from './task-queues.js';
import { MemoryWorker, type ServerPorts } from './worker.js';
import { type ResetPoint, Workflow } from './workflow.js';

export type { MemoryWorker, Run, RunStatus, RuntimeOptions, StartOptions, VirtualClock };

export type UpdateResult<Answer = unknown> =
  { answer: Answer } | { refused: string } | { missed: 'closing' | 'closed' };

const silent = pino({ enabled: false });

export class MemoryRuntime {
  readonly clock: VirtualClock;
  readonly store: BlobStore;
  readonly namespaceId = 'memory';
  readonly #options: RuntimeOptions;
  readonly #server: Server;
  readonly #ports: ServerPorts;
  /** Each workflow's runs, the oldest first. */
  readonly #runs = new Map<string, Run[]>();
  readonly #workflows = new Map<Run, Workflow>();
  readonly #updates = new Map<string, { run: Run; resolve: (result: UpdateResult) => void }>();
  readonly #listeners = new Set<(run: Run) => void>();
  #updatesSent = 0;

  constructor(options: RuntimeOptions = {}) {
    const { now = Date.now(), random = Math.random, historyEvents = 3000 } = options;
    // Checking arguments gives up the event loop now and then.
    const clock = (this.clock = new VirtualClock(now, options.realIo ? 4 : 1));
    this.store = options.store ?? memoryBlobStore(() => clock.now());
    this.#options = options;
    this.#server = {
      clock,
      random,
      options,
      queues: new TaskQueues(clock, { ...options, random }),
      changed: (run) => this.#changed(run),
      answer: (update, answer) => {
        if ('value' in answer) this.#answer(update, { answer: answer.value });
        else
          this.#answer(update, answer.type === COMMAND_REFUSED ? { refused: answer.message } : { missed: 'closing' });
      },
      close: (run, status, how) => this.#close(run, status, { how }),
      continueAsNew: (run, request) => {
        const next = this.#add(WORKFLOWS.resume, { ...run, args: [request] }, run.firstRunId);
        this.#close(run, 'CONTINUED_AS_NEW', { next: next.runId });
      },
    };
    this.#ports = {
      logger: options.logger ?? silent,
      store: this.store,
      namespaceId: this.namespaceId,
      searchAttributes: false,
      lockStore: memoryLockStore(() => clock.now()),
      workflows: {
        describe: (ref) => {
          const run = this.describe(ref);
          const { runId = '', firstRunId = '', nextFollowUpId = '' } = run ?? {};
          return Promise.resolve(run && { runId, firstRunId, nextFollowUpId, running: !run.closed });
        },
        terminate: (workflowId, reason) => Promise.resolve(this.terminate(workflowId, reason)),
        readLedger: (ref) => Promise.resolve(ref).then((run) => this.readLedger(run)),
        signalLateAnswer: (saga, step) =>
          Promise.resolve(this.signal(this.head(saga)?.workflowId ?? saga, LATE_ANSWER_SIGNAL, step)),
      },
      otherWorkers:
        options.activities &&
        standIns(options.activities, clock, {
          hold: options.realIo ? (run, limit) => clock.holdWhile(run, limit) : undefined,
          tell: (saga, step) => this.#ports.workflows.signalLateAnswer(saga, step),
        }),
      readSwitch: (target) => Promise.resolve(this.#readSwitch(target)),
      credentials: options.credentials ?? (() => []),
      historyEvents: () => historyEvents,
      keptInFull: options.keptInFull,
      uuid: () => this.#newId(),
    };
  }

  /** By default the worker takes every task queue that the catalog names. */
  addWorker(catalog: Catalog, { queues }: { queues?: string[] } = {}): MemoryWorker {
    queues ??= [catalog.taskQueue, ...[...catalog.tools.values()].flatMap(({ terms }) => terms.queue ?? [])];
    const worker = new MemoryWorker(catalog, queues, this.#ports, this.clock, this.#options);
    this.#server.queues.add(worker);
    return worker;
  }

  /** The new run's id, or nothing if the workflow id is taken. A workflow that is not a saga's never runs. */
  start(type: string, options: StartOptions): string | undefined {
    const last = this.describe(options);
    if (last && !(last.closed && options.reuseId)) return undefined;
    const run = this.#add(type, options);
    const timeOut = (): void => this.#close(run, 'TIMED_OUT', { how: 'the workflow timed out' });
    this.clock.setTimeout(timeOut, options.executionTimeout ?? Infinity, 'deadline');
    this.#changed(run);
    return run.runId;
  }

  /** Stands in for the workflow `takebackCompare`. It takes no virtual time. */
  compare(request: CompareRequest): Promise<CompareAnswer> {
    const task: Task = {
      ...{ activityType: ACTIVITIES.compare, workflowId: WORKFLOWS.compare, runId: '', taskQueue: request.queue },
      ...{ isLocal: false, retryingFor: 0, markSending: () => Promise.resolve(), missedHeartbeats: () => false },
    };
    return new Promise((resolve) =>
      this.#server.queues.withWorker(request.queue, ({ activities }) =>
        resolve(activities[ACTIVITIES.compare]?.(request as never, task) as Promise<CompareAnswer>),
      ),
    );
  }

  describe({ workflowId, runId }: RunRef): Run | undefined {
    return this.#runs.get(workflowId)?.findLast((run) => run.runId === (runId ?? run.runId));
  }

  runs(): Run[] {
    return [...this.#runs.values()].flat();
  }

  /** The latest run of the saga's first workflow, or of its last follow-up. */
  head(workflowId: string): Run | undefined {
    const run = this.describe({ workflowId });
    return run && (this.head(run.nextFollowUpId) ?? run);
  }

  nextFollowUpId(run: Run): string {
    return run.nextFollowUpId;
  }

  /** The ledger as a client reads it from the history. */
  readLedger(ref: RunRef): Ledger {
    const run = this.describe(ref);
    if (!run) throw new Error(`There is no workflow ${ref.workflowId}.`);
    const ledger =
      run.resetAt === undefined ? (run.ledger ?? this.#inherited(run)) : markReset(this.#furthest(run), run.resetAt);
    const { closed } = run;
    return withLiveRemaining(closed?.how ? markTerminated(ledger, clip(closed.how, 500), closed.at) : ledger);
  }

  /** The ledger in the workflow's memory, as its query gives it. It can be ahead of the history. */
  query(run: Run): Ledger | undefined {
    const ledger = this.#workflows.get(run)?.ledger;
    return ledger && withLiveRemaining(ledger);
  }

  update<Answer>(workflowId: string, name: string, data: unknown): Promise<UpdateResult<Answer>> {
    const run = this.describe({ workflowId });
    const workflow = run && !run.closed && this.#workflows.get(run);
    if (!workflow) return Promise.resolve({ missed: 'closed' });
    const update = `update-${++this.#updatesSent}`;
    return new Promise((resolve) => {
      this.#updates.set(update, { run, resolve: resolve as (result: UpdateResult) => void });
      workflow.deliver({ type: 'update', update, name, data: run.write(data, 0) });
    });
  }

  /** A workflow that has closed never hears of it. */
  signal(workflowId: string, name: string, data?: unknown): void {
    const run = this.describe({ workflowId });
    if (run) this.#workflows.get(run)?.deliver({ type: 'signal', name, data: run.write(data, 1) });
  }

  cancel(workflowId: string): void {
    this.signal(workflowId, 'cancel', { reason: 'from Temporal' });
  }

  terminate(workflowId: string, reason?: string): void {
    const run = this.describe({ workflowId });
    if (run) this.#close(run, 'TERMINATED', { how: `the workflow was terminated${reason ? `: ${reason}` : ''}` });
  }

  /** Goes back to one of the workflow's committed tasks: 0 is the first, and 1 the last. False if it has none. */
  reset(workflowId: string, position = 0): boolean {
    const points = (this.#runs.get(workflowId) ?? []).flatMap((base) =>
      (this.#workflows.get(base)?.resetPoints ?? []).map((point) => ({ base, point })),
    );
    const chosen = points[Math.round(position * (points.length - 1))];
    if (!chosen) return false;
    const { base, point } = chosen;
    const replaced = this.describe({ workflowId }) as Run;
    this.#add(base.type, base, base.firstRunId, point);
    this.#close(replaced, 'TERMINATED', { how: 'the workflow was terminated: reset' });
    this.#changed(this.describe({ workflowId }) as Run);
    return true;
  }

  /** Calls `listener` after each write to a run's history. Returns the function that ends this. */
  onChange(listener: (run: Run) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  #newId(): string {
    const word = (): string => (2 ** 32 + Math.floor(this.#server.random() * 2 ** 32)).toString(16).slice(1);
    return `${word()}-${word()}-${word()}`;
  }

  #add(type: string, options: StartOptions, firstRunId?: string, resetTo?: ResetPoint): Run {
    const runId = this.#newId();
    const run = new Run(type, options, runId, firstRunId ?? runId, this.clock.now());
    if (resetTo) run.resetAt = run.startedAt;
    this.#runs.set(run.workflowId, [...(this.#runs.get(run.workflowId) ?? []), run]);
    if (SAGA_WORKFLOWS.includes(type)) this.#workflows.set(run, new Workflow(run, this.#server, resetTo));
    return run;
  }

  #close(run: Run, status: RunStatus, details: { how?: string; next?: string }): void {
    if (run.closed) return;
    run.status = status;
    run.closed = { at: this.clock.now(), ...details };
    this.#workflows.get(run)?.stop();
    for (const [update, open] of this.#updates) if (open.run === run) this.#answer(update, { missed: 'closed' });
    this.#changed(run);
  }

  #answer(update: string, result: UpdateResult): void {
    this.#updates.get(update)?.resolve(result);
    this.#updates.delete(update);
  }

  #changed(run: Run): void {
    for (const listener of this.#listeners) listener(run);
  }

  /** The ledger of a run that has persisted none. One that no worker has begun still names its agent. */
  #inherited({ workflowId, startedAt, from, plan }: Run): Ledger {
    if (from) return this.readLedger(from);
    const given = isStored(plan?.value) ? plan.value.preview : plan?.value;
    const [agent] = [plan?.options, given].flatMap((each) =>
      isObject(each) && typeof each.agent === 'string' ? each.agent : [],
    );
    return { ...emptyLedger(workflowId, startedAt), ...(agent !== undefined && { agent }) };
  }

  /** A reset can go back past later runs, so the truth is the furthest that any run of the workflow got. */
  #furthest({ workflowId, firstRunId }: Run): Ledger {
    const runs = (this.#runs.get(workflowId) ?? []).filter((run) => run.firstRunId === firstRunId);
    const ledgers = runs.flatMap(({ ledger }) => ledger ?? []).sort((a, b) => b.revision - a.revision);
    return ledgers[0] ?? this.#inherited(runs[0] as Run);
  }

  #readSwitch(target: Switchable): Disabled | undefined {
    const run = this.describe({ workflowId: switchId(target) });
    if (!run || run.closed) return undefined;
    const { by = 'an unnamed operator', reason, tool } = (run.memo[MEMO_KEY] ?? {}) as Partial<Disabled>;
    return { ...(target.tool && tool ? { tool } : target), by, reason, since: new Date(run.startedAt).toISOString() };
  }
}
