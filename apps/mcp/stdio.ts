// The client on this process's stdin and stdout.
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type JSONRPCMessage,
} from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import pTimeout from 'p-timeout';
import { isObject } from '../../contract/common/json.js';
import { LineTransport } from '../../platform/mcp/lines.js';
import type { Service } from './server.js';

/** A client sends its first message as soon as it has started this process. A person at a terminal sends none. */
const FIRST_MESSAGE_TIME = 500;

export class StdioClient extends LineTransport {
  readonly #messages = this.messagesIn(process.stdin);
  readonly #first = this.#messages.next();
  #ended?: () => void;

  /** What the client says that it can do, if it has spoken yet. Its message is still served later. */
  async capabilities(): Promise<ClientCapabilities | undefined> {
    const first = await pTimeout(this.#first, { milliseconds: FIRST_MESSAGE_TIME, message: false });
    const message = first?.value as JSONRPCMessage | undefined;
    const params = message && 'params' in message ? message.params : undefined;
    const declared = params?.capabilities ?? params?._meta?.[CLIENT_CAPABILITIES_META_KEY];
    return isObject(declared) ? declared : undefined;
  }

  /** Serves until stdin closes. */
  serve(service: Service, onerror: (error: Error) => void): Promise<void> {
    return new Promise((resolve) => {
      this.#ended = resolve;
      serveStdio((context) => service.connection(context), { transport: this, onerror });
    });
  }

  start(): Promise<void> {
    void this.#listen()
      .catch((error: unknown) => this.onerror?.(error as Error))
      .finally(() => this.close());
    return Promise.resolve();
  }

  async #listen(): Promise<void> {
    for (let next = await this.#first; !next.done && this.#ended; next = await this.#messages.next())
      this.onmessage?.(next.value);
  }

  /** Writes past `process.stdout.write`, which the command has turned to stderr. */
  protected write(line: string): Promise<void> {
    const { write } = Object.getPrototypeOf(process.stdout) as { write: (line: string, done: () => void) => boolean };
    return new Promise((resolve) => write.call(process.stdout, line, () => resolve()));
  }

  close(): Promise<void> {
    const ended = this.#ended;
    this.#ended = undefined;
    if (ended) this.onclose?.();
    ended?.();
    return Promise.resolve();
  }
}
