// The plans that a model has started from one live saga. Each is a saga of its own, named after that one.
import { createHash } from 'node:crypto';
import { TakebackError } from '../../contract/errors.js';
import { canonical } from '../../contract/json.js';
import { hasEnded, type Identity, type Ledger } from '../../contract/ledger.js';
import { clip } from '../../contract/text.js';
import { literal, sagaIdOf } from '../../history/locate.js';
import { send } from '../command.js';
import { type Link, reach } from '../link.js';
import { ledgerNow, sagaHandle } from '../saga.js';
import { startPlan } from '../start.js';
import { type AgentResult, planResult, resultOf } from './results.js';

/** Well within the minute after which many clients give up on a tool call. */
const PATIENCE = 20_000;
const RECENT = 20;

const hash = (value: unknown): string => createHash('sha256').update(canonical(value)).digest('hex');

export class Plans {
  readonly #prefix: string;
  /** Temporal's list lags, and a plan may be undone the moment after it has run. */
  readonly #started = new Set<string>();

  constructor(
    readonly link: Link,
    liveId: string,
    readonly identity: Identity,
  ) {
    this.#prefix = `${clip(liveId, 60)}:${hash([liveId, identity.agent, identity.user]).slice(0, 12)}:plan-`;
  }

  /** A model reaches no saga but these. */
  owns(id: string): boolean {
    return id.startsWith(this.#prefix) && /^[0-9a-f]+$/.test(id.slice(this.#prefix.length));
  }

  async start(plan: { goal?: string | null; steps: unknown[] }, callId: string): Promise<string> {
    const id = `${this.#prefix}${hash([callId, plan]).slice(0, 16)}`;
    await startPlan(this.link, { id, goal: plan.goal ?? undefined, steps: plan.steps }, this.identity);
    this.#started.add(id);
    return id;
  }

  ledger(id: string): Promise<Ledger> {
    return ledgerNow(this.link, id);
  }

  /** The ledger at its next stop, or as it is if that takes long. */
  async settle(id: string): Promise<Ledger> {
    try {
      return await sagaHandle(this.link, id).wait({ timeout: PATIENCE });
    } catch (error) {
      if (error instanceof TakebackError && (error.code === 'timeout' || error.code === 'no-worker'))
        return this.ledger(id);
      throw error;
    }
  }

  /** The latest plans, the newest first. */
  async recent(): Promise<Ledger[]> {
    const ids = new Set([...this.#started].slice(-RECENT));
    await reach(this.link, async () => {
      const query = `WorkflowId STARTS_WITH ${literal(this.#prefix)}`;
      for await (const { workflowId } of this.link.client.workflow.list({ query })) {
        if (ids.add(sagaIdOf(workflowId)).size >= 2 * RECENT) break;
      }
    });
    const ledgers = await Promise.all([...ids].filter((id) => this.owns(id)).map((id) => this.ledger(id)));
    return ledgers.sort((a, b) => b.startedAt.localeCompare(a.startedAt));
  }

  /** The reason that an undo records, by which a resend of it is known. */
  static markOf(callId: string): string {
    return `the agent asked (${hash(callId).slice(0, 16)})`;
  }

  /** What is past the point of no return, or stuck, is for an operator to decide. */
  async undo(ledger: Ledger, callId: string): Promise<AgentResult> {
    const { id, status, steps, decisions } = ledger;
    const reason = Plans.markOf(callId);
    const by = this.identity.agent ?? 'the agent';
    if (!decisions.some((decision) => decision.reason === reason)) {
      const final = steps.find(
        ({ call, state }) => call && call.tier >= 2 && (state === 'confirmed' || state === 'kept'),
      );
      const refuse = (why: string): AgentResult =>
        resultOf('not-undone', `Nothing was undone: ${why}.`, { action: id });
      if (final)
        return refuse(`the plan's step ${final.id} cannot be taken back, so an operator must decide about the rest`);
      if (status === 'undone' || status === 'invalid') return refuse('nothing of the plan remains');
      if (status === 'stuck' || (hasEnded(status) && status !== 'completed'))
        return refuse('the plan is in the hands of an operator');
      // A cancel, unlike an undo, parks if an irreversible step gets through meanwhile.
      await send(this.link, id, { action: status === 'completed' ? 'undo' : 'cancel', by, reason });
    }
    const after = await this.settle(id);
    // To an undo, "done" would mean that it was undone.
    if (after.status === 'completed')
      return resultOf('not-undone', 'Nothing was undone: the plan has no step that can be undone.', { action: id });
    return after.status === 'undone'
      ? resultOf('undone', 'Undone: nothing of the plan remains.', { action: id })
      : planResult(after);
  }
}
