// MCP on a pair of streams: one JSON message a line. Unlike the SDK's transports, this keeps every digit of a number,
// and stays open after a message that is too large.
import { type JSONRPCMessage, parseJSONRPCMessage, type Transport } from '@modelcontextprotocol/client';
import { LIMITS } from '../../contract/limits.js';
import { holdNumbers, releaseNumbers } from './exact-numbers.js';
import { Envelope, linesWithin } from './oversize.js';

const LIMIT = LIMITS.wholeValueBytes;

export abstract class LineTransport implements Transport {
  onclose?: Transport['onclose'];
  onerror?: Transport['onerror'];
  onmessage?: Transport['onmessage'];

  abstract start(): Promise<void>;
  abstract close(): Promise<void>;
  protected abstract write(line: string): Promise<void>;

  send(message: object): Promise<void> {
    return this.write(`${releaseNumbers(JSON.stringify(message))}\n`);
  }

  protected async *messagesIn(chunks: AsyncIterable<Buffer>): AsyncGenerator<JSONRPCMessage> {
    for await (const line of linesWithin(chunks, LIMIT)) {
      let message: JSONRPCMessage | undefined;
      try {
        message = this.#read(line);
      } catch (error) {
        // Servers print all sorts of things between their messages.
        if (!(error instanceof SyntaxError)) this.onerror?.(error as Error);
      }
      if (message) yield message;
    }
  }

  #read(line: string | Envelope): JSONRPCMessage | undefined {
    if (!(line instanceof Envelope)) return parseJSONRPCMessage(JSON.parse(holdNumbers(line)));
    const standIn = line.standIn(LIMIT);
    if (!standIn) this.send(line.refusal(LIMIT)).catch((error: unknown) => this.onerror?.(error as Error));
    return standIn as JSONRPCMessage | undefined;
  }
}
