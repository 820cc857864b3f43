// Runs `takeback mcp`, from the start of its servers to its end.
import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pTimeout from 'p-timeout';
import type { Logger } from 'pino';
import { wrapTools } from '../../toolkits/mcp/tools.js';
import { type RunningUpstream, startUpstream } from '../../toolkits/mcp/upstream.js';
import { askableOf, Clients } from '../mcp/clients.js';
import { mcpService, type Service } from '../mcp/server.js';
import { StdioClient } from '../mcp/stdio.js';
import type { WrappedServer } from '../mcp/wrapped.js';
import type { LiveSaga } from '../../client/live.js';
import { messageOf, TakebackError } from '../../contract/errors.js';
import { HOME_NAME } from '../../platform/project/home.js';
import { readTextFile } from '../../platform/project/text-file.js';
import { oneLine } from '../../contract/common/text.js';
import type { Session } from '../embed/session.js';
import { loadWorker } from '../../workers/load-worker.js';
import { createLogger } from '../../workers/logger.js';
import { readManifest } from '../../platform/environment/manifest.js';
import { EXIT } from './exit.js';
import { catchInterrupts, untilInterrupted } from './interrupt.js';
import type { EarlyServer } from './mcp-early.js';
import type { SetupOptions, setUpMcp } from './mcp-setup.js';
import { summaryOf } from './mcp-summary.js';
import { print, printJson, warn } from './output.js';
import { agentServerQueues } from './queues.js';
import { bold, dim, fields, green } from './render/style.js';
import { MCP_QUEUE } from './user-project.js';

export interface McpOptions extends SetupOptions {
  http?: boolean;
  host?: string;
  port?: number;
  allowHost?: string[];
  agent?: string;
  user?: string;
  queue?: string[];
}

const DEFAULT_PORT = 7280;
const SHORTEST_TOKEN = 16;
/** How long the end waits for a Temporal that is still starting. */
const START_GRACE = 2000;

function bearerToken(directory: string): { token: string; source: string } {
  const given = process.env.TAKEBACK_MCP_TOKEN?.trim();
  const file = join(directory, HOME_NAME, 'mcp-token');
  if (!given && !existsSync(file)) {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(file, randomBytes(32).toString('base64url'), { mode: 0o600 });
  }
  const [token, source] = given ? [given, 'TAKEBACK_MCP_TOKEN'] : [readTextFile(file).trim(), file];
  if (token.length >= SHORTEST_TOKEN) return { token, source };
  throw new TakebackError('usage', `The token in ${source} is too short. Give ${SHORTEST_TOKEN} characters or more.`);
}

/** Starts serving. `ended` resolves once the client has gone, or a signal has come. */
async function listen(
  service: Service,
  { host = '127.0.0.1', port = DEFAULT_PORT, allowHost = [] }: McpOptions,
  { id, directory, logger, stdio }: { id: string; directory: string; logger: Logger; stdio?: StdioClient },
): Promise<{ ended: Promise<void> }> {
  const onerror = (error: Error): void => logger.warn(messageOf(error));
  if (stdio) {
    warn(oneLine(`takeback: serving MCP on stdio. Its saga is ${id}, in the project ${directory}`));
    return { ended: Promise.race([stdio.serve(service, onerror), untilInterrupted()]) };
  }
  const { overHttp } = await import('../mcp/http.js');
  const { token, source } = bearerToken(directory);
  const server = await overHttp(service, { host, port, token, allowedHosts: allowHost, onerror });
  printJson({ url: server.url, saga: id, tokenIn: source });
  print(
    bold(green('Serving MCP')),
    fields({ url: oneLine(server.url), 'bearer token': oneLine(`in ${source}`), saga: oneLine(id) }),
    dim('Ctrl-C stops it.'),
  );
  return { ended: untilInterrupted().then(() => server.close()) };
}

export async function serveMcp(
  options: McpOptions,
  { config: base, directory, launches, id }: Awaited<ReturnType<typeof setUpMcp>>,
  early: EarlyServer,
): Promise<number> {
  const { version } = readManifest();
  const logger = createLogger({ level: 'warn' });
  const stdio = options.http ? undefined : new StdioClient();
  const askable = askableOf(launches.length > 0 ? await stdio?.capabilities() : {});
  // Roots could move the server's work out of the folder that is checkpointed.
  if (options.checkpoint !== undefined) delete askable.roots;
  const clients = new Clients();
  const upstreams: RunningUpstream[] = [];
  let opening: Promise<Session> | undefined;
  let service: Service | undefined;

  try {
    const starts = launches.map(async (launch) => {
      const upstream = await startUpstream(launch, version, { askable, ask: clients.ask.bind(clients) });
      upstreams.push(upstream);
      return { ...launch, upstream };
    });
    await Promise.allSettled(starts);
    const servers: WrappedServer[] = [];
    const tools = [...base.tools];
    for (const { prefix, contract, remote, upstream } of await Promise.all(starts)) {
      const wrapped = await wrapTools(
        upstream,
        prefix,
        contract,
        tools.map(({ name }) => name),
      );
      const own = wrapped.map(({ tool }) => tool);
      servers.push({ prefix, upstream, tools: wrapped });
      tools.push(...own);
      const from = prefix !== undefined ? 'config' : remote ? 'url' : 'command';
      for (const line of summaryOf(prefix ?? upstream.info.name, own, from)) warn(line);
    }
    const config = {
      ...base,
      tools,
      // No other worker has these tools, and a saga's own worker prepares its calls, so the whole saga moves.
      ...(servers.length > 0 && { taskQueue: MCP_QUEUE + id }),
    };
    const wrappedQueues = servers.flatMap(({ tools }) => tools.flatMap(({ tool }) => tool.queue ?? []));
    const queues = agentServerQueues(config, options.queue, wrappedQueues);
    const { promise: failed, fail } = failure();
    const connect = async (): Promise<Session> => {
      const [{ openSession }] = await Promise.all([import('../embed/session.js'), loadWorker()]);
      const session = await early.handOver(() => openSession({ directory, config, queues, worker: 'always', logger }));
      session.worker?.done.catch(fail);
      return session;
    };
    const open = async (): Promise<LiveSaga> => {
      const { takeback } = await (opening ??= connect()).catch((error: unknown) => {
        opening = undefined;
        throw error;
      });
      return takeback.open(id, { agent: options.agent ?? 'mcp', user: options.user });
    };
    service = await mcpService({ config, servers, clients, version, open });

    catchInterrupts();
    const { ended } = await listen(service, options, { id, directory, logger, stdio });
    // Loading the worker holds the event loop, so a handshake that is already waiting goes first.
    sleep(100)
      .then(() => service?.start())
      .catch((error: unknown) => service && logger.error(messageOf(error)));
    await Promise.race([ended, failed]);
    return EXIT.ok;
  } finally {
    service?.stop();
    service = undefined;
    // Running calls finish before their servers are stopped.
    const session = opening && (await pTimeout(opening, { milliseconds: START_GRACE }).catch(() => undefined));
    await session?.takeback.disconnect();
    await Promise.all(upstreams.map((upstream) => upstream.close()));
  }
}

function failure(): { promise: Promise<never>; fail: (error: unknown) => void } {
  let fail: (error: unknown) => void = () => undefined;
  const promise = new Promise<never>((_resolve, reject) => (fail = reject));
  return { promise, fail };
}
