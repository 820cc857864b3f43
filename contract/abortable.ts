import { setMaxListeners } from 'node:events';
import type { Client } from '@temporalio/client';

/**
 * Runs requests to Temporal that `signal` cancels. The SDK leaves a listener on its signal for each request, and Node
 * never frees an `AbortSignal.any` that has a listener. So the SDK gets a plain signal, which is dropped with the requests.
 */
export async function abortable<T>(
  client: Client,
  signal: AbortSignal | undefined,
  requests: () => Promise<T>,
): Promise<T> {
  if (!signal) return requests();
  signal.throwIfAborted();
  const own = new AbortController();
  setMaxListeners(0, own.signal);
  const abort = (): void => own.abort(signal.reason);
  signal.addEventListener('abort', abort);
  try {
    return await client.withAbortSignal(own.signal, requests);
  } finally {
    signal.removeEventListener('abort', abort);
  }
}
