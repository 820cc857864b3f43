// One lock table, kept in the history of a workflow that never runs: its input is the table, and each signal a change.
// Temporal puts the signals in one order, and no worker has to be up, so a dead one blocks nothing past its leases.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { defaultPayloadConverter, msToTs } from '@temporalio/common';
import type { temporal } from '@temporalio/proto';
import { withOwnSignal } from '../../platform/temporal/abortable.js';
import { unlessGone } from '../../platform/history/fetch.js';
import { millisOf } from '../../platform/history/run-log.js';
import {
  applyChange,
  blockersOf,
  type Change,
  changeSchema,
  endOf,
  type Entry,
  isSame,
  type Table,
  tableSchema,
} from '../../platform/locks/table.js';

const WORKFLOW = 'takebackLockQueue';
/** No worker polls it. */
const TASK_QUEUE = 'takeback:locks';
const SIGNAL = 'change';

/** The server ends each run after this long, which keeps its history short. The next change starts the next run. */
export const RUN_LENGTH = 20_000;
/**
 * A run must start from the table of the run just before it. A start that arrives this soon after that run was seen to
 * be the latest cannot have missed one, since a run lasts longer.
 */
const POST_WITHIN = 15_000;
const SHORTEST_WAIT = 250;

type Payloads = temporal.api.common.v1.IPayloads;

/** A run's history, as far as it has been read. With no `nextPageToken`, the run has ended. */
interface View {
  table: Table;
  /** The server's time at the latest change. */
  now: number;
  nextPageToken?: Uint8Array;
}

const EMPTY: View = { table: [], now: 0 };

// These hold only hashes and times. They skip the codec, so that workers with different keys still exclude each other.
const encode = (value: unknown): Payloads => ({ payloads: [defaultPayloadConverter.toPayload(value)] });
const decode = (input?: Payloads | null): unknown =>
  input?.payloads?.[0] && defaultPayloadConverter.fromPayload(input.payloads[0]);

export class LockQueue {
  #view = EMPTY;
  #readAt = 0;
  #postedAt = 0;
  /** One long poll serves all of this worker's waiters. */
  #polling?: Promise<void>;
  #waiters = 0;
  #stop = new AbortController();

  constructor(
    private readonly client: Client,
    private readonly workflowId: string,
  ) {}

  get isIdle(): boolean {
    return this.#waiters === 0 && Date.now() - this.#postedAt > RUN_LENGTH;
  }

  /** Asks, and waits. Gives nothing once the entry holds its paths, or else those that others had at `giveUpAt`. */
  async take(entry: Entry): Promise<string[] | undefined> {
    if (this.#waiters === 0 && Date.now() - this.#readAt > RUN_LENGTH) this.#view = EMPTY;
    this.#waiters++;
    try {
      return (await this.post({ kind: 'ask', entry })) === 'first' ? undefined : await this.#wait(entry);
    } finally {
      if (--this.#waiters === 0) {
        this.#stop.abort();
        [this.#stop, this.#polling] = [new AbortController(), undefined];
      }
    }
  }

  /** Adds a change to the history. `first` says that the table was empty before it. */
  async post(change: Change): Promise<'first' | 'added'> {
    const { client, workflowId } = this;
    const { namespace, identity } = client.options;
    const service = client.workflowService;
    const signal = { namespace, identity, signalName: SIGNAL, requestId: randomUUID() };
    let mayBeOpen = Date.now() - this.#postedAt < RUN_LENGTH;
    this.#postedAt = Date.now();

    return client.withDeadline(Date.now() + POST_WITHIN, async () => {
      for (; ; mayBeOpen = true) {
        const request = { ...signal, workflowExecution: { workflowId }, input: encode(change) };
        if (mayBeOpen && (await unlessGone(service.signalWorkflowExecution(request)))) return 'added';
        const latest = await unlessGone(service.describeWorkflowExecution({ namespace, execution: { workflowId } }));
        const info = latest?.workflowExecutionInfo;
        if (info && !info.closeTime) continue;

        const table = info ? await this.#lastTableOf(info.execution?.runId ?? '') : [];
        // If another worker has started the next run meanwhile, this only signals it.
        const { started } = await service.signalWithStartWorkflowExecution({
          ...signal,
          workflowId,
          workflowType: { name: WORKFLOW },
          taskQueue: { name: TASK_QUEUE },
          workflowExecutionTimeout: msToTs(RUN_LENGTH),
          input: encode(table),
          signalInput: encode(change),
        });
        return started && table.length === 0 ? 'first' : 'added';
      }
    });
  }

  async #wait(entry: Entry): Promise<string[] | undefined> {
    for (let needsTick = false; ;) {
      const { table, now } = this.#view;
      const own = table.find((each) => isSame(entry, each));
      if (own?.holds) return undefined;
      if (now >= entry.giveUpAt) return own ? blockersOf(table, own).flatMap(({ paths }) => paths) : [];
      if (needsTick) await this.post({ kind: 'tick' });
      // Another waiter's poll may have brought news during that request.
      if (this.#view.table !== table) {
        needsTick = false;
        continue;
      }
      const nextEnd = Math.min(entry.giveUpAt, ...table.map(endOf));
      const hasNews = await this.#pollFor(Math.min(Math.max(nextEnd - now, SHORTEST_WAIT), RUN_LENGTH));
      needsTick = !hasNews || !this.#view.nextPageToken;
    }
  }

  async #pollFor(time: number): Promise<boolean> {
    const { signal } = this.#stop;
    this.#polling ??= withOwnSignal(signal, async (own) => {
      try {
        const from = this.#view;
        const view = await this.client.withAbortSignal(own.signal, () => this.#readPage(from));
        if (!signal.aborted) [this.#view, this.#readAt] = [view, Date.now()];
      } finally {
        if (!signal.aborted) this.#polling = undefined;
      }
    });
    const timer = new AbortController();
    const polled = this.#polling.then(() => true);
    return Promise.race([polled, sleep(time, false, { signal: timer.signal })]).finally(() => timer.abort());
  }

  async #lastTableOf(runId: string): Promise<Table> {
    let view = await this.#readPage(EMPTY, runId);
    while (view.nextPageToken) view = await this.#readPage(view, runId);
    return view.table;
  }

  /** Reads on from `view`, or from the start if its run has ended. With no `runId`, it follows the latest run. */
  async #readPage({ table, now, nextPageToken }: View, runId?: string): Promise<View> {
    const page = await this.client.workflowService.getWorkflowExecutionHistory({
      namespace: this.client.options.namespace,
      execution: { workflowId: this.workflowId, runId },
      nextPageToken,
      waitNewEvent: runId === undefined,
    });
    for (const event of page.history?.events ?? []) {
      const { workflowExecutionStartedEventAttributes: start, workflowExecutionSignaledEventAttributes: sent } = event;
      if (start) table = tableSchema.parse(decode(start.input));
      const change = sent?.signalName === SIGNAL ? changeSchema.safeParse(decode(sent.input)).data : undefined;
      if (!change) continue;
      now = Math.max(now, millisOf(event.eventTime));
      table = applyChange(table, change, millisOf(event.eventTime));
    }
    return { table, now, nextPageToken: page.nextPageToken?.length ? page.nextPageToken : undefined };
  }
}
