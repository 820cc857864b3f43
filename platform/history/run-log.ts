// Reads one run's history, event by event, into the ledger that it holds.
import type { LoadedDataConverter, Payload } from '@temporalio/common';
import type { temporal } from '@temporalio/proto';
import { applyChanges, type Change, type Page } from '../../contract/journal.js';
import { isObject } from '../../contract/json.js';
import type { Ledger } from '../../contract/ledger.js';
import type { Loaded, Outcome, ResumeRequest, RunRef, Work } from '../../contract/messages.js';
import { ACTIVITIES, WORKFLOWS } from '../../contract/names.js';
import type { Declinable } from '../../contract/routing.js';
import { record } from '../../workflows/machine/index.js';

type HistoryEvent = temporal.api.history.v1.IHistoryEvent;
type Payloads = { payloads?: Payload[] | null } | null | undefined;

export function millisOf(time: HistoryEvent['eventTime']): number {
  return Number(time?.seconds ?? 0) * 1000 + Math.floor((time?.nanos ?? 0) / 1e6);
}

async function decode(
  encoded: Payload[],
  { payloadCodecs, payloadConverter }: LoadedDataConverter,
): Promise<unknown[]> {
  let payloads = encoded;
  for (const codec of payloadCodecs.toReversed()) payloads = await codec.decode(payloads);
  return payloads.map((payload) => payloadConverter.fromPayload(payload));
}

/** A failure's message, which may be encrypted. No ledger depends on it, so one that cannot be read stops nothing. */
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
  return isObject(result) && 'steps' in result ? applyChanges(undefined, [['', result]]) : undefined;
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
  #stored: Ledger | undefined;
  #partial: Change[] = [];
  #hasWritten = false;
  #taskOpen = true;
  readonly #scheduled = new Map<string, Work | 'load'>();
  /** For each step, an answer that history has and the journal may not have yet. */
  readonly #answers = new Map<string, { work: Work; outcome: Outcome; at: number }>();

  constructor(run: Required<RunRef>, converter: LoadedDataConverter) {
    this.workflowId = run.workflowId;
    this.runId = run.runId;
    this.#converter = converter;
  }

  /** Absent until the run has stored a ledger. What a reset run holds is a forgetful copy, and never counts. */
  get ledger(): Ledger | undefined {
    let ledger = this.resets.length > 0 ? undefined : this.#stored;
    for (const { work, outcome, at } of this.#answers.values()) {
      if (ledger?.steps.find(({ id }) => id === work.step)?.engine.busy === work.kind)
        ledger = record(ledger, work, outcome, at);
      else this.#answers.delete(work.step);
    }
    return ledger;
  }

  /** Whether the workflow has handled all that has reached it. */
  get caughtUp(): boolean {
    return this.#hasWritten && !this.#taskOpen && this.resets.length === 0;
  }

  async add(event: HistoryEvent): Promise<void> {
    const at = millisOf(event.eventTime);
    this.length++;
    if (event.workflowExecutionStartedEventAttributes)
      return this.#started(event.workflowExecutionStartedEventAttributes, at);
    if (event.activityTaskScheduledEventAttributes) {
      const { activityType, input } = event.activityTaskScheduledEventAttributes;
      if (activityType?.name === ACTIVITIES.load) return void this.#scheduled.set(String(event.eventId), 'load');
      if (activityType?.name === ACTIVITIES.check) return;
      const [work, page] = (await this.#decode(input)) as [Work, Page?];
      this.#answers.delete(work.step);
      if (work.kind !== 'prepare') this.#scheduled.set(String(event.eventId), work);
      if (page) this.#write(page);
    } else if (event.activityTaskCompletedEventAttributes) {
      const { scheduledEventId, result } = event.activityTaskCompletedEventAttributes;
      const work = this.#scheduled.get(String(scheduledEventId));
      this.#scheduled.delete(String(scheduledEventId));
      if (!work) return;
      const [value] = (await this.#decode(result)) as [Declinable<Loaded | Outcome>];
      // The workflow offers declined work again, within the same attempt.
      if (value.declined) return;
      if (work !== 'load') this.#answers.set(work.step, { work, outcome: value as Outcome, at });
      else if ('page' in value) this.#apply(value.page);
    } else if (event.markerRecordedEventAttributes) {
      const { details } = event.markerRecordedEventAttributes;
      const about = details?.data?.payloads?.[0]?.data;
      if (!about || !Buffer.from(about).includes(`"${ACTIVITIES.record}"`)) return;
      const [page] = (await this.#decode(details.result)) as [Page?];
      if (page) this.#write(page);
    } else {
      const result = await ledgerInResult(event, this.#converter);
      if (result) this.#write({ changes: [['', result]] });
      await this.#noteProgress(event, at);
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

  #write(page: Page): void {
    this.#hasWritten = true;
    this.#apply(page);
  }

  #apply({ changes, more }: Page): void {
    this.#partial = this.#partial.concat(changes);
    if (more || this.resets.length > 0) return;
    this.#stored = applyChanges(this.#stored, this.#partial);
    this.#partial = [];
  }

  #decode(encoded: Payloads): Promise<unknown[]> {
    return decode(encoded?.payloads ?? [], this.#converter);
  }
}
