// Temporal's asynchronous completion: a hook throws `CompleteAsyncError`, and someone else ends its activity by task token.
import { isObject } from '../common/json.js';
import type { Time } from '../ledger/ledger.js';
import type { AttemptReport } from './messages.js';

/** The name of the signal that carries a `LeftOpen`. It is also the type of the failure that does, if Temporal refuses. */
export const LEFT_OPEN = 'takeback:left-open';

/** `CompleteAsyncError` names no deadline, so it gets this one, or the tool's `settleWithin`. */
export const OPEN_WITHIN = 24 * 3_600_000;

/** A worker tells a saga that an attempt is deferred, and that its activity's result will be the provider's. */
export interface LeftOpen extends Pick<AttemptReport, 'requestId' | 'status'> {
  key: string;
  scheduledAt: Time;
  until: Time;
  /** Only a worker can make it, whereas anyone with a connection can send a signal. */
  proof?: string;
}

export type Ending = { result: unknown } | { failure: { type?: string; message: string } };

/** Asks a worker to store how an open activity ended, as the completion of its attempt. */
export interface RelayRequest {
  runId: string;
  attempt: { saga: string; step: string; tool: string; key: string; scheduledAt: Time };
  ending: Ending;
  /** Set if the result has the form of a worker's own. It then counts only if a worker did leave the activity open. */
  proof?: string;
}

/** Whether the result of a write's activity has the form that a worker gives it. */
export function isWorkersOutcome(result: unknown): boolean {
  if (!isObject(result)) return false;
  const { kind, attempt, reason } = result;
  if (kind === 'objected') return typeof reason === 'string';
  if (kind !== 'attempted' || !isObject(attempt)) return false;
  return typeof (attempt.outcome === 'not-sent' ? attempt.cause : attempt.notAfter) === 'string';
}
