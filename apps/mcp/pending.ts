// A tool call while its client waits: progress and the server's questions go out, and a cancel comes in.
import { randomUUID } from 'node:crypto';
import {
  type CallToolResult,
  type ClientCapabilities,
  type InputRequest,
  inputRequired,
  type InputRequiredResult,
  type Progress,
  SdkError,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { withoutCredentials } from '../../platform/environment/credentials.js';
import { LONGEST_TIMER } from '../../contract/common/duration.js';
import type { Requester, ServerRequest } from '../../platform/mcp/requester.js';
import { canAnswer } from './clients.js';

type Answer = CallToolResult | InputRequiredResult;

/** One `tools/call` request. */
export interface Incoming {
  context: ServerContext;
  era: 'legacy' | 'modern';
  capabilities: ClientCapabilities | undefined;
  session: string;
}

interface Question {
  request: ServerRequest;
  resolve(answer: unknown): void;
  reject(error: Error): void;
}

/** How long a call is kept for a client that went off to answer a question. */
const ANSWER_TIME = 3_600_000;

/**
 * From July 2026 a client cannot be asked during a request. The request ends with the question, and the client sends it
 * again with the answer. The call to the server goes on meanwhile, so one call can span several requests.
 */
export class PendingCall implements Requester {
  readonly #cancelled = new AbortController();
  readonly #gone = new AbortController();
  readonly #questions: Question[] = [];
  #incoming: Incoming;
  #outcome?: Promise<Answer>;
  #onQuestion?: () => void;

  readonly cancelled: AbortSignal = this.#cancelled.signal;
  /** Aborted when nobody will read the answer: after a cancel, and also when the connection has closed. */
  readonly gone: AbortSignal = this.#gone.signal;
  readonly meta: Requester['meta'];
  readonly onprogress: Requester['onprogress'];

  private constructor(incoming: Incoming) {
    this.#incoming = incoming;
    const { progressToken, 'takeback/callId': _callId, ...meta } = incoming.context.mcpReq._meta ?? {};
    if (Object.keys(meta).length > 0) this.meta = meta;
    if (progressToken !== undefined) this.onprogress = (progress) => this.#report(progress);
  }

  /** Starts the call, or goes on with the one in `paused` that the request answers a question of. */
  static async serve(
    incoming: Incoming,
    paused: Map<string, PendingCall>,
    start: (call: PendingCall) => Promise<Answer>,
  ): Promise<Answer> {
    const { signal, inputResponses } = incoming.context.mcpReq;
    const token = incoming.context.mcpReq.requestState<string>() ?? '';
    const call = paused.get(token) ?? new PendingCall(incoming);
    call.#incoming = incoming;
    if (paused.delete(token)) {
      const question = call.#questions.shift();
      if (inputResponses?.server) question?.resolve(inputResponses.server);
      else question?.reject(new Error('The client gave no answer.'));
    }

    const leave = (): void => call.#leave(signal.reason);
    signal.addEventListener('abort', leave);
    if (signal.aborted) leave();
    const asked = new Promise<undefined>((resolve) => (call.#onQuestion = () => resolve(undefined)));
    if (call.#questions.length > 0) call.#onQuestion?.();
    const answer = await Promise.race([(call.#outcome ??= start(call)), asked]).finally(() =>
      signal.removeEventListener('abort', leave),
    );
    if (answer) return answer;

    const requestState = randomUUID();
    paused.set(requestState, call);
    setTimeout(() => paused.delete(requestState) && call.#abandon(), ANSWER_TIME).unref();
    return inputRequired({ inputRequests: { server: call.#questions[0]?.request as InputRequest }, requestState });
  }

  ask(given: ServerRequest, signal: AbortSignal): Promise<unknown> | undefined {
    const { context, era, capabilities } = this.#incoming;
    if (this.gone.aborted || !canAnswer(capabilities, given)) return undefined;
    const request = withoutCredentials(given);
    if (era === 'legacy') return context.mcpReq.send(request, { signal, timeout: LONGEST_TIMER });
    return new Promise((resolve, reject) => {
      this.#questions.push({ request, resolve, reject });
      this.#onQuestion?.();
    });
  }

  #report(progress: Progress): void {
    const { mcpReq } = this.#incoming.context;
    const params = { ...withoutCredentials(progress), progressToken: mcpReq._meta?.progressToken };
    if (!this.gone.aborted) mcpReq.notify({ method: 'notifications/progress', params }).catch(() => undefined);
  }

  /** A write outlives its connection. But over HTTP from July 2026, closing the connection is how a client cancels. */
  #leave(reason: unknown): void {
    const { era, context } = this.#incoming;
    if (!(reason instanceof SdkError) || (era === 'modern' && context.http)) this.#cancelled.abort(reason);
    this.#abandon(reason);
  }

  #abandon(reason?: unknown): void {
    this.#gone.abort(reason);
    for (const question of this.#questions.splice(0)) question.reject(new Error('The client gave no answer.'));
  }
}
