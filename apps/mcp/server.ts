// takeback as an MCP server. Nothing here waits for Temporal but a call that needs the saga.
import { randomUUID } from 'node:crypto';
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  isInputRequiredResult,
  Server,
} from '@modelcontextprotocol/server';
import type { Config } from '../../contract/config.js';
import type { LiveSaga } from '../../client/live.js';
import { INSTRUCTIONS } from '../../client/agents/definitions.js';
import { Calls } from './calls.js';
import type { Clients } from './clients.js';
import { offersOf } from './listing.js';
import { relay, RELAYED, type Source } from './relay.js';
import type { WrappedServer } from './wrapped.js';

interface ServiceOptions {
  /** Its tools include those of `servers`. */
  config: Config;
  servers: WrappedServer[];
  clients: Clients;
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

export async function mcpService({ config, servers, clients, version, open }: ServiceOptions): Promise<Service> {
  const offers = offersOf(config, servers);
  const log = (params: Parameters<Server['sendLoggingMessage']>[0]): void =>
    clients.tell((server) => server.sendLoggingMessage(params, server.transport?.sessionId));
  const calls = new Calls(config, offers, open, (data) => log({ level: 'notice', logger: 'takeback', data }));

  const sources: Source[] = [];
  const instructions = [INSTRUCTIONS];
  for (const wrapped of servers) {
    const client = await wrapped.upstream.client();
    const capabilities = structuredClone(client.getServerCapabilities() ?? {});
    // From July 2026 there is no `resources/subscribe` to pass on.
    if (client.getProtocolEra() === 'modern') delete capabilities.resources?.subscribe;
    sources.push({ ...wrapped, capabilities });
    instructions.push(client.getInstructions() ?? '');
    wrapped.upstream.onNotification = (notification) => {
      if (notification.method === 'notifications/message') log(notification.params as Parameters<typeof log>[0]);
      else if (RELAYED.test(notification.method)) clients.tell((server) => server.notification(notification));
    };
  }

  clients.onRootsChanged = () => {
    for (const { upstream } of servers) upstream.read((client) => client.sendRootsListChanged()).catch(() => undefined);
  };

  function connection({ era }: { era: 'legacy' | 'modern' }): Server {
    // Over HTTP, the revision of July 2026 has no sessions: there each request is a connection of its own.
    const session = randomUUID();
    const server = new Server(
      { name: 'takeback', version },
      { capabilities: { tools: {}, logging: {} }, instructions: instructions.filter(Boolean).join('\n\n') },
    );
    server.setRequestHandler('tools/list', () => ({ tools: [...offers.values()].map(({ listing }) => listing) }));
    server.setRequestHandler('tools/call', async ({ params }, context) => {
      const declared = Reflect.get(context.mcpReq.envelope ?? {}, CLIENT_CAPABILITIES_META_KEY) as unknown;
      const capabilities = (declared as ClientCapabilities | undefined) ?? server.getClientCapabilities();
      const answer = await calls.call(params, { context, era, capabilities, session });
      return isInputRequiredResult(answer) ? answer : server.projectCallToolResult(answer, undefined);
    });
    server.setNotificationHandler('notifications/roots/list_changed', () => clients.onRootsChanged?.());
    // No scope can name a server's resources or prompts, and they can read what its tools read.
    if (!config.scopes) relay(server, sources);
    // From the revision of July 2026, a server sends nothing that was not asked for.
    if (era === 'legacy') server.oninitialized = () => clients.add(server);
    server.onclose = () => clients.delete(server);
    return server;
  }

  return { connection, start: () => calls.ready(), stop: () => calls.stop() };
}
