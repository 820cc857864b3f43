import type { Client } from '@temporalio/client';
import { withOwnSignal } from '../platform/temporal/abortable.js';

/** Settles as `task` does, or rejects once `signal` is aborted, whether or not the task heeds it. */
async function orAborted<T>(task: Promise<T>, signal: AbortSignal): Promise<T> {
  let abort = (): void => undefined;
  const aborted = new Promise<never>((_resolve, reject) => (abort = () => reject(signal.reason as Error)));
  if (signal.aborted) abort();
  signal.addEventListener('abort', abort);
  try {
    return await Promise.race([task, aborted]);
  } finally {
    signal.removeEventListener('abort', abort);
  }
}

/** Runs `task` with a signal of its own, which is aborted after `millis` or by `stop`, and waits no longer than that. */
export function within<T>(millis: number, stop: AbortSignal, task: (signal: AbortSignal) => Promise<T>): Promise<T> {
  return withOwnSignal(stop, async (over) => {
    const late = new DOMException(`no answer within ${millis / 1000} seconds`, 'TimeoutError');
    const timer = setTimeout(() => over.abort(late), millis);
    try {
      return await orAborted(task(over.signal), over.signal);
    } finally {
      clearTimeout(timer);
    }
  });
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
