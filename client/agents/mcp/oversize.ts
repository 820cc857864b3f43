// An MCP message that is too large gets an error answer. It is never held in memory, and the server carries on.
import type { IncomingMessage } from 'node:http';
import { Transform } from 'node:stream';
import { parse } from 'jsonc-parser';
import { isObject } from '../../../contract/json.js';
import { formatBytes } from '../../../contract/limits.js';

const [NEWLINE, QUOTE, BACKSLASH] = Buffer.from('\n"\\');
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST] = Buffer.from('{}[]');
const ENVELOPE_BYTES = 4096;
const INVALID_REQUEST = -32600;

/** Keeps the top level of a JSON message and drops what is nested. Clients put `id` before or after `params`. */
class Envelope {
  readonly #kept: number[] = [];
  #depth = 0;
  #inString = false;
  #escaped = false;

  add(chunk: Buffer): void {
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at] as number;
      const depthBefore = this.#depth;
      if (this.#escaped) this.#escaped = false;
      else if (byte === QUOTE) this.#inString = !this.#inString;
      else if (this.#inString) this.#escaped = byte === BACKSLASH;
      else if (byte === OPEN_OBJECT || byte === OPEN_LIST) this.#depth++;
      else if (byte === CLOSE_OBJECT || byte === CLOSE_LIST) this.#depth--;
      if (Math.min(depthBefore, this.#depth) <= 1 && this.#kept.length < ENVELOPE_BYTES) this.#kept.push(byte);
    }
  }

  /** The error answer. Only a request's id may be used in it: a response's id is one of the server's own. */
  refusal(limit: number): object {
    const message: unknown = parse(Buffer.from(this.#kept).toString());
    const id = isObject(message) && 'method' in message ? message.id : undefined;
    const text = `The message is larger than ${formatBytes(limit)}. Send less in one call. Nothing was run.`;
    return {
      jsonrpc: '2.0',
      ...((typeof id === 'string' || typeof id === 'number') && { id }),
      error: { code: INVALID_REQUEST, message: text },
    };
  }
}

/** Passes on each line of at most `limit` bytes, its line break included. For a longer line it calls `answer`. */
export function withoutLongLines(limit: number, answer: (line: string) => void): Transform {
  let pieces: Buffer[] = [];
  let bytes = 0;
  let envelope: Envelope | undefined;
  return new Transform({
    // One line a chunk, so that the reader's buffer never holds more than the limit.
    readableObjectMode: true,
    transform(chunk: Buffer, _encoding, done) {
      for (let start = 0; start < chunk.length;) {
        const end = chunk.indexOf(NEWLINE as number, start) + 1 || chunk.length;
        pieces.push(chunk.subarray(start, end));
        bytes += end - start;
        start = end;
        if (bytes > limit) for (const piece of pieces.splice(0)) (envelope ??= new Envelope()).add(piece);
        if (chunk[end - 1] !== NEWLINE) continue;
        if (envelope) answer(`${JSON.stringify(envelope.refusal(limit))}\n`);
        else this.push(Buffer.concat(pieces));
        [pieces, bytes, envelope] = [[], 0, undefined];
      }
      done();
    },
  });
}

/** Reads the body to its end first: a client that is still sending would see a broken connection, not the answer. */
export async function refusalOfBody(request: IncomingMessage, limit: number): Promise<object> {
  const envelope = new Envelope();
  for await (const chunk of request) envelope.add(chunk as Buffer);
  return envelope.refusal(limit);
}
