// The transport to a server at a URL: streamable HTTP.
import {
  type FetchLike,
  INTERNAL_ERROR,
  isJSONRPCRequest,
  type JSONRPCMessage,
  SdkHttpError,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client';
import pTimeout from 'p-timeout';
import { messageOf, Refused, Unavailable } from '../../contract/errors.js';
import { LIMITS } from '../../contract/limits.js';
import { withMessages } from '../../platform/mcp/bodies.js';
import { holdNumbers, releaseNumbers } from '../../platform/mcp/exact-numbers.js';
import { clip } from '../../contract/common/text.js';
import { neverConnected, REFUSALS } from '../../platform/http/evidence.js';
import { unwatched } from '../../platform/http/watch-requests.js';

export interface Remote {
  url: string;
  headers: Record<string, string>;
}

/** How long `close` waits for the server to end the session. */
const CLOSE_TIME = 2000;

/** Every MCP message is a POST, so a step's outcome cannot be read from its traffic. `classifyError` decides in its place. */
const network = unwatched({ fetch: (url: string | URL, init: RequestInit) => fetch(url, init) });

/** `Refused` or `Unavailable`, if the error shows that the server did not run the request. */
export function classifyError(error: unknown): unknown {
  if (neverConnected(error)) return new Unavailable('the MCP server cannot be reached');
  if (!(error instanceof SdkHttpError)) return error;
  const message = `the MCP server answered HTTP ${error.status}: ${clip(messageOf(error), 300)}`;
  if (REFUSALS.has(error.status)) return new Refused(message);
  return error.status === 429 ? new Unavailable(message) : new Error(message);
}

const exactFetch: FetchLike = async (url, init) => {
  const body = typeof init?.body === 'string' ? releaseNumbers(init.body) : init?.body;
  const bytes = LIMITS.wholeValueBytes;
  const response = await network.fetch(url, { ...init, body });
  return withMessages(response, holdNumbers, { bytes, replace: (envelope) => envelope.standIn(bytes) });
};

export class RemoteTransport extends StreamableHTTPClientTransport {
  constructor({ url, headers }: Remote) {
    super(new URL(url), { fetch: exactFetch, requestInit: { headers } });
  }

  /** The SDK would wait for ever on a request whose stream has ended. It ignores this error if the answer has come. */
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    if (!isJSONRPCRequest(message) || options?.onRequestStreamEnd) return super.send(message, options);
    const error = { code: INTERNAL_ERROR, message: 'the connection to the server ended before its answer came' };
    const ended: JSONRPCMessage = { jsonrpc: '2.0', id: message.id, error };
    return super.send(message, { ...options, onRequestStreamEnd: () => this.onmessage?.(ended) });
  }

  override async close(): Promise<void> {
    await pTimeout(this.terminateSession(), { milliseconds: CLOSE_TIME }).catch(() => undefined);
    await super.close();
  }

  /** The server has forgotten the session, and so has not run the request. The protocol says 404, and many say 400. */
  lostSession(error: unknown): boolean {
    return this.sessionId !== undefined && error instanceof SdkHttpError && [400, 404].includes(error.status);
  }
}
