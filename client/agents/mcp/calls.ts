// Tool calls from every connection, into one live saga.
import { randomUUID } from 'node:crypto';
import {
  type CallToolRequest,
  type CallToolResult,
  inputRequired,
  type InputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
} from '@modelcontextprotocol/server';
import type { Config } from '../../../contract/config.js';
import { withoutCredentials } from '../../../contract/credentials.js';
import { messageOf, TakebackError } from '../../../contract/errors.js';
import { isObject } from '../../../contract/json.js';
import type { Gate } from '../../../contract/ledger.js';
import { excerpt, oneLine } from '../../../contract/text.js';
import { locate } from '../../../history/locate.js';
import { reach } from '../../link.js';
import { type LiveSaga, originOf } from '../../live.js';
import { type AgentResult, hasResult, resultOf } from '../results.js';
import { type AgentSession, agentSession } from '../session.js';
import type { Offer } from './listing.js';
import { isServerAnswer, mcpResult, withUpdates } from './results.js';

const QUESTIONS_KEPT = 200;

export class Calls {
  #opening: Promise<{ id: string; session: AgentSession }> | undefined;
  #session: AgentSession | undefined;
  readonly #untold: AgentResult[] = [];
  /** The questions put to the user, by a random token: a gate's code never leaves this process. */
  readonly #questions = new Map<string, { callId: string; gate: string }>();

  constructor(
    readonly config: Config,
    readonly offers: Map<string, Offer>,
    readonly open: () => Promise<LiveSaga>,
    readonly onUpdate: (update: AgentResult) => void,
  ) {}

  /** Opens the saga once. After a failure, the next call tries again. */
  ready(): Promise<{ id: string; session: AgentSession }> {
    return (this.#opening ??= this.#attach().catch((error: unknown) => {
      this.#opening = undefined;
      throw error;
    }));
  }

  async #attach(): Promise<{ id: string; session: AgentSession }> {
    const live = await this.open();
    const { link } = originOf(live);
    const { taskQueue } = await reach(link, () => locate(link.client, live.id));
    if (taskQueue !== link.taskQueue)
      throw new TakebackError('id-in-use', `Saga ${live.id} was opened with other tools. Give another --id.`);
    const session = (this.#session = agentSession(live, this.config, { onUpdate: this.onUpdate }));
    // What was waiting before a restart is watched again.
    for (const step of (await live.ledger()).steps.filter((each) => !each.live?.settledAt))
      this.#untold.push(...((await session.call('action_status', { id: step.id })).updates ?? []));
    return { id: live.id, session };
  }

  stop(): void {
    this.#session?.stop();
  }

  async call(
    { name, arguments: args = {}, _meta }: CallToolRequest['params'],
    { mcpReq }: ServerContext,
    { canAsk, session }: { canAsk: boolean; session: string },
  ): Promise<CallToolResult | InputRequiredResult> {
    const offer = this.offers.get(name);
    if (!offer) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${excerpt(name)}.`);
    const { wrapped, direct } = offer;
    if (wrapped && direct && !(await wrapped.screen?.(args, mcpReq.signal))) {
      const progressToken = _meta?.progressToken;
      const answer = await wrapped.upstream.call(wrapped.listed.name, args, {
        signal: mcpReq.signal,
        ...(progressToken !== undefined && {
          onprogress: (progress) =>
            void mcpReq
              .notify({ method: 'notifications/progress', params: { ...progress, progressToken } })
              .catch(() => undefined),
        }),
      });
      return withUpdates(withoutCredentials(answer), this.#news(mcpReq.signal));
    }

    // A request's own id starts again with each connection, so it cannot stand for a call.
    const given = _meta?.['takeback/callId'];
    let saga;
    try {
      saga = await this.ready();
      // The client gave up while Temporal was starting, and may send the call again.
      mcpReq.signal.throwIfAborted();
    } catch (error) {
      const why = oneLine(messageOf(error));
      // These ask about a call that may have been made before, and "stopped" would say that it had no effect.
      if (name === 'action_status' || typeof given === 'string')
        return mcpResult(resultOf('unknown', `Nothing was sent now, and what ran before cannot be looked up: ${why}`));
      return mcpResult(resultOf('stopped', `Nothing was run: ${why}`));
    }

    const token = mcpReq.requestState<string>() ?? '';
    const question = this.#questions.get(token);
    this.#questions.delete(token);
    const callId = question?.callId ?? (typeof given === 'string' ? given : randomUUID());
    let unasked: Gate | undefined;
    const confirm = (gate: Gate): boolean | undefined => {
      if (gate.code === question?.gate) return answerIn(mcpReq.inputResponses?.confirm);
      unasked = gate;
      return undefined;
    };
    const { updates = [], ...outcome } = await saga.session
      .call(name, args, { callId, confirm, session })
      .catch(inDoubt);
    this.#untold.push(...updates);
    if (unasked && canAsk) return this.#ask(unasked, callId);

    const { status, result, action = '' } = outcome;
    // The server's own error may quote a secret, and the step's message has the same words without it.
    const error = wrapped?.tool.secrets?.length ? undefined : wrapped?.errorOf(saga.id, action);
    const answer = hasResult(status) ? result : withoutCredentials(error);
    const news = this.#news(mcpReq.signal).filter((update) => update.action !== action);
    return mcpResult(
      { ...outcome, ...(news.length > 0 && { updates: news }) },
      wrapped && isServerAnswer(answer) ? answer : undefined,
    );
  }

  /** A result that the client has given up on carries no news, since nobody would read it. */
  #news(signal: AbortSignal): AgentResult[] {
    return signal.aborted ? [] : [...this.#untold.splice(0), ...(this.#session?.takeUpdates() ?? [])];
  }

  #ask(gate: Gate, callId: string): InputRequiredResult {
    const requestState = randomUUID();
    this.#questions.set(requestState, { callId, gate: gate.code });
    for (const oldest of [...this.#questions.keys()].slice(0, -QUESTIONS_KEPT)) this.#questions.delete(oldest);
    const confirm = inputRequired.elicit({
      message: `Go ahead with this? ${oneLine(gate.summary)}`,
      requestedSchema: { type: 'object', properties: {} },
    });
    return inputRequired({ inputRequests: { confirm }, requestState });
  }
}

/** A dismissed question is no answer. */
function answerIn(response: unknown): boolean | undefined {
  const action = isObject(response) ? response.action : undefined;
  return action === 'accept' ? true : action === 'decline' ? false : undefined;
}

/** The saga may have taken the call before contact was lost. */
function inDoubt(error: unknown): AgentResult {
  return resultOf(
    'unknown',
    `The call may have gone through, or may still be carried out: ${oneLine(messageOf(error))}`,
    {
      next: 'Do not call it again, since it could then happen twice. Look for it with list_actions.',
    },
  );
}
