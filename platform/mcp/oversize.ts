// An MCP message that is too large gets an error answer. It is never held in memory, and the connection stays open.
import { parse } from 'jsonc-parser';
import { isObject } from '../../contract/common/json.js';
import { formatBytes } from '../../contract/limits.js';

const [NEWLINE, QUOTE, BACKSLASH] = Buffer.from('\n"\\');
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST] = Buffer.from('{}[]');
const ENVELOPE_BYTES = 4096;
const INVALID_REQUEST = -32600;
const INTERNAL_ERROR = -32603;

/** Keeps the top level of a JSON message and drops what is nested. `id` may come before or after that. */
export class Envelope {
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

  #read(): { id?: string | number; isAnswer: boolean } {
    const text = Buffer.from(this.#kept).toString();
    // In a stream of events, "data:" comes first.
    const message: unknown = parse(text.slice(text.indexOf('{')));
    const { id, method } = isObject(message) ? message : ({} as Record<string, unknown>);
    return { ...((typeof id === 'string' || typeof id === 'number') && { id }), isAnswer: method === undefined };
  }

  /** The error for its sender. Only a request's id may be used in it: an answer's id is one of the receiver's own. */
  refusal(limit: number): object {
    const { id, isAnswer } = this.#read();
    const message = `The message is larger than ${formatBytes(limit)}. Send less in one call. Nothing was run.`;
    return { jsonrpc: '2.0', ...(!isAnswer && { id }), error: { code: INVALID_REQUEST, message } };
  }

  /** If it is an answer, the error to give in its place to the request that waits for it. */
  standIn(limit: number): object | undefined {
    const { id, isAnswer } = this.#read();
    const message = `the answer is larger than ${formatBytes(limit)}, so takeback could not read it; ask for less at a time`;
    return isAnswer && id !== undefined ? { jsonrpc: '2.0', id, error: { code: INTERNAL_ERROR, message } } : undefined;
  }
}

/** Each line of at most `limit` bytes, its line break included. Of a longer line, only its envelope. */
export async function* linesWithin(chunks: AsyncIterable<Buffer>, limit: number): AsyncGenerator<string | Envelope> {
  let pieces: Buffer[] = [];
  let bytes = 0;
  let envelope: Envelope | undefined;
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length;) {
      const end = chunk.indexOf(NEWLINE as number, start) + 1 || chunk.length;
      pieces.push(chunk.subarray(start, end));
      bytes += end - start;
      start = end;
      if (bytes > limit) for (const piece of pieces.splice(0)) (envelope ??= new Envelope()).add(piece);
      if (chunk[end - 1] !== NEWLINE) continue;
      yield envelope ?? Buffer.concat(pieces).toString();
      [pieces, bytes, envelope] = [[], 0, undefined];
    }
  }
}

/** Reads the body to its end first: a client that is still sending would see a broken connection, not the answer. */
export async function refusalOfBody(body: AsyncIterable<Buffer>, limit: number): Promise<object> {
  const envelope = new Envelope();
  for await (const chunk of body) envelope.add(chunk);
  return envelope.refusal(limit);
}
