// A wrapped MCP server, which is connected to again whenever its process exits or its session ends.
import {
  type Client,
  ProtocolError,
  ProtocolErrorCode,
  SdkHttpError,
  type Transport,
} from '@modelcontextprotocol/client';
import pTimeout from 'p-timeout';
import { messageOf, TakebackError, Unavailable } from '../../contract/errors.js';
import type { Askable, AskClient, Requester } from '../../platform/mcp/requester.js';
import { clip, shellWord } from '../../contract/common/text.js';
import { httpTarget } from '../shared/targets.js';
import { type CallOptions, Connection, type Listeners, type Notification } from './connection.js';
import type { CallToolResult, Upstream, UpstreamTool } from './contract.js';
import { ProcessTransport } from './process.js';
import { type Remote, RemoteTransport, classifyError } from './remote.js';

/** With `remote`, the command is empty. */
export type Launch = Pick<Upstream, 'command' | 'cwd' | 'env'> & { remote?: Remote };

export interface RunningUpstream extends Upstream {
  /** A remote server's address. It may hold a credential. */
  url?: string;
  call(name: string, args: Record<string, unknown>, options?: CallOptions): Promise<CallToolResult>;
  /** Starts the server again if it has exited. Throws `Unavailable` if it cannot. */
  client(): Promise<Client>;
  /** Makes a request that is safe to send twice, and sends it again if the session had ended. */
  read<T>(request: (client: Client) => Promise<T>): Promise<T>;
  /** The resources that a client has subscribed to. A new connection subscribes to them again. */
  subscriptions: Set<string>;
  /** Receives the notifications that belong to no request. */
  onNotification?: (notification: Notification) => void;
  close(): Promise<void>;
}

/** Who answers the server's own requests, if no call's client can. */
export interface Clients {
  askable: Askable;
  ask: AskClient;
}

const NO_CLIENTS: Clients = {
  askable: {},
  ask: () => Promise.reject(new ProtocolError(ProtocolErrorCode.MethodNotFound, 'There is no client to ask.')),
};

/** How long calls get to finish before the server is stopped for an undo. */
const DRAIN_TIME = 10_000;

function whyNotStarted({ command, remote }: Launch, error: unknown): string {
  if (!remote) return `\`${command.map(shellWord).join(' ')}\` did not start as an MCP server: ${messageOf(error)}`;
  const cause = error instanceof Error && error.cause ? error.cause : error;
  const why = error instanceof SdkHttpError ? `HTTP ${error.status}, ${error.message}` : messageOf(cause);
  return `${httpTarget(remote.url)} did not answer as an MCP server: ${clip(why, 300)}`;
}

export async function startUpstream(launch: Launch, version: string, clients = NO_CLIENTS): Promise<RunningUpstream> {
  const { command, cwd, env, remote } = launch;
  const processes = new Set<ProcessTransport>();
  const calls = new Map<Promise<unknown>, Requester | undefined>();
  const subscriptions = new Set<string>();
  let current: Promise<Connection> | undefined;
  let stopped: Promise<unknown> | undefined;
  let running: RunningUpstream | undefined = undefined;
  let closed = false;

  const listeners: Listeners = {
    version,
    askable: clients.askable,
    notify: (notification) => running?.onNotification?.(notification),
    ask(request, signal) {
      // A request does not say which call it belongs to. The latest is the best guess.
      for (const requester of [...calls.values()].reverse()) {
        const answer = requester?.ask(request, signal);
        if (answer) return answer;
      }
      return clients.ask(request, signal);
    },
  };

  function newTransport(): Transport {
    if (remote) return new RemoteTransport(remote);
    for (const old of processes) if (!old.isRunning) processes.delete(old);
    const transport = new ProcessTransport(launch);
    processes.add(transport);
    return transport;
  }

  function connection(): Promise<Connection> {
    if (closed) return Promise.reject(new Unavailable('the MCP server has been stopped'));
    if (current) return current;
    const forget = (): void => void (current === opening && (current = undefined));
    const opening: Promise<Connection> = Connection.open(newTransport, listeners).then(
      (open) => {
        open.client.onclose = forget;
        for (const uri of subscriptions) open.client.subscribeResource({ uri }).catch(() => undefined);
        return open;
      },
      (error: unknown) => {
        forget();
        throw new Unavailable(whyNotStarted(launch, error));
      },
    );
    return (current = opening);
  }

  async function disconnect(): Promise<void> {
    const open = current;
    current = undefined;
    await open?.then(({ client }) => client.close()).catch(() => undefined);
  }

  /** Runs `request` once the server is up. If the server has forgotten the session, it ran nothing, and gets it again. */
  async function send<T>(request: (open: Connection) => Promise<T>, requester?: Requester): Promise<T> {
    while (stopped) await stopped;
    const opening = connection();
    const sending = opening.then((open) =>
      request(open).catch(async (error: unknown) => {
        if (!(open.transport instanceof RemoteTransport && open.transport.lostSession(error))) throw error;
        if (current === opening) current = undefined;
        // Other calls on the old session may still get their answers.
        void Promise.allSettled(calls.keys()).then(() => open.client.close());
        return request(await connection());
      }),
    );
    calls.set(sending, requester);
    return sending.finally(() => calls.delete(sending));
  }

  async function whileStopped<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    while (stopped) await stopped;
    const turn = (async () => {
      await pTimeout(Promise.allSettled(calls.keys()), { milliseconds: DRAIN_TIME, signal }).catch(() => undefined);
      if (signal?.aborted) throw new Unavailable('the MCP server was still busy, so it was not stopped');
      await disconnect();
      if ([...processes].some(({ isRunning }) => isRunning))
        throw new Unavailable('the MCP server did not exit when it was told to');
      return work();
    })();
    stopped = Promise.allSettled([turn]).then(() => (stopped = undefined));
    return turn;
  }

  function close(): Promise<void> {
    closed = true;
    return disconnect();
  }

  try {
    const { client: first } = await connection();
    const listed = first.getServerCapabilities()?.tools ? (await first.listTools()).tools : [];
    const tools = new Map(listed.map((tool) => [tool.name, tool]));
    const toolNamed = (name: string): UpstreamTool => tools.get(name) ?? { name, inputSchema: { type: 'object' } };
    running = {
      command,
      cwd,
      env,
      ...(remote ? { url: remote.url } : { whileStopped }),
      info: first.getServerVersion() ?? { name: remote ? new URL(remote.url).host : (command[0] ?? ''), version: '' },
      tools: [...tools.values()],
      call: (name, args, options = {}) =>
        send((open) => open.call(toolNamed(name), args, options), options.requester).catch((error: unknown) => {
          throw classifyError(error);
        }),
      client: () => send(({ client }) => Promise.resolve(client)),
      read: (request) => send(({ client }) => request(client)),
      subscriptions,
      close,
    };
    return running;
  } catch (error) {
    await close();
    const advice = remote
      ? 'Check the URL, which must be a streamable HTTP endpoint, and the headers'
      : `Check that the command runs by itself in ${cwd}`;
    throw new TakebackError('invalid-config', `${messageOf(error)}. ${advice}.`);
  }
}
