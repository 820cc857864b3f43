// A live saga's limits on undo, and its closing and opening.
import { hasEnded, type Ledger, type Step } from '../../../contract/ledger/ledger.js';
import type { Live } from '../../../contract/ledger/live.js';
import type { Refusal } from '../../../contract/wording/refusals.js';
import { editStep } from '../step/draft.js';
import { awaitsUndo, endStep, inOrderOfEffect, keep } from '../step/effects.js';
import { withdrawGate } from '../step/gate.js';
import { type Env, timeOf } from '../step/move.js';
import { isInUnfinished, isUnfinished, stepsIn } from '../tree/branches.js';
import { startTimeToUndo, withdraw } from './calls.js';
import { stoppedUndoReply } from './undo-replies.js';

/** A step that is stuck, or whose undo has been asked for, never loses its checkpoint. */
export function expireOldSteps(saga: Ledger, live: Live, now: number): void {
  const pending = live.undos.filter(({ done }) => !done);
  if (pending.some(({ choice }) => !choice || choice.batches?.queued)) return;
  const asked = new Set(pending.flatMap(({ choice }) => choice?.steps ?? []));
  const candidates = saga.steps.filter(
    (step) => awaitsUndo(step) && step.live?.settledAt && !asked.has(step.id) && !isInUnfinished(saga, step),
  );
  const tooDeep = candidates.length - (live.undoDepth ?? Infinity);
  for (const [index, { id, undoableUntil }] of (tooDeep > 0 ? inOrderOfEffect(candidates) : candidates).entries()) {
    if (index >= tooDeep && now <= Date.parse(undoableUntil ?? '')) continue;
    expire(editStep(saga, id), index < tooDeep ? 'too-deep' : 'late', live.undoDepth);
    if (live.archive) live.archive.expiredAt = timeOf(now);
  }
}

export function expire(step: Step, code: 'late' | 'too-deep', depth?: number): void {
  keep(step, { code, depth });
  Object.assign(step, { expired: true, live: { ...step.live, expiredFor: code } });
  delete step.before;
  delete step.after;
  delete step.undoableUntil;
}

export function closeLive(saga: Ledger): Refusal | undefined {
  if (!saga.live) return { code: 'close-plan' };
  if (!hasEnded(saga.status)) saga.live.closing = 'asked';
  return undefined;
}

/** No call of a stopped saga will be made, and an undo's gate opens again if the unwind gets to it. */
export function withdrawGates(saga: Ledger, env: Env): void {
  for (const { kind, step } of [...saga.gates]) {
    if (kind === 'undo') withdrawGate(saga, editStep(saga, step), env);
    else withdraw(saga, editStep(saga, step), { code: 'saga-stopped' }, env);
  }
}

/** The undos and the branches that a stop interrupted have been answered as stopped, so they never go on. */
export function dropUndos(saga: Ledger, live: Live, now: number): void {
  for (const branch of live.branches?.filter(isUnfinished) ?? []) {
    branch.stop ??= { cause: 'cancelled', reason: saga.stop?.reason ?? '' };
    Object.assign(branch, { endedAt: timeOf(now), stuckAt: undefined });
    // Their time to undo had not started, and they would expire at once.
    for (const step of stepsIn(saga, branch.id)) startTimeToUndo(editStep(saga, step.id), live, now);
  }
  for (const undo of live.undos.filter(({ done }) => !done))
    Object.assign(undo, { reply: stoppedUndoReply(saga, undo), done: true });
}

export function openLive(saga: Ledger, { now }: Env): Refusal | undefined {
  const { live, status, stop } = saga;
  if (!live) return { code: 'not-live' };
  if (status === 'abandoned') return { code: 'open-abandoned' };
  if (stop && !hasEnded(status)) return { code: 'stopping', stop };
  if (stop) {
    // Nothing that was waiting when the saga stopped may run now.
    for (const { id } of saga.steps.filter(({ state }) => state === 'pending'))
      endStep(editStep(saga, id), 'skipped', { code: 'saga-stopped' });
    dropUndos(saga, live, now);
  }
  live.lastActiveAt = timeOf(now);
  saga.status = 'running';
  delete live.closing;
  delete live.archive?.unwind;
  delete live.archive?.reopen;
  delete saga.stop;
  delete saga.endedAt;
  return undefined;
}
