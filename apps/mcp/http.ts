// Streamable HTTP, behind a bearer token.
import { createHash, randomUUID, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hostHeaderValidation, originValidation, toNodeHandler } from '@modelcontextprotocol/node';
import {
  createMcpHandler,
  DEFAULT_MAX_REQUEST_BODY_SIZE as MAX_BODY,
  isLegacyRequest,
  localhostAllowedHostnames,
  WebStandardStreamableHTTPServerTransport as SessionTransport,
} from '@modelcontextprotocol/server';
import { messageOf, TakebackError } from '../../contract/errors.js';
import { withMessages } from '../../platform/mcp/bodies.js';
import { holdNumbers, releaseNumbers } from '../../platform/mcp/exact-numbers.js';
import { refusalOfBody } from '../../platform/mcp/oversize.js';
import type { Service } from './server.js';

interface HttpOptions {
  host: string;
  port: number;
  token: string;
  /** The names besides loopback and `host` that `Host` and `Origin` may have. */
  allowedHosts: string[];
  onerror: (error: Error) => void;
}

/** Clients often leave without ending their session. Past this many, the least recently used is ended. */
const SESSIONS = 200;

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
const rpcError = (message: string): object => ({ jsonrpc: '2.0', id: null, error: { code: -32000, message } });

export async function overHttp(service: Service, options: HttpOptions): Promise<{ url: string; close(): void }> {
  const { host, port, token, allowedHosts, onerror } = options;
  const sessions = new Map<string, SessionTransport>();
  const modern = createMcpHandler((context) => service.connection(context), { legacy: 'reject', onerror });

  /** A client of the 2025 revisions needs a session in order to be asked or told anything. */
  async function inSession(request: Request): Promise<Response> {
    const id = request.headers.get('mcp-session-id');
    if (id !== null) {
      const known = sessions.get(id);
      if (!known) return Response.json(rpcError('The session has ended. Initialize again.'), { status: 404 });
      sessions.delete(id);
      sessions.set(id, known);
      return known.handleRequest(request);
    }
    const transport: SessionTransport = new SessionTransport({
      sessionIdGenerator: randomUUID,
      onsessionclosed: (ended) => void sessions.delete(ended),
      onsessioninitialized(started) {
        for (const [oldId, old] of [...sessions.set(started, transport)].slice(0, -SESSIONS)) {
          sessions.delete(oldId);
          old.close().catch(onerror);
        }
      },
    });
    await service.connection({ era: 'legacy' }).connect(transport);
    return transport.handleRequest(request);
  }

  async function answer(given: Request): Promise<Response> {
    const request = given.body ? new Request(given, { body: holdNumbers(await given.text()) }) : given;
    const response = await ((await isLegacyRequest(request)) ? inSession(request) : modern.fetch(request));
    return withMessages(response, releaseNumbers);
  }

  const handle = toNodeHandler({ fetch: answer }, { onerror });
  const hostname = host.includes(':') ? `[${host}]` : host;
  const names = [...localhostAllowedHostnames(), hostname, ...allowedHosts].map((name) => name.toLowerCase());
  const checks = [hostHeaderValidation(names), originValidation(names)];

  const server = createServer((request, response) => {
    const refuse = (status: number, message: string, headers = {}): void =>
      void response
        .writeHead(status, { 'content-type': 'application/json', ...headers })
        .end(JSON.stringify(rpcError(message)));
    if (!checks.every((check) => check(request, response))) return;
    const given = /^Bearer +(.+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '';
    if (!timingSafeEqual(digest(given), digest(token)))
      return refuse(401, 'Send the token as "Authorization: Bearer TOKEN".', { 'www-authenticate': 'Bearer' });
    if (request.url?.split('?')[0] !== '/mcp') return refuse(404, 'The endpoint is /mcp.');
    if (Number(request.headers['content-length']) > MAX_BODY)
      return void refusalOfBody(request, MAX_BODY)
        .then((answer) => response.writeHead(413, { 'content-type': 'application/json' }).end(JSON.stringify(answer)))
        .catch(onerror);
    handle(request, response).catch(onerror);
  });
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new TakebackError(
      'usage',
      `Cannot listen on ${hostname}:${port} (${messageOf(error)}). Check --host and --port.`,
    );
  });
  return {
    url: `http://${hostname}:${(server.address() as AddressInfo).port}/mcp`,
    close: () => server.close().closeAllConnections(),
  };
}
