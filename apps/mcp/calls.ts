// Tool calls from every connection, into one live saga.
import { randomUUID } from 'node:crypto';
import {
  type CallToolRequest,
  type CallToolResult,
  inputRequired,
  type InputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
} from '@modelcontextprotocol/server';
import type { Config } from '../../contract/config.js';
import { withoutCredentials } from '../../platform/environment/credentials.js';
import { messageOf, TakebackError } from '../../contract/errors.js';
import { isObject } from '../../contract/common/json.js';
import type { Gate } from '../../contract/ledger/ledger.js';
import { withRoundedNumbers } from '../../platform/mcp/exact-numbers.js';
import type { Requester } from '../../platform/mcp/requester.js';
import { excerpt, oneLine } from '../../contract/common/text.js';
import { awaitedAnswer } from '../../contract/ledger/deferral.js';
import { resolveId } from '../../client/branches.js';
import { type LiveSaga, originOf } from '../../client/live.js';
import { actionIdOf } from '../../client/agents/actions.js';
import { type AgentResult, hasResult, outdatedBy, resultOf } from '../../client/agents/results.js';
import { type AgentSession, agentSession } from '../../client/agents/session.js';
import { canAnswer } from './clients.js';
import type { Offer } from './listing.js';
import { type Incoming, PendingCall } from './pending.js';
import { isServerAnswer, mcpResult, withUpdates } from './results.js';

const QUESTIONS_KEPT = 200;

export class Calls {
  #opening: Promise<{ id: string; session: AgentSession }> | undefined;
  #session: AgentSession | undefined;
  readonly #undelivered: AgentResult[] = [];
  /** The questions put to the user, by a random token: a gate's code never leaves this process. */
  readonly #questions = new Map<string, { callId: string; gate: string }>();
  /** The calls whose client is answering a question of the server's. */
  readonly #paused = new Map<string, PendingCall>();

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
    const { taskQueue } = await link.backend.locate((await resolveId(link, live.id)).root);
    if (taskQueue !== link.taskQueue)
      throw new TakebackError('id-in-use', `Saga ${live.id} was opened with other tools. Give another --id.`);
    const session = (this.#session = agentSession(live, this.config, { onUpdate: this.onUpdate }));
    // What was waiting before a restart is watched again.
    const waiting = (await live.ledger()).steps.filter((step) => !step.live?.settledAt || awaitedAnswer(step));
    for (const id of new Set(waiting.map(actionIdOf)))
      this.#undelivered.push(...((await session.call('action_status', { id })).updates ?? []));
    return { id: live.id, session };
  }

  stop(): void {
    this.#session?.stop();
  }

  call(params: CallToolRequest['params'], incoming: Incoming): Promise<CallToolResult | InputRequiredResult> {
    const { name, arguments: args = {} } = params;
    const offer = this.offers.get(name);
    if (!offer) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${excerpt(name)}.`);
    return PendingCall.serve(incoming, this.#paused, async (pending) => {
      const { wrapped, direct, takesUpdates } = offer;
      if (!wrapped || !direct || (await wrapped.screen?.(args, { signal: pending.gone })))
        return this.#throughSaga(params, offer, incoming, pending);
      const answer = await wrapped.upstream
        .call(wrapped.listed.name, args, { signal: pending.gone, requester: readerOf(pending) })
        .catch(rethrowMasked);
      return withUpdates(withoutCredentials(answer), takesUpdates ? this.#takeUpdates(pending.gone) : []);
    });
  }

  /** Only a wrapped server can be sent a number with all its digits. The saga refuses such an id for any other tool. */
  #argumentsFor(name: string, args: Record<string, unknown>): unknown {
    if (this.offers.get(name)?.wrapped) return args;
    if (name !== 'run_plan' || !Array.isArray(args.steps)) return withRoundedNumbers(args);
    const isWrapped = (step: unknown): boolean =>
      isObject(step) && Boolean(this.offers.get(String(step.tool).replaceAll('.', '_'))?.wrapped);
    return { ...args, steps: args.steps.map((step: unknown) => (isWrapped(step) ? step : withRoundedNumbers(step))) };
  }

  async #throughSaga(
    { name, arguments: args = {}, _meta }: CallToolRequest['params'],
    { wrapped }: Offer,
    { context: { mcpReq }, capabilities, session }: Incoming,
    pending: PendingCall,
  ): Promise<CallToolResult | InputRequiredResult> {
    // A request's own id starts again with each connection, so it cannot stand for a call.
    const given = _meta?.['takeback/callId'];
    let saga;
    try {
      saga = await this.ready();
      // The client gave up while Temporal was starting, and may send the call again.
      pending.gone.throwIfAborted();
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
    const answered = wrapped?.requesters.add(pending, args);
    const { updates = [], ...outcome } = await saga.session
      .call(name, this.#argumentsFor(name, args), { callId, confirm, session })
      .catch(inDoubt)
      .finally(answered);
    this.#undelivered.push(...updates);
    // The client will not read this answer.
    if (pending.gone.aborted && outcome.action !== undefined) this.#undelivered.push(outcome);
    if (unasked && canAnswer(capabilities, { method: 'elicitation/create' })) return this.#ask(unasked, callId);

    const { status, result, action = '' } = outcome;
    // The server's own error may quote a secret, and the step's message has the same words without it.
    const error = wrapped?.tool.secrets?.length ? undefined : wrapped?.errorOf(saga.id, action);
    const answer = hasResult(status) ? result : withoutCredentials(error);
    // An undelivered "done" is no longer true of what has just been undone.
    const outdated = [action, ...outdatedBy(outcome)];
    const fresh = this.#takeUpdates(pending.gone).filter((update) => !outdated.some((each) => each === update.action));
    return mcpResult(
      { ...outcome, ...(fresh.length > 0 && { updates: fresh }) },
      wrapped && isServerAnswer(answer) ? answer : undefined,
    );
  }

  /** A result that the client has given up on carries no updates, since nobody would read them. */
  #takeUpdates(signal: AbortSignal): AgentResult[] {
    return signal.aborted ? [] : [...this.#undelivered.splice(0), ...(this.#session?.takeUpdates() ?? [])];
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

/** A read ends through its signal, at once: there is no outcome to wait for after a cancel. */
function readerOf(pending: PendingCall): Requester {
  const { meta, onprogress } = pending;
  return { meta, onprogress, cancelled: new AbortController().signal, ask: pending.ask.bind(pending) };
}

function rethrowMasked(error: unknown): never {
  const { code, data } =
    error instanceof ProtocolError ? error : { code: ProtocolErrorCode.InternalError, data: undefined };
  throw new ProtocolError(code, withoutCredentials(messageOf(error)), withoutCredentials(data));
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
