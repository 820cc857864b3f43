// Locks in Temporal. A table's log is the history of a workflow that never runs: its input is the table, and each signal
// a change. Temporal puts the signals in one order, and no worker has to be up, so a dead one blocks nothing past its leases.
import { randomUUID } from 'node:crypto';
import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { defaultPayloadConverter, msToTs } from '@temporalio/common';
import type { temporal } from '@temporalio/proto';
import { shortHash } from '../../contract/common/hash.js';
import { RELEASE_SIGNAL, WORKFLOWS } from '../../contract/protocol/names.js';
import { codeSpan } from '../../contract/common/text.js';
import { unlessGone } from '../history/fetch.js';
import { millisOf } from '../history/run-log.js';
import { abortable } from '../temporal/abortable.js';
import { GRPC, grpcCode } from '../temporal/connect.js';
import { EMPTY_VIEW, type LockLog, type LockStore, type LockView, SEGMENT_LENGTH } from './store.js';
import { applyChange, type Change, changeSchema, type Table, tableSchema } from './table.js';

const WORKFLOW = 'takebackLockQueue';
/** No worker polls it. */
const TASK_QUEUE = 'takeback:locks';
const SIGNAL = 'change';
/**
 * Each segment is a run, which the server times out, and must start from the table of the run just before it. A start
 * that arrives this soon after that run was seen to be the latest cannot have missed one, since a run lasts longer.
 */
const APPEND_WITHIN = 15_000;

type Payloads = temporal.api.common.v1.IPayloads;

// These hold only hashes and times. They skip the codec, so that workers with different keys still exclude each other.
const encode = (value: unknown): Payloads => ({ payloads: [defaultPayloadConverter.toPayload(value)] });
const decode = (input?: Payloads | null): unknown =>
  input?.payloads?.[0] && defaultPayloadConverter.fromPayload(input.payloads[0]);

const namedLockId = (resource: string): string => `takeback-lock-${shortHash(resource)}`;

export function temporalLockStore(client: Client, taskQueue: string): LockStore {
  return {
    log: (name) => new HistoryLog(client, `takeback-lock-queue-${shortHash(name)}`),
    async takeNamed(resource, { holder, label, lease }) {
      try {
        const { firstExecutionRunId } = await client.workflow.start(WORKFLOWS.lock, {
          workflowId: namedLockId(resource),
          taskQueue,
          args: [{ holder }],
          workflowExecutionTimeout: lease,
          staticSummary: codeSpan(`Lock on ${label}`),
        });
        return firstExecutionRunId;
      } catch (error) {
        // Temporal Cloud limits how often one id is started, so that also counts as held.
        const isHeld =
          error instanceof WorkflowExecutionAlreadyStartedError || grpcCode(error) === GRPC.resourceExhausted;
        if (isHeld) return undefined;
        throw error;
      }
    },
    releaseNamed: (resource, holder, runId) =>
      client.workflow.getHandle(namedLockId(resource), runId).signal(RELEASE_SIGNAL, holder),
  };
}

class HistoryLog implements LockLog {
  #appendedAt = 0;

  constructor(
    private readonly client: Client,
    private readonly workflowId: string,
  ) {}

  async append(change: Change): Promise<'first' | 'added'> {
    const { client, workflowId } = this;
    const { namespace, identity } = client.options;
    const service = client.workflowService;
    const signal = { namespace, identity, signalName: SIGNAL, requestId: randomUUID() };
    let mayBeOpen = Date.now() - this.#appendedAt < SEGMENT_LENGTH;
    this.#appendedAt = Date.now();

    return client.withDeadline(Date.now() + APPEND_WITHIN, async () => {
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
          workflowExecutionTimeout: msToTs(SEGMENT_LENGTH),
          input: encode(table),
          signalInput: encode(change),
        });
        return started && table.length === 0 ? 'first' : 'added';
      }
    });
  }

  read(from: LockView, signal: AbortSignal): Promise<LockView> {
    return abortable(this.client, signal, () => this.#readPage(from));
  }

  async #lastTableOf(runId: string): Promise<Table> {
    let view = await this.#readPage(EMPTY_VIEW, runId);
    while (view.cursor) view = await this.#readPage(view, runId);
    return view.table;
  }

  /** Reads on from the view, or from the start if its run has ended. With no `runId`, it follows the latest run. */
  async #readPage({ table, now, cursor }: LockView, runId?: string): Promise<LockView> {
    const page = await this.client.workflowService.getWorkflowExecutionHistory({
      namespace: this.client.options.namespace,
      execution: { workflowId: this.workflowId, runId },
      nextPageToken: cursor as Uint8Array | undefined,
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
    return { table, now, cursor: page.nextPageToken?.length ? page.nextPageToken : undefined };
  }
}
