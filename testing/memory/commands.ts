// Carries out the actions of a workflow task that has been committed, as the Temporal server does with its commands.
import type { ResumeRequest } from '../../contract/protocol/messages.js';
import { MEMO_KEY } from '../../contract/protocol/names.js';
import type { Declinable } from '../../contract/protocol/routing.js';
import type { ActivityCall, Refusal, SagaAction, SagaEvent } from '../../workflows/machine/index.js';
import type { Timer, VirtualClock } from './clock.js';
import { OPENING } from './opening.js';
import type { RuntimeOptions } from './options.js';
import type { Run } from './run.js';
import type { Ending, TaskQueues } from './task-queues.js';

/** What a workflow needs of the server. */
export interface Server {
  clock: VirtualClock;
  queues: TaskQueues;
  random: () => number;
  options: RuntimeOptions;
  changed(run: Run): void;
  answer(update: string, answer: { value: unknown } | Refusal): void;
  close(run: Run, status: 'COMPLETED' | 'FAILED', how?: string): void;
  continueAsNew(run: Run, request: ResumeRequest): void;
}

/** Declined work is offered again at once this often, and then once a second. */
const QUICK_OFFERS = 20;

/** Writes the end of an activity to the history, as this many events. */
export function eventOf(run: Run, id: number, ending: Ending, events: number): SagaEvent {
  if ('failure' in ending) return { type: 'failed', id, failure: run.write(ending.failure, events) };
  return { type: 'completed', id, result: run.write(ending.result, events) };
}

export class Commands {
  /** The regular activities that have not ended. */
  readonly activities = new Map<number, ActivityCall>();
  readonly #timers = new Map<number, Timer>();

  constructor(
    private readonly run: Run,
    private readonly server: Server,
    private readonly deliver: (event: SagaEvent) => void,
  ) {}

  cancelTimers(): void {
    for (const timer of this.#timers.values()) this.server.clock.clearTimeout(timer);
  }

  perform(action: SagaAction): void {
    const { run, server } = this;
    switch (action.type) {
      case 'start':
        return this.schedule(action.id, action.activity);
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

  schedule(id: number, call: ActivityCall, offers = 0): void {
    const { run, server } = this;
    const args = run.write(call.args, 1);
    const isWork = id !== OPENING && run.resetAt === undefined;
    if (isWork && offers === 0) {
      run.history.scheduled(id, args);
      server.options.onScheduled?.(run, args[0]);
    }
    this.activities.set(id, call);
    server.queues.schedule(run, { ...call, args }, (ending) => {
      if (run.closed) return;
      const event = eventOf(run, id, ending, 2);
      const result = 'result' in event ? (event.result as Declinable<object>) : undefined;
      if (result?.declined && server.clock.now() < (call.remote?.offerUntil ?? 0))
        return void server.clock.setTimeout(
          () => this.schedule(id, call, offers + 1),
          offers < QUICK_OFFERS ? 0 : 1000,
        );
      this.activities.delete(id);
      if (isWork && result) run.history.completed(id, result, server.clock.now());
      this.deliver(event);
      server.changed(run);
    });
  }
}
