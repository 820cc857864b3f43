// What a conversation answers to a request about its tree.
import { hasEnded, type Ledger } from '../../../contract/ledger/ledger.js';
import {
  type CallReply,
  endDigest,
  type ParentAnswer,
  type RedoReply,
  type RedoRequest,
} from '../../../contract/ledger/live.js';
import type { Branch, Turn } from '../../../contract/ledger/tree.js';
import { redoMessage } from '../../../contract/wording/redo.js';
import { blockingStep } from '../live/blocking.js';
import { isHalted, replyFor } from '../live/replies.js';
import { isRead, mayHaveEffect, wentWrong } from '../step/effects.js';
import { branchWithId } from './branches.js';
import { narrow } from './narrow.js';
import { waitsForPersonOrProvider } from './waiting.js';

export type TreeReply = Turn | RedoReply | CallReply | Pick<Branch, 'id'>;

const isAtRest = (saga: Ledger, plan: Branch): boolean =>
  plan.endedAt !== undefined || isHalted(saga) || waitsForPersonOrProvider(saga, plan);

export function treeAnswerTo(saga: Ledger, digest: string, now?: number): TreeReply | undefined {
  const { turns, branches, redos } = saga.live ?? {};
  const branch = branches?.find((each) => each.digest === digest);
  if (branch) return branch.kind !== 'plan' || isAtRest(saga, branch) ? { id: branch.id } : undefined;
  const redo = redos?.find((each) => each.digest === digest);
  if (redo) return redoReply(saga, redo, now);
  const kept = saga.steps.find(({ state, live }) => state === 'kept' && live?.keptBy === digest);
  return kept ? replyFor(saga, kept.id, now) : turns?.find((each) => each.digest === digest);
}

function redoReply(
  saga: Ledger,
  { steps: ids, plan, refusal, sender }: RedoRequest,
  now?: number,
): RedoReply | undefined {
  if (refusal !== undefined)
    return { status: 'not-redone', steps: [], message: redoMessage({ code: 'refused', refusal }), sender };
  const steps = ids.flatMap((id) => replyFor(saga, id, now) ?? []);
  if (steps.length < ids.length)
    return { status: 'not-redone', steps, plan, message: redoMessage({ code: 'already-answered' }), sender };
  const branch = branchWithId(saga, plan);
  const open = steps.filter(({ live, cutOff }) => !live?.settledAt && !cutOff);
  if (branch ? !isAtRest(saga, branch) : open.some((step) => !blockingStep(saga, step)) && !isHalted(saga))
    return undefined;

  const answer = (status: RedoReply['status'], message: string): RedoReply => ({
    status,
    steps,
    plan,
    message,
    sender,
  });
  if (open[0] && !branch?.stop)
    return answer('waiting', (open.find((step) => blockingStep(saga, step)) ?? open[0]).message);
  const failed =
    steps.find(({ id }) => id === branch?.stop?.step) ??
    steps.find((step) => step.state !== 'confirmed' || wentWrong(step));
  if (!failed) return answer('redone', redoMessage({ code: 'redone', steps: steps.filter((step) => !isRead(step)) }));
  const isLeft = steps.some((step) => mayHaveEffect(step) || step.remaining);
  return answer(
    isLeft ? 'partly-redone' : 'not-redone',
    redoMessage({ code: isLeft ? 'partly' : 'failed', step: failed }),
  );
}

export interface AddressedAnswer {
  answer: ParentAnswer;
  /** Set for a nested saga. Any other answer goes to the root's parent. */
  to?: { workflowId: string; saga: string };
}

/** The answer that a workflow waits for, once there is one. Unlike a client, it waits through gates and repairs. */
export function answerForWorkflow(saga: Ledger, digest: string): AddressedAnswer | undefined {
  const step = saga.steps.find(({ live }) => live?.digest === digest);
  const branch = step
    ? branchWithId(saga, step.live?.branch)
    : saga.live?.branches?.find((each) => each.digest === digest || endDigest(each.id) === digest);
  const to = branch?.replyTo === undefined ? undefined : { workflowId: branch.replyTo, saga: branch.id };
  const reply = step?.live?.settledAt ? replyFor(saga, step.id) : undefined;
  if (reply)
    return {
      to,
      answer: { digest, ok: reply.state === 'confirmed' && !reply.stays, result: reply.result, message: reply.message },
    };
  if (!branch) return undefined;
  if (branch.digest === digest) return { to, answer: { digest, ok: true, message: '' } };

  const { status, reason = '' } = narrow(saga, branch.id) as Ledger;
  if (!hasEnded(status)) return undefined;
  return {
    to,
    answer: { digest, ok: !step && status === 'completed', message: reason, status: status as ParentAnswer['status'] },
  };
}
