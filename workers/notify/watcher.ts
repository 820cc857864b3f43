// Polls the sagas from outside, which adds nothing to their histories, and starts a workflow for each notice that is due.
import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { grpcCode, grpcReason } from '../../platform/temporal/connect.js';
import { parseDuration } from '../../contract/common/duration.js';
import type { RunRef } from '../../contract/protocol/messages.js';
import { noticeQueue, START_OPTIONS, WORKFLOWS } from '../../contract/protocol/names.js';
import type { NoticeRequest } from '../../contract/protocol/notice.js';
import { unlessGone } from '../../platform/history/fetch.js';
import { readLedger } from '../../platform/history/ledger.js';
import { runsOf } from '../../platform/history/rows.js';
import { Survey } from '../../platform/history/survey.js';
import { requestWithin } from '../timeouts.js';
import type { NotifierHost } from './deliver.js';
import { eventsOfLedger, eventsOfSummary, type SagaEvent, warningOf } from './events.js';
import { Routes } from './routes.js';

const REQUEST_TIMEOUT = 30_000;
/** It sleeps this many times as long as the listing took, up to a minute, so that a long list is read less often. */
const PAUSE_FACTOR = 20;
const LONGEST_PAUSE = 60_000;

class Watcher {
  readonly #survey: Survey;
  readonly #routes: Routes;
  readonly #warning: number;
  /** The notices that have a workflow, and were still due at the last poll. */
  #started = new Set<string>();
  /** The events of each ledger that was read, under a key that changes when the ledger may have. */
  #read = new Map<string, SagaEvent[]>();
  listingTime = 0;

  constructor(
    readonly host: NotifierHost,
    readonly stop: AbortSignal,
  ) {
    this.#survey = new Survey(host.client, host.taskQueue);
    this.#routes = new Routes(host.notify);
    this.#warning = warningOf(host.notify);
  }

  #request<T>(task: () => Promise<T>): Promise<T> {
    return requestWithin(this.host.client, REQUEST_TIMEOUT, this.stop, task);
  }

  async poll(): Promise<void> {
    const began = performance.now();
    const held = await this.#request(() => this.#survey.held());
    this.listingTime = performance.now() - began;
    const events = held.flatMap(({ saga }) => eventsOfSummary(saga, this.#warning));
    // These need no history, so nothing that is slow or unreadable below delays them.
    await this.#startDue(events);

    const runs = new Map<string, RunRef>();
    for (const { run, saga } of held) {
      const isNear = Date.parse(saga.undoWindow?.closesAt ?? '') - this.#warning <= Date.now();
      if (isNear) runs.set(JSON.stringify([run.runId, saga]), run);
    }
    for (const run of await this.#request(() => this.#survey.abandoned())) runs.set(run.runId, run);
    for (const [key, run] of runs) if (!this.#read.has(key)) await this.#readLedger(key, run);
    this.#read = new Map([...this.#read].filter(([key]) => runs.has(key)));
    const more = [...this.#read.values()].flat();
    await this.#startDue(more);
    this.#started = new Set([...events, ...more].map(({ id }) => id).filter((id) => this.#started.has(id)));
  }

  async #readLedger(key: string, run: RunRef): Promise<void> {
    try {
      const ledger = await this.#request(() => unlessGone(readLedger(this.host.client, run)));
      this.#read.set(key, ledger ? eventsOfLedger(ledger, this.#warning) : []);
    } catch (error) {
      if (this.stop.aborted || typeof grpcCode(error) === 'number') throw error;
      this.host.logger.warn({ saga: run.workflowId, reason: grpcReason(error) }, 'A ledger could not be read');
    }
  }

  async #startDue(events: SagaEvent[]): Promise<void> {
    const now = Date.now();
    const due = events
      .filter(({ id, dueAt, endsAt }) => dueAt <= now && now < endsAt && !this.#started.has(id))
      .map((event): NoticeRequest => {
        const { id, saga, subject } = event;
        return { id, type: subject.type, saga, channels: [...this.#routes.channelsFor(event).keys()] };
      })
      .filter(({ channels }) => channels.length > 0);
    // After a restart nearly all have been started, and a query is far cheaper than a start that is refused.
    const ids = due.map(({ id }) => id);
    for (const { workflowId } of await this.#request(() => runsOf(this.host.client, ids)))
      this.#started.add(workflowId);
    for (const request of due) if (!this.#started.has(request.id)) await this.#start(request);
  }

  async #start(request: NoticeRequest): Promise<void> {
    const { client, taskQueue } = this.host;
    await this.#request(() =>
      client.workflow.start(WORKFLOWS.notify, {
        ...START_OPTIONS,
        workflowId: request.id,
        taskQueue: noticeQueue(taskQueue),
        workflowExecutionTimeout: '30 days',
        args: [request],
      }),
    ).catch((error: unknown) => {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    });
    this.#started.add(request.id);
  }
}

/** Resolves once `stop` is aborted and the current poll has ended. It never rejects. */
export async function watchSagas(host: NotifierHost, stop: AbortSignal): Promise<void> {
  const watcher = new Watcher(host, stop);
  const every = parseDuration(host.notify.every) ?? 5000;
  let failing = false;
  while (!stop.aborted) {
    try {
      await watcher.poll();
      if (failing) host.logger.info('The sagas can be watched again');
      failing = false;
    } catch (error) {
      if (!stop.aborted && !failing)
        host.logger.warn({ reason: grpcReason(error) }, 'The sagas cannot be watched, so notices will be late');
      failing = true;
    }
    const pause = Math.max(every, Math.min(watcher.listingTime * PAUSE_FACTOR, LONGEST_PAUSE));
    await sleep(pause, undefined, { signal: stop, ref: false }).catch(() => undefined);
  }
}
