// Reads one run's history, event by event, into the ledger that it holds.
import type { LoadedDataConverter, Payload } from '@temporalio/common';
import type { temporal } from '@temporalio/proto';
import type { Page } from '../../contract/protocol/journal.js';
import type { Ledger } from '../../contract/ledger/ledger.js';
import type { CheckResult, Loaded, ResumeRequest, RunRef } from '../../contract/protocol/messages.js';
import { ACTIVITIES, WORKFLOWS } from '../../contract/protocol/names.js';
import { ledgerIn, LedgerReader } from '../../workflows/machine/index.js';

type HistoryEvent = temporal.api.history.v1.IHistoryEvent;
type Payloads = { payloads?: Payload[] | null } | null | undefined;

export function millisOf(time: HistoryEvent['eventTime']): number {
  return Number(time?.seconds ?? 0) * 1000 + Math.floor((time?.nanos ?? 0) / 1e6);
}

export async function decode(
  encoded: Payload[],
  { payloadCodecs, payloadConverter }: LoadedDataConverter,
): Promise<unknown[]> {
  let payloads = encoded;
  for (const codec of payloadCodecs.toReversed()) payloads = await codec.decode(payloads);
  return payloads.map((payload) => payloadConverter.fromPayload(payload));
}

/** A failure's message, which may be encrypted. No ledger depends on it, so a failure to decrypt it is ignored. */
export async function messageIn(
  failure: temporal.api.failure.v1.IFailure | null | undefined,
  converter: LoadedDataConverter,
): Promise<string | undefined> {
  const encoded = failure?.encodedAttributes ? [failure.encodedAttributes] : [];
  const [attributes] = (await decode(encoded, converter).catch(() => [])) as [{ message?: string }?];
  return attributes?.message ?? failure?.message ?? undefined;
}

/** The ledger with which a workflow completed, if this is that event and the ledger was small enough to be its result. */
export async function ledgerInResult(event: HistoryEvent, converter: LoadedDataConverter): Promise<Ledger | undefined> {
  const completed = event.workflowExecutionCompletedEventAttributes;
  const [result] = completed ? await decode(completed.result?.payloads ?? [], converter) : [];
  return ledgerIn(result);
}

export class RunLog {
  readonly workflowId: string;
  readonly runId: string;
  /** How many events have been read. */
  length = 0;
  startedAt = 0;
  firstRunId = '';
  /** The input of a run that began with a plan. */
  plan: { value: unknown; options: unknown } | undefined;
  /** Where a resumed run takes its ledger from. */
  from: RunRef | undefined;
  /** Why the workflow's code failed its last task, if it did. A task that timed out is no sign of that. */
  failure: string | undefined;
  /** Each reset that this history has been through. */
  readonly resets: { runIds: string[]; at: number }[] = [];
  /** `how` is set when it was cut off from outside; `next` when it continued as new. */
  closed: { at: number; how?: string; next?: string } | undefined;

  readonly #converter: LoadedDataConverter;
  readonly #reader = new LedgerReader();
  #taskOpen = true;
  /** By the id of the event that scheduled it, each activity whose result the ledger depends on. */
  readonly #open = new Map<string, 'check' | 'load' | 'work'>();

  constructor(run: Required<RunRef>, converter: LoadedDataConverter) {
    this.workflowId = run.workflowId;
    this.runId = run.runId;
    this.#converter = converter;
  }

  /** Absent until the run has persisted a ledger. A reset run's own ledger has forgotten what came later, and never counts. */
  get ledger(): Ledger | undefined {
    return this.resets.length > 0 ? undefined : this.#reader.ledger;
  }

  /** Whether the workflow has handled all that has reached it. */
  get caughtUp(): boolean {
    return this.#reader.hasWritten && !this.#taskOpen && this.resets.length === 0;
  }

  async add(event: HistoryEvent): Promise<void> {
    const at = millisOf(event.eventTime);
    this.length++;
    if (event.workflowExecutionStartedEventAttributes)
      return this.#started(event.workflowExecutionStartedEventAttributes, at);
    if (this.resets.length === 0) await this.#readJournal(event, at);
    await this.#noteProgress(event, at);
  }

  async #readJournal(event: HistoryEvent, at: number): Promise<void> {
    const reader = this.#reader;
    if (event.activityTaskScheduledEventAttributes) {
      const { activityType, input } = event.activityTaskScheduledEventAttributes;
      const name = activityType?.name;
      const kind = name === ACTIVITIES.check ? 'check' : name === ACTIVITIES.load ? 'load' : 'work';
      this.#open.set(String(event.eventId), kind);
      if (kind === 'work') reader.scheduled(String(event.eventId), await this.#decode(input));
    } else if (event.activityTaskCompletedEventAttributes) {
      const { scheduledEventId, result } = event.activityTaskCompletedEventAttributes;
      const id = String(scheduledEventId);
      const kind = this.#open.get(id);
      if (!this.#open.delete(id)) return;
      const [value] = (await this.#decode(result)) as [Loaded | CheckResult];
      if (kind === 'work') reader.completed(id, value, at);
      else if (kind === 'check') reader.checked(value as CheckResult);
      else if ('page' in value) reader.loaded(value.page);
    } else if (event.markerRecordedEventAttributes) {
      const { details } = event.markerRecordedEventAttributes;
      const about = Buffer.from(details?.data?.payloads?.[0]?.data ?? []);
      const name = [ACTIVITIES.record, ACTIVITIES.check].find((each) => about.includes(`"${each}"`));
      const [result] = name ? await this.#decode(details?.result) : [];
      if (!result) return;
      if (name === ACTIVITIES.check) reader.checked(result as CheckResult);
      else reader.persisted(result as Page);
    } else if (event.workflowExecutionUpdateCompletedEventAttributes) {
      reader.replied((await this.#decode(event.workflowExecutionUpdateCompletedEventAttributes.outcome?.success))[0]);
    } else if (event.workflowExecutionCompletedEventAttributes) {
      reader.finished((await this.#decode(event.workflowExecutionCompletedEventAttributes.result))[0]);
    }
  }

  async #started(started: temporal.api.history.v1.IWorkflowExecutionStartedEventAttributes, at: number): Promise<void> {
    this.startedAt = at;
    this.firstRunId = started.firstExecutionRunId ?? '';
    const [input, options] = await this.#decode(started.input);
    const retried = { workflowId: this.workflowId, runId: started.continuedExecutionRunId ?? '' };
    if ((started.attempt ?? 1) > 1) this.from = retried;
    else if (started.workflowType?.name === WORKFLOWS.resume) this.from = (input as ResumeRequest).from;
    else if (started.workflowType?.name === WORKFLOWS.plan) this.plan = { value: input, options };
  }

  async #noteProgress(event: HistoryEvent, at: number): Promise<void> {
    const failedTask = event.workflowTaskFailedEventAttributes;
    const terminated = event.workflowExecutionTerminatedEventAttributes;
    const continued = event.workflowExecutionContinuedAsNewEventAttributes;
    if (event.workflowTaskCompletedEventAttributes) this.#taskOpen = false;
    if (event.workflowTaskScheduledEventAttributes) this.#taskOpen = true;

    if (failedTask ?? event.workflowTaskCompletedEventAttributes)
      this.failure = failedTask?.newRunId ? undefined : await messageIn(failedTask?.failure, this.#converter);
    if (failedTask?.newRunId) this.resets.push({ runIds: [failedTask.baseRunId ?? '', failedTask.newRunId], at });
    if (terminated) {
      const [by, why] = [
        terminated.identity && ` by ${terminated.identity}`,
        terminated.reason && `: ${terminated.reason}`,
      ];
      this.closed = { at, how: `the workflow was terminated${by ?? ''}${why ?? ''}` };
    } else if (event.workflowExecutionTimedOutEventAttributes) {
      this.closed = {
        at,
        how: 'the workflow timed out',
        next: event.workflowExecutionTimedOutEventAttributes.newExecutionRunId ?? undefined,
      };
    } else if (event.workflowExecutionFailedEventAttributes ?? event.workflowExecutionCanceledEventAttributes) {
      this.closed = { at, how: 'the workflow failed' };
    } else if (continued ?? event.workflowExecutionCompletedEventAttributes) {
      this.closed = { at, next: continued?.newExecutionRunId ?? undefined };
    }
  }

  #decode(encoded: Payloads): Promise<unknown[]> {
    return decode(encoded?.payloads ?? [], this.#converter);
  }
}
