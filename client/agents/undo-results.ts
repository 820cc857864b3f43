// What a model is told of an undo.
import type { Action, UndoReply } from '../../contract/ledger/live.js';
import { type AgentResult, type AgentStatus, asCandidate, countUnlisted, MAX_LISTED, resultOf } from './results.js';

export function statusOfUndo({ undone, dropped = [], kept, waitsUntil }: UndoReply): AgentStatus {
  if (waitsUntil) return 'submitted';
  if (undone.length + dropped.length > 0) return kept.length > 0 ? 'needs-attention' : 'undone';
  return kept.some(({ certain }) => !certain) ? 'unknown' : 'not-undone';
}

function nextAfterUndo(status: AgentStatus, [candidate]: Action[]): string | undefined {
  if (candidate?.age)
    return 'If you made this action in this conversation, give its id to undo_action. If not, ask the user first, and tell them its age.';
  if (candidate) return 'Ask the user which one they mean, then give its id to undo_action.';
  if (status === 'submitted')
    return 'Do not call it again, and do not say that it is undone. Tell the user; its outcome will come with a later result.';
  return status === 'unknown' ? 'Do not say that it is undone. Tell the user what may stay, and why.' : undefined;
}

export function undoResult(reply: UndoReply): AgentResult {
  const { undone, kept, candidates, message } = reply;
  const some = <T>(list: T[]): T[] | undefined => (list.length > 0 ? list : undefined);
  const status = statusOfUndo(reply);
  const next = nextAfterUndo(status, candidates);
  return resultOf(status, message, {
    waitsUntil: reply.waitsUntil,
    undone: some(undone.slice(0, MAX_LISTED)),
    kept: some(kept.slice(0, MAX_LISTED)),
    unlisted: (reply.unlisted ?? 0) + countUnlisted(undone) + countUnlisted(kept) || undefined,
    candidates: some(candidates.map(asCandidate)),
    ...(next && { next }),
  });
}
