// Sends items as server-sent events. It reads them only as fast as the client does, and stops when the client goes.
import pTimeout from 'p-timeout';
import { errorResponse } from './errors.js';

/** Proxies close a connection that has been silent for 30 to 60 seconds. */
const KEEP_ALIVE = 15_000;

interface Source {
  items: (signal: AbortSignal) => AsyncIterable<{ id: string }>;
  /** Called at the first read, with the controller that ends the stream. It is aborted however the stream ends. */
  onOpen: (stop: AbortController) => void;
  /** When the token expires, in milliseconds since 1970. */
  until: number | undefined;
  onError: (error: unknown) => void;
}

async function* frames(
  { items, onOpen, until = Infinity, onError }: Source,
  stop: AbortController,
): AsyncGenerator<string> {
  onOpen(stop);
  try {
    // The first bytes make a proxy pass the headers on.
    yield ': open\n\n';
    const iterator = items(stop.signal)[Symbol.asyncIterator]();
    const end = (): void => void iterator.return?.();
    stop.signal.addEventListener('abort', end);
    for (let pending; !stop.signal.aborted;) {
      pending ??= iterator.next();
      const milliseconds = Math.max(1, Math.min(KEEP_ALIVE, until - Date.now()));
      const next = await pTimeout(pending, { milliseconds, message: false });
      if (next?.done || Date.now() >= until) return;
      if (next) pending = undefined;
      // JSON has no line breaks, so an agent's text cannot begin a field of its own.
      yield next ? `id: ${next.value.id}\ndata: ${JSON.stringify(next.value)}\n\n` : ': keep-alive\n\n';
    }
  } catch (error) {
    if (stop.signal.aborted) return;
    const response = errorResponse(error);
    if (response.status >= 500) onError(error);
    yield `event: error\ndata: ${await response.text()}\n\n`;
  } finally {
    stop.abort();
  }
}

export function eventStream(source: Source): Response {
  const stop = new AbortController();
  const [all, encoder] = [frames(source, stop), new TextEncoder()];
  let isCancelled = false;
  const body = new ReadableStream<Uint8Array>(
    {
      async pull(controller) {
        const next = await all.next();
        if (isCancelled) return;
        if (next.done) controller.close();
        else controller.enqueue(encoder.encode(next.value));
      },
      cancel() {
        isCancelled = true;
        stop.abort();
      },
    },
    { highWaterMark: 0 },
  );
  return new Response(body, { headers: { 'Content-Type': 'text/event-stream', 'X-Accel-Buffering': 'no' } });
}
