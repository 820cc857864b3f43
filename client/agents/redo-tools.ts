// The model's tools for what follows an undo: "put it back", and "never mind".
import { type LiveSaga, originOf } from '../live.js';
import { branchIn, isBranchOf } from './actions.js';
import type { SendIds } from './call-ids.js';
import { type Confirm, confirmCall, confirmPlan } from './confirm.js';
import { hasCode } from '../link.js';
import { MODEL_ERRORS } from './plan-tool.js';
import { type AgentResult, callResult, planResult, resultOf } from './results.js';

/** A model cannot ask to overwrite a change that was made since the undo. */
export async function redo(
  live: LiveSaga,
  id: string | undefined,
  ids: SendIds,
  confirm?: Confirm,
): Promise<AgentResult> {
  const { link } = originOf(live);
  const { callId, sender, session } = ids;
  const reply = await live.redo({ step: id, callId, sender, session });
  const [step] = reply.steps;
  if (ids.mayBeOtherCall(reply.sender) && reply.status !== 'waiting')
    return resultOf('stopped', 'Nothing was redone now, because this request has the id of an earlier redo.', {
      resent: true,
      next: 'If it is the same request sent again, nothing more is needed. To see what is in place, call list_actions.',
    });
  if (!step) return resultOf('stopped', reply.message);
  try {
    const result = reply.plan
      ? planResult(await confirmPlan(link, branchIn(await live.ledger(), reply.plan), confirm))
      : callResult(await confirmCall(live, step, () => live.step(step.id), confirm));
    return result.status === 'done' && reply.status === 'redone' ? { ...result, message: reply.message } : result;
  } catch (error) {
    // Its steps may have run by now, whatever the error's code.
    if (!hasCode(error, ...MODEL_ERRORS) || link.closed.aborted) throw error;
    const action = reply.plan ?? step.id;
    return resultOf('unknown', 'The redo has started, and it is not known how far it got.', { action });
  }
}

/** With a branch's id, it gives up each undo in that branch that has met a conflict. */
export async function keep(live: LiveSaga, id: string): Promise<AgentResult> {
  const inside = isBranchOf(live.id, id) ? branchIn(await live.ledger(), id).steps : [];
  const found = inside.filter(({ live }) => live?.keptBy ?? (live?.setAside && live.stuck)).map((step) => step.id);
  const steps = found.length > 0 ? found : [id];
  // The audit must not show the model's request as the user's own.
  const by = originOf(live).identity.agent ?? 'the agent';
  const messages: string[] = [];
  for (const step of steps)
    messages.push((await live.keep(step, { by, reason: 'the undo is no longer wanted' })).message);
  return resultOf('done', `The undo was given up, and nothing was changed. ${messages.join(' ')}`, {
    action: steps.length > 1 ? id : steps[0],
  });
}
