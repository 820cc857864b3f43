// Follows the activity of a write whose hook may have thrown `CompleteAsyncError`.
//
// That activity stays open, and ends with a value from outside, which is no Outcome. So the machine gets a deferred
// Outcome when the worker signals, and the value goes to a worker later, as any other completion does.
import { ApplicationFailure, condition, patched, scheduleActivity, workflowInfo } from '@temporalio/workflow';
import { isObject, jsonBytes } from '../../contract/common/json.js';
import { clip } from '../../contract/common/text.js';
import { messageOf } from '../../contract/errors.js';
import type { Outcome, Work } from '../../contract/protocol/messages.js';
import { ACTIVITIES } from '../../contract/protocol/names.js';
import {
  type Ending,
  isWorkersOutcome,
  LEFT_OPEN,
  type LeftOpen,
  OPEN_WITHIN,
  type RelayRequest,
} from '../../contract/protocol/open-activity.js';
import { UNKEYED, WHY_UNKEYED } from '../../contract/protocol/sender.js';
import { dueText } from '../../contract/wording/waits.js';
import { HEARTBEAT_TIMEOUT } from '../machine/index.js';
import { needsKey, noteTaken, refuseSender } from './senders.js';

/** An answer can overtake the worker's signal. It waits this long for that, past the end of the hook. */
const SIGNAL_WAIT = 3000;
/** The relay's input holds the result, and Temporal takes at most 2 MiB. */
const RESULT_BYTES = 1_900_000;
/** An open activity ends with its run. Up to this size, which is inside Temporal's limits, the run does not continue as new. */
const HISTORY = { events: 8000, bytes: 24 * 1024 * 1024 };
/** The SDK's words for failures of the worker itself. */
const FROM_WORKER = /^(Failed to parse activity args|Worker is shutting down)/;

const writes = new Set<OpenWrite>();

export function hasOpenActivity(): boolean {
  const { historyLength, historySize } = workflowInfo();
  return historyLength < HISTORY.events && historySize < HISTORY.bytes && [...writes].some(({ isOpen }) => isOpen);
}

export function onLeftOpen(data: unknown, extra: unknown[]): void {
  const counts = !refuseSender(extra);
  noteTaken(extra);
  if (counts) for (const write of writes) write.take(data);
}

function endingOfResult(result: unknown): Ending {
  if (result === UNKEYED) return { failure: { message: `its completion does not count: ${WHY_UNKEYED}` } };
  if (jsonBytes(result ?? null) <= RESULT_BYTES) return { result: result ?? null };
  return { failure: { message: 'it was completed with a result that is too large to pass on' } };
}

function endingOfFailure(cause: ApplicationFailure): Ending {
  // A failure's type is never encrypted. Only a message that was, and that could be read, shows who sent it.
  const isKeyed = cause.failure?.encodedAttributes && cause.message !== 'Encoded failure';
  if (needsKey() && !isKeyed) return endingOfResult(UNKEYED);
  return { failure: { type: clip(cause.type ?? '', 200), message: clip(messageOf(cause), 2000) } };
}

export class OpenWrite {
  #left: LeftOpen | undefined;

  /** `defer` gives the machine its Outcome. */
  constructor(
    private readonly work: Work,
    private readonly taskQueue: string,
    private readonly defer: (outcome: Outcome) => void,
  ) {
    writes.add(this);
  }

  get isOpen(): boolean {
    return this.#left !== undefined;
  }

  /** Takes a `LeftOpen`, if it is one and is about this attempt. */
  take(data: unknown): void {
    const { key, scheduledAt } = this.work;
    if (this.#left || !isObject(data) || data.key !== key || data.scheduledAt !== scheduledAt) return;
    const until = new Date(typeof data.until === 'string' ? data.until : NaN).toJSON() as string | null;
    if (!until) return;
    const text = (value: unknown): string | undefined => (typeof value === 'string' ? clip(value, 200) : undefined);
    const [requestId, status] = [
      text(data.requestId),
      typeof data.status === 'number' ? data.status : text(data.status),
    ];
    this.#left = { key, scheduledAt, until, proof: text(data.proof) };
    const message = dueText(until);
    const attempt = { outcome: 'unknown', accepted: true, deferred: { until }, message, requestId, status } as const;
    this.defer({ kind: 'attempted', attempt });
  }

  /** If not, the result is the worker's Outcome. */
  mayBeAnswer(result: unknown): boolean {
    return this.isOpen || (!isWorkersOutcome(result) && patched('open-activity'));
  }

  /** If not, the failure is the worker's or the server's. */
  mayBeRefusal(cause: unknown): cause is ApplicationFailure {
    if (!(cause instanceof ApplicationFailure) || FROM_WORKER.test(cause.message)) return false;
    return this.isOpen || patched('open-activity');
  }

  /** Resolves to nothing, unless the result turns out to be the worker's after all. */
  async completed(result: unknown): Promise<unknown> {
    const { key, scheduledAt, notAfter } = this.work;
    await this.#signal(Math.max(Date.parse(notAfter) - Date.now(), 0) + SIGNAL_WAIT);
    if (!this.isOpen && isObject(result) && result.kind === 'attempted' && isObject(result.attempt)) return result;
    // Its worker died before it could signal.
    this.take({ key, scheduledAt, until: new Date(Date.now() + OPEN_WITHIN).toISOString() });
    await this.#relay(endingOfResult(result), isWorkersOutcome(result) ? (this.#left?.proof ?? '') : undefined);
    return undefined;
  }

  async failed(cause: ApplicationFailure): Promise<void> {
    // The worker could not keep the activity open. The attempt is deferred all the same.
    if (cause.type === LEFT_OPEN) return this.take(cause.details?.[0]);
    await this.#signal(SIGNAL_WAIT);
    if (this.isOpen) await this.#relay(endingOfFailure(cause));
  }

  close(): void {
    writes.delete(this);
  }

  async #signal(within: number): Promise<void> {
    if (!this.isOpen) await condition(() => this.isOpen, within, { summary: 'An answer came early' });
  }

  async #relay(ending: Ending, proof?: string): Promise<void> {
    const { saga, step, tool, scheduledAt, runId = '' } = this.work;
    const key = this.work.restKey ?? this.work.key;
    const request: RelayRequest = { runId, attempt: { saga, step, tool, key, scheduledAt }, ending, proof };
    await scheduleActivity(ACTIVITIES.relay, [request], {
      taskQueue: this.taskQueue,
      startToCloseTimeout: '1 minute',
      heartbeatTimeout: HEARTBEAT_TIMEOUT,
      retry: { initialInterval: 200, maximumInterval: '30 seconds' },
      summary: 'Pass on the answer',
    });
  }
}
