// What a live saga answers. Each reply comes from the ledger alone, so a client can also work it out from history.
import { hasEnded, type Ledger, type Remaining, type Step } from '../../../contract/ledger/ledger.js';
import type { CallReply, CheckReply, Note, UndoReply } from '../../../contract/ledger/live.js';
import { savedNote } from '../../../contract/ledger/saved.js';
import { callMessage, type CallStatus, checkMessage } from '../../../contract/wording/calls.js';
import { refusalText } from '../../../contract/wording/refusals.js';
import type { Awaited } from '../../../contract/ledger/awaited.js';
import { awaitedAnswer } from '../../../contract/ledger/deferral.js';
import { foundChange } from '../step/attempts.js';
import { isUndoable, mayHaveEffect, undoWasSent, wentWrong } from '../step/effects.js';
import { gateOf } from '../step/gate.js';
import { isHeldByPause } from '../step/pause.js';
import { undoWindowHasClosed } from '../step/undo.js';
import { answeringStep, answerInTheWay, blockingStep } from './blocking.js';
import { undoObstacle } from './obstacles.js';
import { droppedBy, emptyUndoReply, leftBehindBy, stoppedUndoReply } from './undo-replies.js';

/** Whether the saga has stopped and moves no further until a person or a provider acts. */
export function isHalted({ stop, status, stuck, gates, steps }: Ledger): boolean {
  return (
    hasEnded(status) || (stop !== undefined && (stuck !== undefined || gates.length > 0 || steps.some(awaitedAnswer)))
  );
}

/** The answer to a call, an undo or a note, or to any request that has left the ledger. */
export function plainAnswerTo(
  saga: Ledger,
  digest: string,
  now?: number,
): CallReply | UndoReply | Note | { retired: string } | undefined {
  const asked = saga.steps.find(({ live }) => live?.digest === digest);
  if (asked) {
    const step = answeringStep(saga.steps, asked.id) as Step;
    const isReady = step.live?.settledAt ?? blockingStep(saga, step) ?? isHalted(saga);
    return isReady ? replyFor(saga, asked.id, now) : undefined;
  }
  const undo = saga.live?.undos.find((each) => each.digest === digest);
  if (undo) {
    const reply = (undo.done ?? !saga.stop) ? undo.reply : isHalted(saga) ? stoppedUndoReply(saga, undo) : undefined;
    return reply && { ...reply, ...droppedBy(undo.choice), ...(undo.sender !== undefined && { sender: undo.sender }) };
  }
  const note = saga.live?.notes?.find((each) => each.digest === digest);
  if (note) return note;
  const retired = saga.live?.retired?.digests.find(([each]) => each === digest);
  if (!retired) return undefined;
  const [, id, state] = retired;
  return id ? { retired: refusalText({ code: 'already-taken', id, state }) } : emptyUndoReply('already-answered');
}

/** A step's entry. Steps expire only when the saga next moves, so `now` tells whether the time to undo has passed. */
export function replyFor(
  saga: Ledger,
  id: string,
  now = Date.parse(saga.live?.lastActiveAt ?? saga.startedAt),
): CallReply | undefined {
  const step = answeringStep(saga.steps, id);
  if (!step) return undefined;
  const left = leftBehindBy(saga, [step]);
  const awaited = hasEnded(saga.status) || saga.stuck?.step === step.id ? undefined : answerInTheWay(saga, step);
  const status = callStatus(saga, step, left, now, awaited);
  return {
    ...step,
    gate: gateOf(saga, step),
    ...(status.code === 'cut-off' && { cutOff: true }),
    ...('awaited' in status && { waitsUntil: status.awaited.until }),
    ...(left.length > 0 && { remaining: left }),
    message: callMessage(status) + savedNote(saga.id, [step]),
  };
}

function callStatus(saga: Ledger, step: Step, left: Remaining[], now: number, awaited?: Awaited): CallStatus {
  // A saga that has stopped leaves its waiting calls pending, and never runs them.
  if (step.state === 'pending' && (saga.stop ?? hasEnded(saga.status))) return { code: 'cut-off', step };
  if (isHeldByPause(saga, step)) return { code: 'paused', step };
  if (awaited && awaitedAnswer(step))
    return { code: awaited.of === 'call' ? 'deferred' : 'undo-deferred', step, awaited };
  if (awaited && step.state === 'pending') return { code: 'behind-deferred', step, awaited };
  switch (step.state) {
    case 'pending':
      return { code: 'queued', step };
    case 'awaiting-approval':
      return { code: 'at-gate', step, gate: gateOf(saga, step) };
    case 'submitted':
      return { code: 'unknown', step };
    case 'confirmed':
      if (step.stays) return { code: 'broken-left-in-place', step };
      if (wentWrong(step)) return { code: 'broken', step };
      if (!mayHaveEffect(step)) return { code: 'no-change', step };
      if (step.accepted) return { code: 'accepted', step };
      if (isUndoable(step) && (undoObstacle(step, now) ?? undoWindowHasClosed(step, now)))
        return { code: 'done-expired', step };
      return { code: step.resultLost ? 'done-result-lost' : 'done', step, undoable: isUndoable(step) };
    case 'rejected':
    case 'skipped':
    case 'failed':
      return { code: 'stopped', step };
    case 'undoing':
      return { code: 'undoing', step, certain: !step.inDoubt && !step.accepted && !undoWasSent(step) };
    case 'undone': {
      const worst = left.find(({ certain }) => !certain) ?? left[0];
      if (worst) return { code: 'partly-undone', step, left: worst };
      return { code: wentWrong(step) ? 'rolled-back' : 'undone', step };
    }
    case 'kept':
      if (
        step.undo &&
        foundChange(step.undo) &&
        !undoWasSent(step) &&
        !step.undo.alreadyBack &&
        !step.inDoubt &&
        !step.accepted
      )
        return { code: 'kept-changed', step };
      return { code: 'kept', step, certain: !step.accepted && !undoWasSent(step) && !step.undo?.alreadyBack };
  }
}

/** `step` is a scratch ledger's, once it has been prepared or has failed to be. */
export function checkReply(step: Step): CheckReply {
  const message = checkMessage(step);
  if (!step.call) return { allowed: false, approvals: 0, confirm: false, message };
  const { reversibility, tier, summary, preview, confirm = false, needs } = step.call;
  const [approvals, { alternative }] = [needs?.approvals ?? 0, step.terms];
  return { allowed: true, reversibility, tier, approvals, confirm, summary, preview, alternative, message };
}
