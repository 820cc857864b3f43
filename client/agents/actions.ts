// A conversation as a model sees it: a list of actions. A plan, a child or a nested saga is one action.
import { TakebackError } from '../../contract/errors.js';
import { excerpt } from '../../contract/common/text.js';
import type { Ledger, Step } from '../../contract/ledger/ledger.js';
import type { Action } from '../../contract/ledger/live.js';
import { isWithin } from '../../contract/ledger/tree.js';
import { narrow, replyFor, undoable } from '../../workflows/machine/index.js';
import {
  type AgentResult,
  type AgentStatus,
  countUnlisted,
  MAX_LISTED,
  planResult,
  resultOf,
  statusOfCall,
} from './results.js';

const RECENT_BRANCHES = 40;
/** Of a child's calls, the one whose status comes first here gives the child its status. */
const URGENCY: AgentStatus[] = [
  ...(['unknown', 'needs-attention', 'awaiting-confirmation', 'awaiting-approval', 'in-progress'] as const),
  ...(['submitted', 'accepted', 'done', 'undone'] as const),
];

export const isBranchOf = (saga: string, id: string): boolean => id !== saga && isWithin(id, saga);

/** The action that the model was given for this step: its plan, or else the step itself. */
export const actionIdOf = ({ id, live }: Step): string => (live?.name !== undefined && live.branch) || id;

export const actionOfPlan = ({ id, goal }: Ledger): Action => ({
  step: id,
  tool: 'run_plan',
  summary: goal ?? 'A plan',
});

export function branchIn(ledger: Ledger, id: string): Ledger {
  const part = narrow(ledger, id);
  if (part) return part;
  throw new TakebackError('not-found', `There is no action ${excerpt(id, 300)}, or the ledger no longer holds it.`);
}

/** A redo is a plan only while it runs. Once some of its calls have been undone again, the others are each meant to stay. */
const isSplitRedo = ({ status, stop, steps }: Ledger): boolean =>
  status === 'partly-undone' && !stop && steps.length > 0 && steps.every(({ live }) => live?.redoes);

/** `part` is a branch's ledger. */
export function branchResult(part: Ledger): AgentResult {
  const isChild = part.live?.branch?.kind === 'child';
  if (!isChild && !isSplitRedo(part)) return planResult(part);
  const calls = withStatus(part, part.steps.toReversed().map(actionOfCall));
  const status = URGENCY.find((each) => calls.some((call) => call.status === each)) ?? 'stopped';
  const what = isChild
    ? 'These are the calls that the sub-agent has made so far'
    : 'Some calls of this redo have been undone since. These are all its calls';
  return resultOf(status, `${what}, the latest first.`, {
    action: part.id,
    actions: calls.slice(0, MAX_LISTED),
    unlisted: countUnlisted(calls) || undefined,
  });
}

const actionOfCall = ({ id, tool, call }: Step): Action => ({ step: id, tool, summary: call?.summary ?? tool });

function withStatus(ledger: Ledger, calls: Action[]): NonNullable<AgentResult['actions']> {
  return calls.flatMap((action) => {
    const reply = replyFor(ledger, action.step);
    return reply ? [{ ...action, status: statusOfCall(reply) }] : [];
  });
}

/** `separate` are the ledgers of the conversation's plans that are sagas of their own. */
export function listActions(ledger: Ledger, separate: Ledger[], now: number): AgentResult {
  const isOwn = (branch: string | undefined): boolean => (branch ?? ledger.id) === ledger.id;
  const waiting = ledger.steps.filter(
    ({ live, state }) => isOwn(live?.branch) && (!live?.settledAt || state === 'undoing'),
  );
  const done = undoable(ledger, now).filter(({ steps }) => !steps);
  const parts = (ledger.live?.branches ?? [])
    .filter(({ parent }) => isOwn(parent))
    .map(({ id }) => branchIn(ledger, id))
    .filter(({ steps, status }) => steps.length > 0 && status !== 'undone')
    .reverse();
  const redone = parts
    .filter(isSplitRedo)
    .flatMap(({ steps, remaining }) => steps.filter(({ id }) => remaining.some(({ step }) => step === id)).reverse());
  const calls = [...waiting.map(actionOfCall), ...done, ...redone.map(actionOfCall)];
  const branches = parts.filter((part) => !isSplitRedo(part));
  const plans = separate.filter(({ status }) => status !== 'undone' && status !== 'invalid');
  const entries = [...branches.slice(0, RECENT_BRANCHES), ...plans].map((part) => {
    const kind = part.live?.branch?.kind ?? 'plan';
    return { ...actionOfPlan(part), ...(kind !== 'plan' && { tool: kind }), status: branchResult(part).status };
  });
  const actions = [...withStatus(ledger, calls.slice(0, MAX_LISTED)), ...entries];
  return resultOf(
    'done',
    `${actions.length > 0 ? 'These are the recent plans, and the calls that wait or can be undone' : 'There is nothing to undo'}. A call that ran and cannot be undone is not listed.`,
    { actions, unlisted: countUnlisted(calls) + Math.max(0, branches.length - RECENT_BRANCHES) || undefined },
  );
}
