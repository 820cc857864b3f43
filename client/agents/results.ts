// What a model is told. It holds no gate's code and no key, and says what to do next, so that nothing is retried blindly.
import { isStored } from '../../contract/blobs.js';
import type { Json } from '../../contract/common/json.js';
import {
  isAtWork,
  type Ledger,
  type Remaining,
  type Status,
  type Step,
  type Time,
} from '../../contract/ledger/ledger.js';
import type { Action, CallReply } from '../../contract/ledger/live.js';
import { formatFault } from '../../contract/errors.js';
import { savedNote } from '../../contract/ledger/saved.js';
import { redactValue, redactWith } from '../../contract/secrets/redact.js';
import { plural } from '../../contract/common/text.js';
import { BRANCH_MARK } from '../../contract/ledger/tree.js';
import { listSteps } from '../../contract/wording/phrases.js';
import { deferredSteps } from '../../contract/ledger/awaited.js';
import { answerPhrase } from '../../contract/wording/waits.js';

export type AgentStatus =
  | 'done'
  /** The provider took the request, and has not said that it carried it out. */
  | 'accepted'
  /** It had no effect, or was rolled back whole. */
  | 'stopped'
  | 'awaiting-approval'
  | 'awaiting-confirmation'
  | 'in-progress'
  /** The provider has the call or its undo, and answers later. */
  | 'submitted'
  /** It may or may not have happened. */
  | 'unknown'
  /** It went wrong, and something of it stays. */
  | 'needs-attention'
  | 'undone'
  | 'not-undone';

export interface AgentResult {
  status: AgentStatus;
  /** One plain sentence, fit to be spoken. */
  message: string;
  /** The id to give to `action_status` and `undo_action`. */
  action?: string;
  result?: Json;
  /** The provider's answer that it waits for is due by this time. */
  waitsUntil?: Time;
  /** The calls whose arguments an operator changed, with the arguments that count in place of the model's. */
  edited?: { step: string; tool: string; args: Json }[];
  /** With an unknown outcome, what came back in place of a clear answer. */
  error?: string;
  /** Nothing ran now: the call has the id of an earlier one. */
  resent?: true;
  /** What the model should do now. */
  next?: string;
  /** A step of a plan has that plan's id in `plan`. */
  undone?: (Action & { plan?: string })[];
  kept?: Remaining[];
  candidates?: Action[];
  actions?: (Action & { status: AgentStatus })[];
  /** How many more entries there are than these lists have room for. */
  unlisted?: number;
  /** What has become of earlier actions that were waiting. */
  updates?: AgentResult[];
}

/** A long saga can hold thousands of steps, which would fill a model's context. */
export const MAX_LISTED = 100;
export const countUnlisted = (list: unknown[]): number => Math.max(0, list.length - MAX_LISTED);

const LATER = 'Do not call it again. Tell the user; its outcome will come with a later result, or from action_status.';

const EDITED =
  'The arguments in `edited` replaced yours. Tell the user what changed, and do not call it again to make up the difference.';

const NEXT: Partial<Record<AgentStatus, string>> = {
  accepted: 'Do not call it again. Tell the user that it was accepted, and do not say that it is done.',
  stopped: 'Do not repeat it unchanged. Tell the user why, or fix the cause.',
  'awaiting-approval': LATER,
  'awaiting-confirmation': `Only the user can confirm it, and not through you. ${LATER}`,
  'in-progress': LATER,
  submitted: `It has not finished, and it has not failed. ${LATER}`,
  unknown:
    'Do not call it again, since it could then happen twice. Tell the user that it may have happened, and that an operator has to check.',
  'needs-attention': 'Do not call it again. Tell the user what stays.',
};

export function resultOf(status: AgentStatus, message: string, rest: Partial<AgentResult> = {}): AgentResult {
  const fields = Object.entries({ status, message, next: NEXT[status], ...rest });
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined)) as unknown as AgentResult;
}

export function isWaiting({ status }: AgentResult): boolean {
  return ['awaiting-approval', 'awaiting-confirmation', 'in-progress', 'submitted', 'unknown'].includes(status);
}

export function statusOfCall(reply: CallReply): AgentStatus {
  const { state, gate, broken, inDoubt, expired, accepted, cutOff, remaining, undo, waitsUntil } = reply;
  const made = broken ? 'needs-attention' : accepted ? 'accepted' : 'done';
  switch (state) {
    case 'pending':
      return cutOff ? 'stopped' : 'in-progress';
    case 'awaiting-approval':
      return gate?.kind === 'confirm' ? 'awaiting-confirmation' : 'awaiting-approval';
    case 'submitted':
      return waitsUntil ? 'submitted' : 'unknown';
    case 'confirmed':
      return made;
    case 'failed':
    case 'rejected':
    case 'skipped':
      return 'stopped';
    case 'undoing':
      return waitsUntil ? 'submitted' : 'needs-attention';
    case 'undone':
      return (inDoubt ?? remaining) ? 'needs-attention' : broken ? 'stopped' : 'undone';
    case 'kept':
      return expired && !inDoubt && !undo?.alreadyBack ? made : 'needs-attention';
  }
}

export const hasResult = (status: AgentStatus): boolean => status === 'done' || status === 'accepted';

/**
 * A plan's step goes by the id that the model gave it. A name such as `step-2` is also the id of another step of the
 * conversation, which the model could then undo by mistake, so such a step goes by its own id there.
 */
const nameOf = ({ id, live }: Step): string =>
  live?.name === undefined || /^step-\d+$/.test(live.name) ? id : live.name;

/** A model knows a plan by the tool that started it, and needs no list of its steps to choose it. */
export function asCandidate({ steps: _inside, ...action }: Action): Action {
  return action.tool === 'plan' && action.step.includes(BRANCH_MARK) ? { ...action, tool: 'run_plan' } : action;
}

/** The actions of which an undelivered "done" is no longer true after this result. */
export const outdatedBy = ({ undone = [] }: AgentResult): string[] =>
  undone.flatMap(({ step, plan }) => (plan === undefined ? step : [step, plan]));

/** What the model must know of the steps that an operator has edited. It comes on top of the usual advice. */
function editsIn(ledger: Parameters<typeof redactWith>[0], status: AgentStatus): Pick<AgentResult, 'edited' | 'next'> {
  const steps = ledger.steps.filter(({ edits }) => edits).slice(0, MAX_LISTED);
  if (steps.length === 0) return {};
  const shown = (step: Step): { step: string; tool: string; args: Json } => {
    const { id, tool, args } = step;
    return {
      ...redactWith(ledger, { step: id, tool, args: isStored(args) ? args.preview : args }),
      step: nameOf(step),
    };
  };
  return { edited: steps.map(shown), next: [EDITED, NEXT[status]].filter(Boolean).join(' ') };
}

export function callResult(reply: CallReply): AgentResult {
  const status = statusOfCall(reply);
  const failedAndStays = reply.stays && reply.state === 'confirmed';
  return resultOf(status, reply.message, {
    ...editsIn({ steps: [reply] }, status),
    ...(failedAndStays && {
      next: 'It failed. Fix the cause and call it again, or take its changes back with undo_action.',
    }),
    action: reply.id,
    waitsUntil: reply.waitsUntil,
    result:
      hasResult(status) || failedAndStays || reply.unchanged || (reply.broken && status === 'needs-attention')
        ? redactValue({ steps: [reply] }, reply.id, 'result', reply.result)
        : undefined,
    error: status === 'unknown' ? reply.attempts.at(-1)?.message : undefined,
  });
}

export function planResult(ledger: Ledger): AgentResult {
  const { id, status, reason, gates, stuck, faults, remaining, steps, stop } = ledger;
  const [gate] = gates;
  // A plan that was undone after it had completed has no reason.
  const why = reason ? `: ${reason}` : '';
  const stays = `${plural(remaining.length, 'effect')} may stay`;
  const skipped = steps.filter(({ state }) => state === 'skipped').map(nameOf);
  const accepted = steps.filter((step) => step.accepted).map(nameOf);
  const ran: [AgentStatus, string] =
    accepted.length > 0
      ? [
          'accepted',
          `The plan ran to its end, but the provider has only accepted ${accepted.join(', ')}, and has not confirmed it`,
        ]
      : ['done', `Done: the plan ran all of its ${plural(steps.length, 'step')}`];
  const unchecked = [
    ...new Set(steps.flatMap(({ terms, attempts }) => (attempts.length > 0 && terms.unchecked) || [])),
  ];
  const nothing = `nothing of the plan remains${unchecked.length > 0 ? ` outside ${unchecked.join(' and ')}` : ''}`;
  const [awaited] = isAtWork(status) ? deferredSteps(ledger) : [];
  const waits =
    awaited &&
    `${awaited.of === 'undo' ? 'the undo of ' : ''}${nameOf(awaited.step)} was submitted, and waits for ${answerPhrase(awaited)}`;
  const outcomes: Record<Status, [AgentStatus, string]> = {
    running: waits ? ['submitted', `The plan is not done yet: ${waits}`] : ['in-progress', 'The plan is still running'],
    unwinding: waits
      ? ['submitted', `The plan is being undone${why}. It is not undone yet: ${waits}`]
      : ['in-progress', `The plan is being undone${why}`],
    'awaiting-approval':
      gate?.kind === 'confirm'
        ? ['awaiting-confirmation', `The plan waits for the user to confirm this: ${gate.summary}`]
        : ['awaiting-approval', `The plan waits for an operator to approve this: ${gate?.summary}`],
    paused: ['in-progress', `The plan waits until an operator resumes it: ${reason}`],
    stuck: [
      stuck?.cause === 'unknown-outcome' ? 'unknown' : 'needs-attention',
      `The plan waits for a person, and ${stays}: ${reason}`,
    ],
    completed:
      skipped.length > 0
        ? ['needs-attention', `The plan ran to its end, but an operator skipped ${skipped.join(', ')}`]
        : ran,
    invalid: ['stopped', `Nothing was run, because the plan has faults: ${faults.map(formatFault).join('; ')}`],
    undone:
      !stop || stop.cause === 'undo'
        ? ['undone', `Undone: ${nothing}`]
        : ['stopped', `Stopped, and ${nothing}: ${reason}`],
    'partly-undone': ['needs-attention', `The plan was ${stop ? 'stopped' : 'partly undone'}, and ${stays}${why}`],
    abandoned: ['needs-attention', `The plan was cut off, and ${stays}`],
  };
  const [outcome, message] = outcomes[status];
  const shown = redactWith(
    ledger,
    steps.map(({ id, result = null }) => ({ step: id, result })),
  );
  const results = Object.fromEntries(steps.map((step, at) => [nameOf(step), shown[at]?.result ?? null]));
  const edited = steps.filter(({ edits }) => edits).map(nameOf);
  const editNote = edited.length > 0 ? ` An operator changed the arguments of ${listSteps(edited)}.` : '';
  return resultOf(outcome, `${message}.${editNote}${savedNote(id, steps)}`, {
    ...editsIn(ledger, outcome),
    action: id,
    waitsUntil: awaited?.until,
    result: status === 'completed' ? results : undefined,
    kept: remaining.length > 0 ? remaining : undefined,
  });
}
