// One connection to a wrapped server: its handshake, and a tool call on it.
import {
  Client,
  isJSONRPCRequest,
  ProtocolError,
  type RequestId,
  type RequestOptions,
  SdkHttpError,
  specTypeSchemas,
  type Transport,
  UnsupportedProtocolVersionError,
} from '@modelcontextprotocol/client';
import { z } from 'zod';
import { LONGEST_TIMER } from '../../contract/common/duration.js';
import { messageOf, Refused } from '../../contract/errors.js';
import {
  type Askable,
  type AskClient,
  CAPABILITY_FOR,
  type Requester,
  type ServerRequest,
} from '../../platform/mcp/requester.js';
import type { CallToolResult, UpstreamTool } from './contract.js';
import { fixToolList } from './listed.js';

export type Notification = { method: string; params?: Record<string, unknown> };

export interface Listeners {
  version: string;
  /** What the server is told that its client can answer. */
  askable: Askable;
  ask: AskClient;
  notify(notification: Notification): void;
}

export interface CallOptions {
  signal?: AbortSignal;
  requester?: Requester;
}

/** A first start through npx or uvx downloads the server. */
const START_TIMEOUT = 180_000;
/** A server may finish a call that was cancelled. Its answer then saves a person from having to check. */
const ANSWER_AFTER_CANCEL = 10_000;

const CREATED_TASK = z.looseObject({ task: z.looseObject({ taskId: z.string() }) });

export class Connection {
  readonly client: Client;
  /** The ids of a call's requests, by its arguments. From July 2026, each question of the server's starts a new request. */
  readonly #ids = new WeakMap<object, RequestId[]>();

  private constructor(
    readonly transport: Transport,
    listeners: Listeners,
    mode: 'legacy' | 'auto',
  ) {
    const { version, askable } = listeners;
    this.client = new Client({ name: 'takeback', version }, { capabilities: askable, versionNegotiation: { mode } });
    this.client.fallbackNotificationHandler = (notification) => Promise.resolve(listeners.notify(notification));
    for (const method of Object.keys(CAPABILITY_FOR) as ServerRequest['method'][]) {
      if (!askable[CAPABILITY_FOR[method]]) continue;
      this.client.setRequestHandler(
        method,
        ({ params }, { mcpReq }) => listeners.ask({ method, params }, mcpReq.signal) as Promise<never>,
      );
    }
    // The SDK calls a handler that is already there before its own.
    transport.onmessage = fixToolList;
    const send = transport.send.bind(transport);
    transport.send = (message, options) => {
      if (isJSONRPCRequest(message) && message.method === 'tools/call')
        this.#ids.get(message.params?.arguments as object)?.push(message.id);
      return send(message, options);
    };
  }

  /** Tries the handshake of 2025 first: many servers exit or hang on any other first message. */
  static async open(newTransport: () => Transport, listeners: Listeners): Promise<Connection> {
    async function attempt(mode: 'legacy' | 'auto'): Promise<Connection> {
      const connection = new Connection(newTransport(), listeners, mode);
      await connection.client
        .connect(connection.transport, { timeout: START_TIMEOUT })
        .catch(async (error: unknown) => {
          await connection.transport.close();
          throw error;
        });
      return connection;
    }
    return attempt('legacy').catch((first: unknown) => {
      if (!(first instanceof ProtocolError || (first instanceof SdkHttpError && [400, 404].includes(first.status))))
        throw first;
      return attempt('auto').catch((second: unknown) => {
        throw first instanceof UnsupportedProtocolVersionError ? second : first;
      });
    });
  }

  async call(tool: UpstreamTool, given: object, { signal, requester }: CallOptions): Promise<CallToolResult> {
    if (requester?.cancelled.aborted) throw new Refused('the client cancelled the call');
    const params = { name: tool.name, arguments: { ...given }, ...(requester?.meta && { _meta: requester.meta }) };
    const ids: RequestId[] = [];
    this.#ids.set(params.arguments, ids);
    const giveUp = new AbortController();
    const options: RequestOptions = {
      signal: signal ? AbortSignal.any([signal, giveUp.signal]) : giveUp.signal,
      onprogress: requester?.onprogress,
      // Where the caller gives a signal, that sets the time limit.
      ...(signal && { timeout: LONGEST_TIMER }),
    };
    let taskId: string | undefined;
    let timer: NodeJS.Timeout | undefined;
    const cancelTask = (): void =>
      void this.client.request({ method: 'tasks/cancel', params: { taskId } }, z.unknown()).catch(() => undefined);
    const cancel = (): void => {
      const stopWaiting = (): void => giveUp.abort('the client cancelled the call, and the server has not answered');
      // Over HTTP from July 2026, the only way to cancel is to close the stream that would carry the answer.
      if (this.client.getProtocolEra() === 'modern' && this.transport.hasPerRequestStream) return stopWaiting();
      timer = setTimeout(stopWaiting, ANSWER_AFTER_CANCEL).unref();
      if (taskId !== undefined) return cancelTask();
      const [requestId, reason] = [ids.at(-1), requester?.cancelled.reason as unknown];
      const cancelled = { requestId, ...(typeof reason === 'string' && { reason }) };
      this.client.notification({ method: 'notifications/cancelled', params: cancelled }).catch(() => undefined);
    };

    requester?.cancelled.addEventListener('abort', cancel);
    try {
      // With no output schema the SDK keeps an answer that misses it, as it must: the call has happened.
      const toolDefinition = { ...tool, outputSchema: undefined };
      if (tool.execution?.taskSupport !== 'required')
        return await this.client.callTool(params, { ...options, toolDefinition });

      const request = { method: 'tools/call', params: { ...params, task: {} } };
      ({ taskId } = (await this.client.request(request, CREATED_TASK, options)).task);
      if (requester?.cancelled.aborted) cancelTask();
      // The server answers this when the task ends.
      const result = { method: 'tasks/result', params: { taskId } };
      return await this.client.request(result, specTypeSchemas.CallToolResult, options);
    } catch (error) {
      if (taskId !== undefined && options.signal?.aborted) cancelTask();
      // The first request was sent, so the refusal of a later one does not prove that nothing happened.
      const hadBegun = taskId !== undefined || ids.length > 1;
      throw hadBegun && !(error instanceof ProtocolError) ? new Error(messageOf(error)) : error;
    } finally {
      clearTimeout(timer);
      requester?.cancelled.removeEventListener('abort', cancel);
    }
  }
}
