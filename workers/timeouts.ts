import type { Client } from '@temporalio/client';
import pTimeout from 'p-timeout';
import { withOwnSignal } from '../platform/temporal/abortable.js';

/** Runs `task` with a signal of its own, which is aborted after `millis` or by `stop`, and waits no longer than that. */
export function within<T>(millis: number, stop: AbortSignal, task: (signal: AbortSignal) => Promise<T>): Promise<T> {
  return withOwnSignal(stop, (own) =>
    pTimeout(task(own.signal), {
      milliseconds: millis,
      signal: own.signal,
      fallback(): never {
        own.abort(new DOMException(`no answer within ${millis / 1000} seconds`, 'TimeoutError'));
        throw own.signal.reason;
      },
    }),
  );
}

/** `within`, for requests to Temporal. One that `task` makes after its time is over fails at once. */
export function requestWithin<T>(
  client: Client,
  millis: number,
  stop: AbortSignal,
  task: () => Promise<T>,
): Promise<T> {
  return within(millis, stop, (signal) =>
    client.withDeadline(Date.now() + millis, () => client.withAbortSignal(signal, task)),
  );
}
