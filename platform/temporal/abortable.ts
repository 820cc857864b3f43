import { setMaxListeners } from 'node:events';
import type { Client } from '@temporalio/client';

/**
 * Gives `task` a controller of its own, which `signal` aborts until the task ends. Temporal's client leaves a listener on
 * its signal for each request, and Node never frees an `AbortSignal.any` that has one. This signal goes with the task.
 */
export async function withOwnSignal<T>(signal: AbortSignal, task: (own: AbortController) => Promise<T>): Promise<T> {
  signal.throwIfAborted();
  const own = new AbortController();
  setMaxListeners(0, own.signal);
  const abort = (): void => own.abort(signal.reason);
  signal.addEventListener('abort', abort);
  try {
    return await task(own);
  } finally {
    signal.removeEventListener('abort', abort);
  }
}

/** Runs requests to Temporal that `signal` cancels. */
export function abortable<T>(client: Client, signal: AbortSignal | undefined, requests: () => Promise<T>): Promise<T> {
  return signal ? withOwnSignal(signal, (own) => client.withAbortSignal(own.signal, requests)) : requests();
}
