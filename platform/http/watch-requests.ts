// Watches what a hook sends. An error describes one request, and the hook may have made others.
import { AsyncLocalStorage } from 'node:async_hooks';
import { subscribe } from 'node:diagnostics_channel';
import type { ClientRequest, IncomingMessage } from 'node:http';
import { Socket } from 'node:net';

/** One HTTP request. With neither `status` nor `error`, it has no answer yet. */
export interface Exchange {
  method: string;
  origin: string;
  path: string;
  status?: number;
  error?: unknown;
}

interface UndiciRequest {
  method: string;
  origin: string | URL;
  path: string;
}

const current = new AsyncLocalStorage<RequestWatch | undefined>();
const running = new Set<RequestWatch>();
// An answer arrives in the async context of whoever opened the pooled connection, so it is matched by its request.
const exchanges = new WeakMap<object, Exchange>();
const httpSockets = new WeakSet<object>();

/** What one call of a hook has sent so far. */
export class RequestWatch {
  /** Its HTTP requests, in order. */
  readonly requests: Exchange[] = [];
  /** Requests that waited in a full connection pool while it ran. Any of them may be its own. */
  readonly unowned: Exchange[] = [];
  readonly sockets = new Set<Socket>();
  startedProcess = false;

  /** Whether it used something other than HTTP, such as a database, where a read cannot be told from a write. */
  get usedOtherProtocol(): boolean {
    return [...this.sockets].some((socket) => !httpSockets.has(socket));
  }

  async watch<T>(hook: () => Promise<T>): Promise<T> {
    listen();
    running.add(this);
    try {
      return await current.run(this, hook);
    } finally {
      running.delete(this);
    }
  }
}

/** `service` as a hook may use it without that counting as the hook's requests. */
export function unwatched<Service extends object>(service: Service): Service {
  return new Proxy(service, {
    get(target, name): unknown {
      const member: unknown = Reflect.get(target, name);
      if (typeof member !== 'function') return member;
      return (...args: unknown[]) => current.run(undefined, (): unknown => Reflect.apply(member, target, args));
    },
  });
}

function watching(): RequestWatch | undefined {
  const watch = current.getStore();
  return watch && running.has(watch) ? watch : undefined;
}

function on<Message>(channel: string, listener: (message: Message) => void): void {
  subscribe(channel, listener as (message: unknown) => void);
}

let listening = false;

function listen(): void {
  if (listening) return;
  listening = true;
  listenToFetch();
  listenToNodeHttp();
  listenToSockets();
  on('child_process', () => {
    const watch = watching();
    if (watch) watch.startedProcess = true;
  });
}

function note(exchange: Exchange | undefined, answer: Pick<Exchange, 'status' | 'error'>): void {
  if (exchange) Object.assign(exchange, answer);
}

/** `fetch`, and every client that is built on undici. */
function listenToFetch(): void {
  on<{ request: UndiciRequest }>('undici:request:create', function created({ request }) {
    if (running.size === 0) return;
    const exchange = { method: request.method, origin: String(request.origin), path: request.path };
    exchanges.set(request, exchange);
    // A pool with a limit starts a waiting request when a connection drains, in another caller's async context.
    const caller = { stack: '' };
    Error.captureStackTrace(caller, created);
    if (/onDrain/i.test(caller.stack)) for (const watch of running) watch.unowned.push(exchange);
    else watching()?.requests.push(exchange);
  });
  on<{ socket: object }>('undici:client:connected', ({ socket }) => httpSockets.add(socket));
  on<{ socket: object }>('undici:client:sendHeaders', ({ socket }) => httpSockets.add(socket));
  on<{ request: object; response: { statusCode: number } }>('undici:request:headers', ({ request, response }) =>
    note(exchanges.get(request), { status: response.statusCode }),
  );
  on<{ request: object; error: unknown }>('undici:request:error', ({ request, error }) =>
    note(exchanges.get(request), { error }),
  );
}

/** `node:http` and `node:https`, which axios, got and most vendors' SDKs use. */
function listenToNodeHttp(): void {
  function exchangeOf(request: ClientRequest): Exchange | undefined {
    if (request.socket) httpSockets.add(request.socket);
    const watch = watching();
    if (watch && !exchanges.has(request)) {
      const { method, protocol, host, path } = request;
      const exchange = { method, origin: `${protocol}//${String(request.getHeader('host') ?? host)}`, path };
      exchanges.set(request, exchange);
      watch.requests.push(exchange);
    }
    return exchanges.get(request);
  }
  on<{ request: ClientRequest }>('http.client.request.start', ({ request }) => exchangeOf(request));
  on<{ request: ClientRequest; response: IncomingMessage }>('http.client.response.finish', ({ request, response }) =>
    note(exchangeOf(request), { status: response.statusCode }),
  );
  on<{ request: ClientRequest; error: unknown }>('http.client.request.error', ({ request, error }) =>
    note(exchangeOf(request), { error }),
  );
}

/** Databases, queues and mail. Node has no channel for a write to a socket, so the method is wrapped. */
function listenToSockets(): void {
  const connecting = new WeakSet<Socket>();
  const write = Reflect.get(Socket.prototype, 'write') as (...args: unknown[]) => boolean;
  Socket.prototype.write = function (this: Socket, ...args: unknown[]): boolean {
    const watch = watching();
    if (watch && !isLog(this) && !opensTunnel(args[0])) {
      // What is written to a connection that is then refused never leaves.
      if (!this.connecting) watch.sockets.add(this);
      else if (!connecting.has(this)) connecting.add(this.once('connect', () => watch.sockets.add(this)));
    }
    return write.apply(this, args);
  };
}

const isLog = (socket: object): boolean => socket === process.stdout || socket === process.stderr;
const opensTunnel = (chunk: unknown): boolean => typeof chunk === 'string' && chunk.startsWith('CONNECT ');
