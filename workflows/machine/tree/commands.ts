// `close` and `cancel`, when they name one branch of a conversation.
import type { Decision, Ledger } from '../../../contract/ledger/ledger.js';
import { hasEnded } from '../../../contract/ledger/ledger.js';
import { isWithin } from '../../../contract/ledger/tree.js';
import { reasonText } from '../../../contract/wording/reasons.js';
import type { Refusal } from '../../../contract/wording/refusals.js';
import { branchWithId, isUnfinished } from './branches.js';
import { narrow } from './narrow.js';

export function closeBranch(saga: Ledger, id: string): Refusal | undefined {
  const branch = branchWithId(saga, id);
  if (!branch) return { code: 'no-such-branch', id };
  if (branch.kind !== 'child') return { code: 'close-plan' };
  if (!branch.closed) delete branch.cancelled;
  branch.closed = true;
  return undefined;
}

/** A plan or a nested saga stops and unwinds. A child closes, and all that it did is undone. */
export function cancelBranch(saga: Ledger, id: string, { by, reason }: Decision): Refusal | undefined {
  const [branch, status, { live }] = [branchWithId(saga, id), narrow(saga, id)?.status, saga];
  if (!branch || !status || !live) return { code: 'no-such-branch', id };
  if (hasEnded(status) || branch.endedAt) return { code: 'cancel-ended', status };
  // The root's own unwind takes this branch back.
  if (saga.stop) return undefined;
  const why = reasonText({ code: 'cancelled', by, reason });
  for (const each of live.branches ?? [])
    if (isUnfinished(each) && isWithin(each.id, id)) each.stop ??= { cause: 'cancelled', reason: why };
  if (branch.kind !== 'child') return undefined;
  Object.assign(branch, { closed: true, cancelled: why });
  const digest = `cancel-${saga.revision}-${saga.decisions.length}`;
  live.undos.push({ digest, select: { all: true }, branch: id, afterCalls: live.calls });
  return undefined;
}
