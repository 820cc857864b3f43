// Rewrites the JSON messages in an HTTP response of MCP, whose body is one message or a stream of events.
import { Envelope, linesWithin } from './oversize.js';

type Rewrite = (message: string) => string;

/** The size limit of one message, and the message to put in place of a larger one. */
interface Limit {
  bytes: number;
  replace(envelope: Envelope): object | undefined;
}

const UNLIMITED: Limit = { bytes: Infinity, replace: () => undefined };

async function* oneMessage(body: AsyncIterable<Buffer>, rewrite: Rewrite, limit: Limit): AsyncGenerator<Buffer> {
  const pieces: Buffer[] = [];
  let bytes = 0;
  let envelope: Envelope | undefined;
  for await (const piece of body) {
    pieces.push(piece);
    if ((bytes += piece.length) > limit.bytes)
      for (const each of pieces.splice(0)) (envelope ??= new Envelope()).add(each);
  }
  const text = envelope ? JSON.stringify(limit.replace(envelope) ?? {}) : rewrite(Buffer.concat(pieces).toString());
  yield Buffer.from(text);
}

async function* events(body: AsyncIterable<Buffer>, rewrite: Rewrite, limit: Limit): AsyncGenerator<Buffer> {
  // One event's JSON may take several `data` lines.
  const data: string[] = [];
  for await (const line of linesWithin(body, limit.bytes)) {
    if (line instanceof Envelope) data.push(JSON.stringify(limit.replace(line)) ?? '');
    else if (line.startsWith('data:')) data.push(line.slice('data:'.length).trim());
    else if (line.trim() === '' && data.length > 0) yield Buffer.from(`data: ${rewrite(data.splice(0).join(''))}\n\n`);
    else yield Buffer.from(line);
  }
}

export function withMessages(response: Response, rewrite: Rewrite, limit = UNLIMITED): Response {
  const type = response.headers.get('content-type') ?? '';
  const read = /^text\/event-stream/i.test(type) ? events : /^application\/json/i.test(type) ? oneMessage : undefined;
  if (!read || !response.body) return response;
  const reader = (response.body as ReadableStream<Uint8Array>).getReader();
  async function* chunks(): AsyncGenerator<Buffer> {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield Buffer.from(next.value);
  }
  const rewritten = read(chunks(), rewrite, limit);
  const body = new ReadableStream<Buffer>({
    async pull(controller) {
      const next = await rewritten.next();
      if (next.done) controller.close();
      else controller.enqueue(next.value);
    },
    cancel: (reason) => reader.cancel(reason),
  });
  const headers = new Headers(response.headers);
  headers.delete('content-length');
  return new Response(body, { status: response.status, statusText: response.statusText, headers });
}
