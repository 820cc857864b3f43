// What a model is told. It holds no gate's code and no key, and says what to do next, so that nothing is retried blindly.
import type { Json } from '../../contract/json.js';
import type { Ledger, Remaining, Status } from '../../contract/ledger.js';
import type { Action, CallReply, UndoReply } from '../../contract/live.js';
import { formatFault } from '../../contract/errors.js';
import { redactValue, redactWith } from '../../contract/secrets.js';
import { plural } from '../../contract/text.js';

export type AgentStatus =
  | 'done'
  /** It had no effect, or was rolled back whole. */
  | 'stopped'
  | 'awaiting-approval'
  | 'awaiting-confirmation'
  | 'in-progress'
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
  /** With an unknown outcome, what came back in place of a clear answer. */
  error?: string;
  /** What the model should do now. */
  next?: string;
  undone?: Action[];
  kept?: Remaining[];
  candidates?: Action[];
  actions?: (Action & { status: AgentStatus })[];
  /** What has become of earlier actions that were waiting. */
  updates?: AgentResult[];
}

const LATER = 'Do not call it again. Tell the user; its outcome will come with a later result, or from action_status.';

const NEXT: Partial<Record<AgentStatus, string>> = {
  stopped: 'Do not repeat it unchanged. Tell the user why, or mend the cause.',
  'awaiting-approval': LATER,
  'awaiting-confirmation': `Only the user can confirm it, and not through you. ${LATER}`,
  'in-progress': LATER,
  unknown:
    'Do not call it again, since it could then happen twice. Tell the user that it may have happened, and that an operator has to check.',
  'needs-attention': 'Do not call it again. Tell the user what stays.',
};

export function resultOf(status: AgentStatus, message: string, rest: Partial<AgentResult> = {}): AgentResult {
  const fields = Object.entries({ status, message, next: NEXT[status], ...rest });
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined)) as unknown as AgentResult;
}

export function isWaiting({ status }: AgentResult): boolean {
  return ['awaiting-approval', 'awaiting-confirmation', 'in-progress', 'unknown'].includes(status);
}

export function statusOfCall({ state, gate, broken, inDoubt, expired, message }: CallReply): AgentStatus {
  switch (state) {
    case 'pending':
      // A stopped saga leaves its unmade calls pending, and never makes them.
      return message.startsWith('Stopped') ? 'stopped' : 'in-progress';
    case 'awaiting-approval':
      return gate?.kind === 'confirm' ? 'awaiting-confirmation' : 'awaiting-approval';
    case 'submitted':
      return 'unknown';
    case 'confirmed':
      return broken ? 'needs-attention' : 'done';
    case 'failed':
    case 'rejected':
    case 'skipped':
      return 'stopped';
    case 'undoing':
      return 'needs-attention';
    case 'undone':
      return (inDoubt ?? message.includes(' was undone, but ')) ? 'needs-attention' : broken ? 'stopped' : 'undone';
    case 'kept':
      return expired ? 'done' : 'needs-attention';
  }
}

export function callResult(reply: CallReply): AgentResult {
  const status = statusOfCall(reply);
  return resultOf(status, reply.message, {
    action: reply.id,
    result: status === 'done' ? redactValue({ steps: [reply] }, reply.id, 'result', reply.result) : undefined,
    error: status === 'unknown' ? reply.attempts.at(-1)?.message : undefined,
  });
}

export function undoResult({ undone, kept, candidates, message }: UndoReply): AgentResult {
  const some = <T>(list: T[]): T[] | undefined => (list.length > 0 ? list : undefined);
  let status: AgentStatus = kept.length > 0 ? 'needs-attention' : 'undone';
  // Dropping a call that was waiting undoes no step, so only the sentence tells that from a refusal.
  if (!message.startsWith('Undone')) status = kept.some(({ certain }) => !certain) ? 'unknown' : 'not-undone';
  const next = candidates.length > 0 ? 'Ask the user which one they mean, then give its id to undo_action.' : undefined;
  return resultOf(status, message, {
    undone: some(undone),
    kept: some(kept),
    candidates: some(candidates),
    ...(next && { next }),
  });
}

export function planResult(ledger: Ledger): AgentResult {
  const { id, status, reason, gates, stuck, faults, remaining, steps, stop } = ledger;
  const [gate] = gates;
  const stays = `${plural(remaining.length, 'effect')} may stay`;
  const skipped = steps.filter(({ state }) => state === 'skipped').map((step) => step.id);
  const outcomes: Record<Status, [AgentStatus, string]> = {
    running: ['in-progress', 'The plan is still running'],
    unwinding: ['in-progress', `The plan is being undone: ${reason}`],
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
        : ['done', `Done: the plan ran all of its ${plural(steps.length, 'step')}`],
    invalid: ['stopped', `Nothing was run, because the plan has faults: ${faults.map(formatFault).join('; ')}`],
    undone:
      stop?.cause === 'undo'
        ? ['undone', 'Undone: nothing of the plan remains']
        : ['stopped', `Stopped, and nothing of the plan remains: ${reason}`],
    'partly-undone': ['needs-attention', `The plan was stopped, and ${stays}: ${reason}`],
    abandoned: ['needs-attention', `The plan was cut off, and ${stays}`],
  };
  const [outcome, message] = outcomes[status];
  const shown = redactWith(
    ledger,
    steps.map(({ id, result = null }) => ({ step: id, result })),
  );
  const results = Object.fromEntries(shown.map(({ step, result }) => [step, result]));
  return resultOf(outcome, `${message}.`, {
    action: id,
    result: status === 'completed' ? results : undefined,
    kept: remaining.length > 0 ? remaining : undefined,
  });
}
