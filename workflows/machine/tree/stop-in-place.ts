// An undo of all that an agent did first stops its plans. It then takes their steps back itself, in one order with the
// agent's other effects, so a plan must not unwind by itself.
import type { Ledger } from '../../../contract/ledger/ledger.js';
import type { Command } from '../../../contract/protocol/messages.js';
import { reasonText } from '../../../contract/wording/reasons.js';
import type { Refusal } from '../../../contract/wording/refusals.js';
import { branchWithId, isUnfinished } from './branches.js';
import { chooseFor } from './waiting.js';

/** A branch that has ended in the meantime, or whose unwind has begun, is left as it is. */
export function stopInPlace(saga: Ledger, command: Extract<Command, { action: 'undo' }>): Refusal | undefined {
  const { branch: id = '', by, reason } = command;
  const branch = branchWithId(saga, id);
  if (!branch) return { code: 'no-such-branch', id };
  if (!isUnfinished(branch) || branch.unwind) return undefined;
  branch.stop ??= { cause: 'undo', reason: reasonText({ code: 'undo-asked', by, reason }) };
  branch.unwind = `stop ${id}`;
  chooseFor(saga, branch, 'undo');
  return undefined;
}
