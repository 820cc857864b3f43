// An MCP server as a child process.
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { agentEnvironment } from '../../../contract/agent-process.js';
import { LONGEST_TIMER } from '../../../contract/duration.js';
import { messageOf, TakebackError, Unavailable } from '../../../contract/errors.js';
import { LIMITS } from '../../../contract/limits.js';
import { shellWord } from '../../../contract/text.js';
import type { Upstream } from './contract.js';

export interface RunningUpstream extends Upstream {
  /** Starts the server again if it has exited. Throws `Unavailable` if it cannot. */
  client(): Promise<Client>;
  /** Hears the notifications that the server sends of its own accord. */
  onNotification?: (notification: { method: string; params?: Record<string, unknown> }) => void;
  close(): Promise<void>;
}

/** A first start through npx or uvx downloads the server. */
const START_TIMEOUT = 180_000;

export async function startUpstream(
  launch: Pick<Upstream, 'command' | 'cwd' | 'env'>,
  version: string,
): Promise<RunningUpstream> {
  const { command, cwd } = launch;
  const env = agentEnvironment(launch.env);
  const [program = '', ...args] = command;
  let current: Promise<Client> | undefined;
  let running: RunningUpstream | undefined = undefined;
  let closed = false;

  async function connect(): Promise<Client> {
    const client = new Client({ name: 'takeback', version });
    client.fallbackNotificationHandler = (notification) => Promise.resolve(running?.onNotification?.(notification));
    const maxBufferSize = LIMITS.wholeValueBytes;
    try {
      const transport = new StdioClientTransport({ command: program, args, cwd, env, maxBufferSize });
      await client.connect(transport, { timeout: START_TIMEOUT });
    } catch (error) {
      await client.close().catch(() => undefined);
      current = undefined;
      throw new Unavailable(
        `\`${command.map(shellWord).join(' ')}\` did not start as an MCP server: ${messageOf(error)}`,
      );
    }
    client.onclose = () => (current = undefined);
    return client;
  }
  const client = (): Promise<Client> =>
    closed ? Promise.reject(new Unavailable('the MCP server has been stopped')) : (current ??= connect());
  const close = async (): Promise<void> => {
    closed = true;
    await current?.then((open) => open.close()).catch(() => undefined);
  };

  try {
    const first = await client();
    running = {
      ...launch,
      info: first.getServerVersion() ?? { name: program, version: '' },
      tools: first.getServerCapabilities()?.tools ? (await first.listTools()).tools : [],
      // Not `callTool`, which throws away an answer that misses its output schema, although the call has happened.
      call: async (name, given, options = {}) =>
        (await client()).request(
          { method: 'tools/call', params: { name, arguments: given } },
          // Where the caller gives a signal, that sets the time limit.
          { ...options, ...(options.signal && { timeout: LONGEST_TIMER }) },
        ),
      client,
      close,
    };
    return running;
  } catch (error) {
    await close();
    throw new TakebackError('invalid-config', `${messageOf(error)}. Check that the command runs by itself in ${cwd}.`);
  }
}
