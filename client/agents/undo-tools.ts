// The model's tools for undoing and listing. A plan that it started counts as one action.
import { hasEnded, type Ledger, type Step } from '../../contract/ledger/ledger.js';
import type { Action, UndoSelector } from '../../contract/ledger/live.js';
import {
  effectsOf,
  hasRequest,
  isOfSession,
  offerCandidate,
  replyFor,
  undoable,
  undoReply,
  wasTakenBackByOthers,
} from '../../workflows/machine/index.js';
import { type LiveSaga, undoDigest } from '../live.js';
import { notUndoneAgain, type SendIds } from './call-ids.js';
import { Plans } from './plans.js';
import {
  type AgentResult,
  MAX_LISTED,
  countUnlisted,
  planResult,
  resultOf,
  statusOfCall,
  undoResult,
} from './results.js';
import { type Updates, undoUpdates } from './updates.js';

export class UndoTools {
  constructor(
    readonly live: LiveSaga,
    readonly plans: Plans,
    readonly updates: Updates,
  ) {}

  /** "That" is the latest single call or plan that has had an effect, or still waits to. */
  async undoLast(send: SendIds): Promise<AgentResult> {
    const { callId, session } = send;
    const ledger = await this.live.ledger();
    const recent = await this.plans.recent(ledger);
    const resent = recent.find((plan) => Plans.wasAsked(plan, callId));
    if (resent) return this.plans.undo(resent, send);

    const [plan] = recent
      .filter((each) => undoableEffects(each).length > 0 || !(each.stop ?? hasEnded(each.status)))
      .sort((a, b) => latestAction(b) - latestAction(a));
    const taken = hasRequest(ledger, undoDigest(callId));
    if (!plan || taken || latestAction(plan) <= latestAction(ledger)) return this.undoCalls({}, send);

    const sender = ledger.live?.notes?.find(({ key }) => key === plan.id)?.value;
    if (session === undefined || isOfSession(sender, session)) return this.plans.undo(plan, send);
    return undoResult(undoReply(ledger, offerCandidate(actionOf(plan), plan.startedAt, this.plans.link.backend.now())));
  }

  /** An action that is named by its id can be undone only once, so asking again is safe. */
  async undoById(id: string, send: SendIds): Promise<AgentResult> {
    const again = { ...send, callId: send.repeatableId };
    return this.plans.owns(id)
      ? this.plans.undo(await this.plans.ledger(id), again)
      : this.undoCalls({ step: id }, again);
  }

  async undoCalls(select: UndoSelector, send: SendIds): Promise<AgentResult> {
    const { callId, sender, session } = send;
    const reply = await this.live.undo({ ...select, callId, sender, session });
    if (send.mayBeOtherCall(reply.sender)) return notUndoneAgain();
    const result = undoResult(reply);
    const digest = undoDigest(callId, select);
    if (result.kept) this.updates.watch(digest, undoUpdates(this.live, digest, result));
    return result;
  }

  async listActions(): Promise<AgentResult> {
    const ledger = await this.live.ledger();
    const waiting = ledger.steps
      .filter((step) => !step.live?.settledAt || step.state === 'undoing')
      .map(({ id, tool, call }): Action => ({ step: id, tool, summary: call?.summary ?? tool }));
    const all = [...waiting, ...undoable(ledger, this.plans.link.backend.now())];
    const calls = all.slice(0, MAX_LISTED).flatMap((action) => {
      const reply = replyFor(ledger, action.step);
      return reply ? [{ ...action, status: statusOfCall(reply) }] : [];
    });
    const plans = (await this.plans.recent(ledger))
      .filter(({ status }) => status !== 'undone' && status !== 'invalid')
      .map((plan) => ({ ...actionOf(plan), status: planResult(plan).status }));
    const actions = [...calls, ...plans];
    return resultOf(
      'done',
      `${actions.length > 0 ? 'These are the recent plans, and the calls that wait or can be undone' : 'There is nothing to undo'}. A call that ran and cannot be undone is not listed.`,
      { actions, unlisted: countUnlisted(all) || undefined },
    );
  }
}

const actionOf = ({ id, goal }: Ledger): Action => ({ step: id, tool: 'run_plan', summary: goal ?? 'A plan' });

/** Leaves out what someone else has put back, so that it does not hide earlier actions. */
const undoableEffects = (ledger: Ledger): Step[] => effectsOf(ledger).filter((step) => !wasTakenBackByOthers(step));

function latestAction(ledger: Ledger): number {
  const sentAt = (step: Step): number => Date.parse(step.attempts.at(-1)?.startedAt ?? '') || 0;
  const waitingSince = ledger.gates
    .filter(({ kind, step }) => kind !== 'undo' && replyFor(ledger, step)?.call?.reversibility !== 'read')
    .map(({ openedAt }) => Date.parse(openedAt));
  return Math.max(
    ledger.live ? 0 : Date.parse(ledger.startedAt),
    ...waitingSince,
    ...undoableEffects(ledger).map(sentAt),
  );
}
