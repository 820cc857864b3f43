// takeback as an MCP server. Nothing here waits for Temporal but a call that needs the saga.
import { randomUUID } from 'node:crypto';
import { CLIENT_CAPABILITIES_META_KEY, type ClientCapabilities, Server } from '@modelcontextprotocol/server';
import type { Config } from '../../../contract/config.js';
import type { LiveSaga } from '../../live.js';
import { INSTRUCTIONS } from '../definitions.js';
import { Calls } from './calls.js';
import { offersOf } from './listing.js';
import { relay, RELAYED, type Source } from './relay.js';
import type { WrappedServer } from './wrapped.js';

interface ServiceOptions {
  /** Its tools include those of `servers`. */
  config: Config;
  servers: WrappedServer[];
  version: string;
  open: () => Promise<LiveSaga>;
}

export interface Service {
  /** A server for one connection. They all share the saga. */
  connection(context: { era: 'legacy' | 'modern' }): Server;
  /** Opens the saga ahead of the first call, so that an operator's commands are served. */
  start(): Promise<unknown>;
  stop(): void;
}

export async function mcpService({ config, servers, version, open }: ServiceOptions): Promise<Service> {
  const offers = offersOf(config, servers);
  const listeners = new Set<Server>();
  const tell = (send: (server: Server) => Promise<void>): void =>
    listeners.forEach((server) => void send(server).catch(() => undefined));
  const log = (params: Parameters<Server['sendLoggingMessage']>[0]): void =>
    tell((server) => server.sendLoggingMessage(params, server.transport?.sessionId));
  const calls = new Calls(config, offers, open, (data) => log({ level: 'notice', logger: 'takeback', data }));

  const sources: Source[] = [];
  const instructions = [INSTRUCTIONS];
  for (const wrapped of servers) {
    const client = await wrapped.upstream.client();
    sources.push({ ...wrapped, capabilities: client.getServerCapabilities() ?? {} });
    instructions.push(client.getInstructions() ?? '');
    wrapped.upstream.onNotification = (notification) => {
      if (notification.method === 'notifications/message') log(notification.params as Parameters<typeof log>[0]);
      else if (RELAYED.test(notification.method)) tell((server) => server.notification(notification));
    };
  }

  function connection({ era }: { era: 'legacy' | 'modern' }): Server {
    // Over HTTP, the revision of July 2026 has no sessions: there each request is a connection of its own.
    const session = randomUUID();
    const server = new Server(
      { name: 'takeback', version },
      { capabilities: { tools: {}, logging: {} }, instructions: instructions.filter(Boolean).join('\n\n') },
    );
    server.setRequestHandler('tools/list', () => ({ tools: [...offers.values()].map(({ listing }) => listing) }));
    server.setRequestHandler('tools/call', ({ params }, context) => {
      const declared = Reflect.get(context.mcpReq.envelope ?? {}, CLIENT_CAPABILITIES_META_KEY) as unknown;
      const { elicitation } = (declared as ClientCapabilities | undefined) ?? server.getClientCapabilities() ?? {};
      return calls.call(params, context, {
        canAsk: Boolean(elicitation && (elicitation.form ?? !elicitation.url)),
        session,
      });
    });
    // No scope can name a server's resources or prompts, and they can read what its tools read.
    if (!config.scopes) relay(server, sources);
    // From the revision of July 2026, a server sends nothing that was not asked for.
    if (era === 'legacy') server.oninitialized = () => listeners.add(server);
    server.onclose = () => listeners.delete(server);
    return server;
  }

  return { connection, start: () => calls.ready(), stop: () => calls.stop() };
}
