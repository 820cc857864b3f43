// The model's tools for undoing. A plan that it started counts as one action.
import { plural } from '../../contract/common/text.js';
import { hasEnded, type Ledger, type Step } from '../../contract/ledger/ledger.js';
import type { UndoReply, UndoSelector } from '../../contract/ledger/live.js';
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
import { type LiveSaga, originOf, undoDigest } from '../live.js';
import { actionIdOf, actionOfPlan } from './actions.js';
import { notUndoneAgain, type SendIds } from './call-ids.js';
import { Plans } from './plans.js';
import { type AgentResult, asCandidate } from './results.js';
import { undoResult } from './undo-results.js';
import { type Updates, undoUpdates } from './updates.js';

const MAX_CANDIDATES = 10;
const NO_TURNS =
  'Do not say that everything is undone. Give undo_action the id of each other action that you made for that message, the latest first. If you are not sure which they are, ask the user.';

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
    const taken = hasRequest(ledger, this.#digest(callId));
    if (!plan || taken || latestAction(plan) <= latestAction(ledger)) return this.undoCalls({}, send);

    const sender = ledger.live?.notes?.find(({ key }) => key === plan.id)?.value;
    if (session === undefined || isOfSession(sender, session)) return this.plans.undo(plan, send);
    return undoResult(
      undoReply(ledger, offerCandidate(actionOfPlan(plan), plan.startedAt, this.plans.link.backend.now())),
    );
  }

  /** With no turn to go by, it undoes only the latest action, and says so. */
  async undoTurn(send: SendIds): Promise<AgentResult> {
    // Sessions that share a saga share its turns too, so a turn could hold another session's actions.
    if (send.session === undefined) {
      const reply = await this.#send({ turn: true }, send);
      // A request that has left the ledger has no sender, and its answer is empty whatever it did.
      const foundNoTurn = reply.undone.length + reply.kept.length === 0 && !reply.dropped && reply.sender !== undefined;
      if (!foundNoTurn) return this.#resultOf(reply, { turn: true }, send);
    }
    const result = await this.undoLast(send);
    if (result.status !== 'undone') return result;
    const ledger = await this.#ledgerAfterUndo();
    const others = ledger ? undoable(ledger, this.plans.link.backend.now()).map(asCandidate) : [];
    const left = others.length > 0 ? ` ${plural(others.length, 'earlier action')} can still be undone.` : '';
    return {
      ...result,
      message: `${result.message} That was only the latest action, since it is not known where the last turn began.${left}`,
      next: NO_TURNS,
      ...(others.length > 0 && { candidates: others.slice(0, MAX_CANDIDATES) }),
    };
  }

  /** An action that is named by its id can be undone only once, so asking again is safe. */
  async undoById(id: string, send: SendIds): Promise<AgentResult> {
    const again = { ...send, callId: send.repeatableId };
    if (this.plans.owns(id)) return this.plans.undo(await this.plans.ledger(id), again);
    return this.undoCalls({ step: id }, again);
  }

  async undoCalls(select: UndoSelector, send: SendIds): Promise<AgentResult> {
    return this.#resultOf(await this.#send(select, send), select, send);
  }

  #send(select: UndoSelector, { callId, sender, session }: SendIds): Promise<UndoReply> {
    return this.live.undo({ ...select, callId, sender, session });
  }

  #digest(callId: string, select?: UndoSelector): string {
    return undoDigest(callId, select, originOf(this.live).branch);
  }

  /** The undo has been answered, so a failure to read must not hide that answer. */
  #ledgerAfterUndo(): Promise<Ledger | undefined> {
    return this.live.ledger().catch(() => undefined);
  }

  async #resultOf(reply: UndoReply, select: UndoSelector, send: SendIds): Promise<AgentResult> {
    if (send.mayBeOtherCall(reply.sender)) return notUndoneAgain();
    const result = undoResult(reply);
    const digest = this.#digest(send.callId, select);
    if (result.kept) this.updates.watch(digest, undoUpdates(this.live, digest, result));
    const ids = new Set([...reply.undone, ...reply.kept].map(({ step }) => step).concat(reply.dropped ?? []));
    const steps = (ids.size > 0 ? await this.#ledgerAfterUndo() : undefined)?.steps.filter(({ id }) => ids.has(id));
    return withPlaces(result, steps ?? []);
  }
}

/** Adds what only the ledger knows of the undo's `steps`: their plans, and which of them the user may give up. */
function withPlaces(result: AgentResult, steps: Step[]): AgentResult {
  const plans = new Map(
    steps.filter((step) => actionIdOf(step) !== step.id).map((step) => [step.id, actionIdOf(step)]),
  );
  const [plan, other] = new Set(steps.map(({ id }) => plans.get(id)));
  const isOnePlan = plan !== undefined && other === undefined && plans.size === steps.length;
  const conflict = steps.find(({ live }) => live?.setAside && live.stuck);
  return {
    ...result,
    ...(result.undone && {
      undone: result.undone.map((each) => (plans.has(each.step) ? { ...each, plan: plans.get(each.step) } : each)),
    }),
    ...(isOnePlan && result.status === 'undone' && { action: plan }),
    ...(conflict && {
      next: `Do not call it again. Tell the user what stays, and why. If they say to leave it, give ${conflict.id} to keep_action.`,
    }),
  };
}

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
