// The connected clients that can be told or asked something at any time: those of the 2025 revisions.
import { EventEmitter, once } from 'node:events';
import { type ClientCapabilities, ProtocolError, ProtocolErrorCode, type Server } from '@modelcontextprotocol/server';
import { withoutCredentials } from '../../platform/environment/credentials.js';
import { LONGEST_TIMER } from '../../contract/common/duration.js';
import { type Askable, CAPABILITY_FOR, type ServerRequest } from '../../platform/mcp/requester.js';

/** Servers ask for roots as they start, which is before any client's handshake. */
const HANDSHAKE_TIME = 10_000;

/** What a wrapped server is told that it may ask for: what the one client can answer, or everything if that is not known. */
export function askableOf(declared: ClientCapabilities | undefined): Askable {
  const { roots, sampling, elicitation } = declared ?? { roots: {}, sampling: {}, elicitation: { form: {}, url: {} } };
  return { roots: roots && { listChanged: true }, sampling, elicitation };
}

export function canAnswer(declared: ClientCapabilities | undefined, { method, params }: ServerRequest): boolean {
  if (method !== 'elicitation/create') return Boolean(declared?.[CAPABILITY_FOR[method]]);
  const modes = declared?.elicitation;
  return Boolean(modes && (params?.mode === 'url' ? modes.url : (modes.form ?? !modes.url)));
}

export class Clients {
  readonly #connected = new Set<Server>();
  readonly #events = new EventEmitter();
  #firstJoined?: Promise<unknown>;
  #rootsGiven = false;
  /** Called when the roots that a server was given are out of date. */
  onRootsChanged?: () => void;

  add(server: Server): void {
    this.#connected.add(server);
    this.#firstJoined ??= Promise.resolve();
    this.#events.emit('joined');
    if (this.#rootsGiven && server.getClientCapabilities()?.roots) this.onRootsChanged?.();
  }

  delete(server: Server): void {
    this.#connected.delete(server);
  }

  tell(send: (server: Server) => Promise<void>): void {
    for (const server of this.#connected) send(server).catch(() => undefined);
  }

  /** Asks the client that connected last, of those that can answer. */
  async ask(request: ServerRequest, signal: AbortSignal): Promise<unknown> {
    this.#firstJoined ??= once(this.#events, 'joined', { signal: AbortSignal.timeout(HANDSHAKE_TIME) }).catch(
      () => undefined,
    );
    await this.#firstJoined;
    const server = [...this.#connected].findLast((each) => canAnswer(each.getClientCapabilities(), request));
    this.#rootsGiven ||= request.method === 'roots/list';
    if (server) return server.request(withoutCredentials(request), { signal, timeout: LONGEST_TIMER });
    if (request.method === 'roots/list') return { roots: [] };
    throw new ProtocolError(ProtocolErrorCode.MethodNotFound, `No connected client can answer ${request.method}.`);
  }
}
