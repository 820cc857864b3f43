// Before a plan was a branch of its conversation, each was a saga of its own, named after the conversation and noted in it.
// No more are started. A model can still read and undo those that exist.
import { createHash } from 'node:crypto';
import pLimit from 'p-limit';
import { TakebackError } from '../../contract/errors.js';
import { canonical } from '../../contract/common/json.js';
import { hasEnded, type Identity, type Ledger } from '../../contract/ledger/ledger.js';
import { savedNote } from '../../contract/ledger/saved.js';
import { clip } from '../../contract/common/text.js';
import { effectsOf, wasTakenBackByOthers } from '../../workflows/machine/index.js';
import { send } from '../command.js';
import { type Link, unlessNotFound } from '../link.js';
import { ledgerNow } from '../read.js';
import { notUndoneAgain, type SendIds } from './call-ids.js';
import { settle, type StartedPlan } from './run-plan.js';
import { type AgentResult, planResult, resultOf } from './results.js';

const RECENT = 40;
const READ_AT_ONCE = 8;

const hash = (value: unknown): string => createHash('sha256').update(canonical(value)).digest('hex');

const tokenOf = (id: string): string => hash(id).slice(0, 16);

export class Plans {
  readonly #prefix: string;
  /** The plans of a saga that was opened before plans were noted. They are listed once. */
  #unnoted: string[] | undefined;

  constructor(
    readonly link: Link,
    liveId: string,
    readonly identity: Identity,
  ) {
    this.#prefix = `${clip(liveId, 60)}:${hash([liveId, identity.agent, identity.user]).slice(0, 12)}:plan-`;
  }

  /** A model can read and undo only these sagas. */
  owns(id: string): boolean {
    return id.startsWith(this.#prefix) && /^[0-9a-f]+$/.test(id.slice(this.#prefix.length));
  }

  /** The plan that this call has already started, if any, and the sender that did so. */
  async startedBy({ live }: Ledger, callId: string, plan: object): Promise<StartedPlan | undefined> {
    const id = `${this.#prefix}${hash([callId, plan]).slice(0, 16)}`;
    const note = live?.notes?.find(({ key }) => key === id);
    const ledger = note || !live?.notesPlans ? await unlessNotFound(this.ledger(id)) : undefined;
    return ledger && { ledger, first: note?.value };
  }

  ledger(id: string): Promise<Ledger> {
    return ledgerNow(this.link, id);
  }

  /** The latest plans of this live saga, the newest first. */
  async recent({ live }: Ledger): Promise<Ledger[]> {
    const noted = (live?.notes ?? []).flatMap(({ kind, key }) => (kind === 'plan' ? [key] : []));
    const unnoted = !live || live.notesPlans ? [] : (this.#unnoted ??= await this.#listed());
    const ids = [...new Set([...unnoted, ...noted.slice(-RECENT)])].filter((id) => this.owns(id));
    // A noted plan may never have started, or may be past retention.
    const ledgers = await pLimit(READ_AT_ONCE).map(ids, (id) => unlessNotFound(this.ledger(id)));
    return ledgers.filter((ledger) => ledger !== undefined).sort((a, b) => b.startedAt.localeCompare(a.startedAt));
  }

  async #listed(): Promise<string[]> {
    const runs = await this.link.backend.listRuns({ idPrefix: this.#prefix, limit: 1000 });
    return [...new Set(runs.map(({ saga }) => saga))].filter((id) => this.owns(id)).slice(0, RECENT);
  }

  /** Whether an undo of the plan was asked for under this call id, or by this sender. The decision records a token of each. */
  static wasAsked({ decisions }: Ledger, by: string): boolean {
    return decisions.some(({ reason }) => reason?.includes(tokenOf(by)));
  }

  /** What is past the point of no return, or stuck, is for an operator to decide. */
  async undo(ledger: Ledger, asked: SendIds): Promise<AgentResult> {
    const { id, status, steps } = ledger;
    const { callId, sender } = asked;
    const reason = `the agent asked (${tokenOf(callId)}, ${tokenOf(sender)})`;
    const by = this.identity.agent ?? 'the agent';
    if (Plans.wasAsked(ledger, callId)) {
      if (asked.mayBeOtherCall(Plans.wasAsked(ledger, sender) ? sender : undefined)) return notUndoneAgain();
    } else {
      const final = steps.find(
        ({ call, state }) => call && call.tier >= 2 && (state === 'confirmed' || state === 'kept'),
      );
      const refuse = (why: string): AgentResult =>
        resultOf('not-undone', `Nothing was undone: ${why}.`, { action: id });
      if (final)
        return refuse(`the plan's step ${final.id} cannot be taken back, so an operator must decide about the rest`);
      if (status === 'undone' || status === 'invalid') return refuse('nothing of the plan remains');
      const effects = effectsOf(ledger);
      const putBack = status === 'partly-undone' && effects.length > 0 && effects.every(wasTakenBackByOthers);
      if (status === 'stuck' || (hasEnded(status) && status !== 'completed' && !putBack))
        return refuse('the plan is in the hands of an operator');
      // A cancel, unlike an undo, parks if an irreversible step gets through meanwhile.
      await send(this.link, id, { action: hasEnded(status) ? 'undo' : 'cancel', by, reason });
    }
    const after = await settle(this.link, id).catch((cause: unknown) => {
      // The undo has been asked for, whatever the error's code says.
      throw new TakebackError('timeout', `The undo of ${id} got no answer, and may still be carried out.`, { cause });
    });
    // To an undo, "done" would mean that it was undone.
    if (after.status === 'completed')
      return resultOf('not-undone', 'Nothing was undone: the plan has no step that can be undone.', { action: id });
    return after.status === 'undone'
      ? resultOf('undone', `Undone: nothing of the plan remains.${savedNote(id, after.steps)}`, { action: id })
      : planResult(after);
  }
}
