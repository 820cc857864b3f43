// A live saga's status, its limits on undo, and its closing and opening.
import { hasEnded, type Ledger, type Step } from '../../../contract/ledger.js';
import type { Live } from '../../../contract/live.js';
import { awaitsUndo, inOrderOfEffect, keep } from '../step/effects.js';
import { withdrawGate } from '../step/gate.js';
import { type Env, stepOf, stepsOf, timeOf } from '../step/move.js';
import { showProgress } from '../plan/plan.js';
import { withdraw } from './calls.js';
import { dropUndos } from './replies.js';

export function showLive(saga: Ledger): void {
  const first = stepsOf(saga).find(({ live }) => live?.stuck);
  if (!first) {
    delete saga.stuck;
    return showProgress(saga);
  }
  saga.stuck = stepOf(saga, first.id).live?.stuck;
  saga.status = 'stuck';
  saga.reason = `${first.id} (${first.tool}): ${saga.stuck?.cause}`;
}

/** A step that is stuck, or whose undo has been asked for, never loses its checkpoint. */
export function expireOldSteps(saga: Ledger, live: Live, now: number): void {
  const pending = live.undos.filter(({ done }) => !done);
  if (pending.some(({ choice }) => !choice || choice.batches?.queued)) return;
  const asked = new Set(pending.flatMap(({ choice }) => choice?.steps ?? []));
  const candidates = stepsOf(saga).filter((step) => awaitsUndo(step) && step.live?.settledAt && !asked.has(step.id));
  const tooDeep = candidates.length - (live.undoDepth ?? Infinity);
  for (const [index, { id, undoableUntil }] of (tooDeep > 0 ? inOrderOfEffect(candidates) : candidates).entries()) {
    if (index >= tooDeep && now <= Date.parse(undoableUntil ?? '')) continue;
    expire(stepOf(saga, id), index < tooDeep ? `only the last ${live.undoDepth} actions can be undone` : TOO_LATE);
    if (live.archive) live.archive.expiredAt = timeOf(now);
  }
}

export const TOO_LATE = 'the time to undo it has passed';

export function expire(step: Step, reason: string): void {
  keep(step, reason);
  step.expired = true;
  delete step.before;
  delete step.after;
  delete step.undoableUntil;
}

export function close(saga: Ledger): string | undefined {
  if (!saga.live) return 'only a live saga is closed; a plan is cancelled';
  if (!hasEnded(saga.status)) saga.live.closing = 'asked';
  return undefined;
}

/** No call of a stopped saga will be made, and an undo's gate opens again if the unwind gets to it. */
export function withdrawGates(saga: Ledger, env: Env): void {
  for (const { kind, step } of [...saga.gates]) {
    if (kind === 'undo') withdrawGate(saga, stepOf(saga, step), env);
    else withdraw(saga, stepOf(saga, step), 'the saga was stopped first', env);
  }
}

export function openAgain(saga: Ledger, { now }: Env): string | undefined {
  const { live, status, stop } = saga;
  if (!live) return 'it is not a live saga';
  if (status === 'abandoned')
    return 'it was terminated with effects outstanding; `takeback undo` unwinds it, or use a new id';
  if (stop && !hasEnded(status)) return `it is being stopped (${stop.reason})`;
  if (stop) {
    // Nothing that was waiting when the saga stopped may run now.
    for (const { id } of stepsOf(saga).filter(({ state }) => state === 'pending')) {
      Object.assign(stepOf(saga, id), { state: 'skipped', reason: 'the saga was stopped first' });
    }
    dropUndos(saga, live);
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
