// Hands activities to workers, and times them out as the Temporal server does.
import type { Task } from '../../activities/ports.js';
import { messageOf } from '../../contract/errors.js';
import { SENDING } from '../../contract/protocol/names.js';
import type { ActivityCall, Failure } from '../../workflows/machine/index.js';
import type { Timer, VirtualClock } from './clock.js';
import type { RuntimeOptions, Trip } from './options.js';
import type { Run } from './run.js';
import type { MemoryWorker } from './worker.js';

export type Ending = { result: unknown } | { failure: Failure; final?: boolean };

/** A worker that has stood still for this long reports its answers as late ones too. */
const SUSPECT_PAUSE = 2500;

export class TaskQueues {
  #workers: MemoryWorker[] = [];
  #waiting: { queue: string; take: (worker: MemoryWorker) => void }[] = [];

  constructor(
    private readonly clock: VirtualClock,
    private readonly options: RuntimeOptions & { random: () => number },
  ) {}

  add(worker: MemoryWorker): void {
    this.#workers.push(worker);
    worker.onStop.add((time) => {
      if (time === Infinity) this.#workers = this.#workers.filter((other) => other !== worker);
      else worker.whenRunning(() => this.#handOut());
    });
    this.#handOut();
  }

  /** Calls `next` when the trip is over, and never before this call has returned. */
  after(trip: Trip, next: () => void): void {
    this.clock.setTimeout(next, this.options.latency?.(trip) ?? 0);
  }

  /** Calls `take` with a running worker of the queue, as soon as there is one. */
  withWorker(queue: string, take: (worker: MemoryWorker) => void): void {
    const able = this.#workers.filter((worker) => worker.isRunning && worker.queues.includes(queue));
    const worker = able[Math.floor(this.options.random() * able.length)];
    if (worker) take(worker);
    else this.#waiting.push({ queue, take });
  }

  #handOut(): void {
    for (const { queue, take } of this.#waiting.splice(0)) this.withWorker(queue, take);
  }

  /** Runs an activity, with its retries. A local one runs on `local`. `end` is called at most once. */
  schedule(run: Run, call: ActivityCall, end: (ending: Ending) => void, local?: MemoryWorker): void {
    const scheduledAt = this.clock.now();
    const attempt = (number: number): void =>
      this.#attempt(run, call, this.clock.now() - scheduledAt, local, (ending) => {
        if ('result' in ending || ending.final || ending.failure.timeout === 'queue') return end(ending);
        if (number >= call.maximumAttempts || run.closed) return end(ending);
        this.clock.setTimeout(() => attempt(number + 1), Math.min(200 * 2 ** (number - 1), 30_000));
      });
    attempt(1);
  }

  #attempt(
    run: Run,
    { name, args, startToCloseTimeout, remote }: ActivityCall,
    retryingFor: number,
    local: MemoryWorker | undefined,
    report: (ending: Ending) => void,
  ): void {
    const { clock, options } = this;
    let [isOpen, missedHeartbeats] = [true, false];
    let lastHeartbeat: unknown;
    let deadline: Timer | undefined;
    const end = (ending: Ending): void => {
      clock.clearTimeout(deadline);
      if (isOpen) report(ending);
      isOpen = false;
    };
    const timeOut = (timeout: Failure['timeout']) => (): void =>
      end({ failure: { message: 'Activity task timed out', timeout, lastHeartbeat } });

    const start = (worker: MemoryWorker): void => {
      if (!isOpen || run.closed) return clock.clearTimeout(deadline);
      clock.clearTimeout(deadline);
      deadline = clock.setTimeout(timeOut('worker'), startToCloseTimeout);
      const onStop = (time: number): void => {
        missedHeartbeats ||= time > SUSPECT_PAUSE;
        if (remote && time >= remote.heartbeatTimeout) clock.setTimeout(timeOut('worker'), remote.heartbeatTimeout);
      };
      const task: Task = {
        activityType: name,
        workflowId: run.workflowId,
        runId: run.runId,
        taskQueue: remote?.taskQueue ?? run.taskQueue,
        isLocal: !remote,
        retryingFor,
        markSending: () =>
          worker.request('mark sending', () => {
            if (!isOpen || run.closed) return Promise.reject(new Error('activity not found'));
            lastHeartbeat = SENDING;
            return Promise.resolve();
          }),
        missedHeartbeats: () => missedHeartbeats,
      };
      const answer = (ending: Ending): void => {
        if (worker.isRunning) options.afterStep?.(worker, 'activity end');
        worker.whenRunning(() => {
          worker.onStop.delete(onStop);
          if (remote) this.after('activity-result', () => end(ending));
          else end(ending);
        });
      };
      const activity = worker.activities[name] ?? worker.activities.default;
      const perform = async (input: unknown): Promise<unknown> => activity?.(input as never, task);
      worker.onStop.add(onStop);
      options.afterStep?.(worker, 'activity start');
      worker.whenRunning(
        () =>
          void (options.intercept?.(args[0], task, perform) ?? perform(args[0])).then(
            (result) => answer({ result }),
            (error: { nonRetryable?: boolean } | undefined) =>
              answer({ failure: { message: messageOf(error) }, final: error?.nonRetryable }),
          ),
      );
    };

    // It starts only after the transition has returned, since its worker may crash at once.
    if (!remote) return void clock.setTimeout(() => local?.whenRunning(() => start(local)), 0);
    deadline = clock.setTimeout(timeOut('queue'), remote.scheduleToStartTimeout);
    this.after('activity-task', () => this.withWorker(remote.taskQueue, start));
  }
}
