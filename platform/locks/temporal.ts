// Locks in Temporal. A table's log is the history of a workflow that never runs: its input is the table, and each signal
// has changes. Temporal puts the signals in one order, and no worker has to be up, so a dead one blocks nothing past its leases.
import { randomUUID } from 'node:crypto';
import type { Client } from '@temporalio/client';
import { defaultPayloadConverter, msToTs } from '@temporalio/common';
import type { temporal } from '@temporalio/proto';
import { shortHash } from '../../contract/common/hash.js';
import { unlessGone } from '../history/fetch.js';
import { millisOf } from '../history/run-log.js';
import { abortable } from '../temporal/abortable.js';
import { GRPC, grpcCode } from '../temporal/connect.js';
import { EMPTY_VIEW, type LockLog, type LockStore, type LockView, SEGMENT_LENGTH } from './store.js';
import { applyChange, type Change, changeSchema, type Table, tableSchema } from './table.js';
import { noteUnsent } from './unsent.js';

const WORKFLOW = 'takebackLockQueue';
/** No worker polls it. */
const TASK_QUEUE = 'takeback:locks';
const SIGNAL = 'change';
/**
 * Each segment is a run, which the server times out, and must start from the table of the run just before it. A start
 * that arrives this soon after that run was seen to be the latest cannot have missed one, since a run lasts longer.
 */
const APPEND_WITHIN = 15_000;

/** Keeps a signal far below Temporal's limit on its size. A larger change goes alone. */
const BATCH_BYTES = 100_000;
/** Temporal's `WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE`. */
const ONLY_FIRST_RUN = 3;

const RUN_ENDS = ['TimedOut', 'Terminated', 'Completed', 'Failed', 'Canceled'] as const;

type Payload = temporal.api.common.v1.IPayload;
type Appended = Awaited<ReturnType<LockLog['append']>>;

// These hold only hashes and times. They skip the codec, so that workers with different keys still exclude each other.
const encode = (value: unknown): Payload => defaultPayloadConverter.toPayload(value);
const decode = (payload?: Payload): unknown => payload && defaultPayloadConverter.fromPayload(payload);

export function temporalLockStore(client: Client): LockStore {
  return { log: (name) => new HistoryLog(client, `takeback-lock-queue-${shortHash(name)}`) };
}

class HistoryLog implements LockLog {
  #sentAt = 0;
  /** Settles once the latest batch has been answered. */
  #sent: Promise<unknown> = Promise.resolve();
  /** The changes that wait for the signal before them. */
  #batch?: { payloads: Payload[]; bytes: number; appended: Promise<Appended> };

  constructor(
    private readonly client: Client,
    private readonly workflowId: string,
  ) {}

  /** One signal is on its way at a time, and the changes that come meanwhile share the next. So they keep their order. */
  append(change: Change): Promise<Appended> {
    const payload = encode(change);
    const bytes = payload.data?.length ?? 0;
    if (this.#batch && this.#batch.bytes + bytes <= BATCH_BYTES) {
      this.#batch.payloads.push(payload);
      this.#batch.bytes += bytes;
      return this.#batch.appended.then(() => 'added');
    }
    const payloads = [payload];
    const appended = this.#sent.then(() => {
      if (this.#batch?.payloads === payloads) this.#batch = undefined;
      return this.client.withDeadline(Date.now() + APPEND_WITHIN, () => this.#send(payloads));
    });
    this.#batch = { payloads, bytes, appended };
    this.#sent = noteUnsent(this.client, appended);
    return appended;
  }

  /** One request, unless the table's last run has ended. */
  async #send(payloads: Payload[]): Promise<Appended> {
    const { client, workflowId } = this;
    const { namespace, identity } = client.options;
    const request = { namespace, identity, signalName: SIGNAL, requestId: randomUUID() };
    const mayBeOpen = Date.now() - this.#sentAt < SEGMENT_LENGTH;
    this.#sentAt = Date.now();
    // A plain signal costs the server less.
    const plain = { ...request, workflowExecution: { workflowId }, input: { payloads } };
    if (mayBeOpen && (await unlessGone(client.workflowService.signalWorkflowExecution(plain)))) return 'added';

    // If a run is open, this only signals it.
    const signal = async (table: Table, workflowIdReusePolicy?: number): Promise<Appended> => {
      const { started } = await client.workflowService.signalWithStartWorkflowExecution({
        ...request,
        workflowId,
        workflowIdReusePolicy,
        workflowType: { name: WORKFLOW },
        taskQueue: { name: TASK_QUEUE },
        workflowExecutionTimeout: msToTs(SEGMENT_LENGTH),
        input: { payloads: [encode(table)] },
        signalInput: { payloads },
      });
      return started && table.length === 0 ? 'first' : 'added';
    };
    for (let table = mayBeOpen ? await unlessGone(this.#lastTable()) : undefined; ;) {
      if (table) return signal(table);
      try {
        return await signal([], ONLY_FIRST_RUN);
      } catch (error) {
        if (grpcCode(error) !== GRPC.alreadyExists) throw error;
      }
      table = await unlessGone(this.#lastTable());
    }
  }

  read(from: LockView, signal: AbortSignal): Promise<LockView> {
    return abortable(this.client, signal, () => this.#readPage(from, true));
  }

  /** The table that the latest run ended with, or nothing if that run is open. */
  async #lastTable(): Promise<Table | undefined> {
    let view = await this.#readPage(EMPTY_VIEW, false);
    // Temporal can send an empty page after the one that has the run's end.
    while (view.cursor && !view.hasEnded) view = await this.#readPage(view, false);
    return view.hasEnded ? view.table : undefined;
  }

  /** Reads on from the view, or from the start of the latest run if the view's run has ended. */
  async #readPage({ table, now, cursor }: LockView, waitNewEvent: boolean): Promise<LockView & { hasEnded: boolean }> {
    const page = await this.client.workflowService.getWorkflowExecutionHistory({
      namespace: this.client.options.namespace,
      execution: { workflowId: this.workflowId },
      nextPageToken: cursor as Uint8Array | undefined,
      waitNewEvent,
    });
    const events = page.history?.events ?? [];
    for (const event of events) {
      const { workflowExecutionStartedEventAttributes: start, workflowExecutionSignaledEventAttributes: sent } = event;
      if (start) table = tableSchema.parse(decode(start.input?.payloads?.[0]));
      for (const payload of (sent?.signalName === SIGNAL && sent.input?.payloads) || []) {
        const change = changeSchema.safeParse(decode(payload)).data;
        if (!change) continue;
        now = Math.max(now, millisOf(event.eventTime));
        table = applyChange(table, change, millisOf(event.eventTime));
      }
    }
    const hasEnded = events.some((event) => RUN_ENDS.some((end) => event[`workflowExecution${end}EventAttributes`]));
    return { table, now, hasEnded, cursor: page.nextPageToken?.length ? page.nextPageToken : undefined };
  }
}
