// Keeps a saga's `status`, `reason`, `stuck` and `remaining` in line with its steps.
import type { Ledger } from '../../../contract/ledger/ledger.js';
import { reasonText } from '../../../contract/wording/reasons.js';
import { editStep } from './draft.js';
import { idsOf, stepsToUndo } from './effects.js';
import { DONE, type Move, type StuckMove, timeOf } from './move.js';
import { isUnsettled } from './pause.js';
import { notUndone, remainingEffects } from './remaining.js';

/** For a saga that has not ended. An open live saga is stuck while any of its steps is. */
export function updateStatus(saga: Ledger): void {
  if (saga.live && !saga.stop) {
    const step = saga.steps.find(({ live }) => live?.stuck);
    if (step?.live?.stuck) {
      saga.stuck = step.live.stuck;
      saga.status = 'stuck';
      saga.reason = reasonText({ code: 'step-stuck', step, cause: saga.stuck.cause });
    } else delete saga.stuck;
  }
  if (saga.stuck) return;
  const [gate] = saga.gates;
  const paused = saga.paused && !saga.steps.some(isUnsettled) ? saga.paused : undefined;
  saga.status = gate ? 'awaiting-approval' : saga.stop ? 'unwinding' : paused ? 'paused' : 'running';
  saga.reason = gate
    ? reasonText({ code: 'at-gate', gate })
    : (saga.stop?.reason ?? (paused && reasonText({ code: 'paused', ...paused })));
  if (saga.remaining.length > 0) saga.remaining = [];
}

/** The whole saga waits for a repair. */
export function markStuck(saga: Ledger, { stuck }: StuckMove, now: number): void {
  // A person may take days, so what a group has prepared and not sent is prepared again.
  for (const { id, engine } of saga.steps) if (engine.fresh) delete editStep(saga, id).engine.fresh;
  saga.stuck = { ...stuck, since: timeOf(now), owed: idsOf(stepsToUndo(saga)).filter((id) => id !== stuck.step) };
  saga.status = 'stuck';
  saga.reason = saga.stop?.reason ?? reasonText({ code: 'step-unknown', ...stuck });
  saga.remaining = remainingEffects(saga, notUndone);
  delete saga.endedAt;
}

/** Clears what is stuck, on one step of a live saga or on all. The next move finds again whatever still holds. */
export function clearStuck(saga: Ledger, only?: string): void {
  delete saga.stuck;
  for (const { id, live } of saga.steps) if (live?.stuck && id === (only ?? id)) delete editStep(saga, id).live?.stuck;
}

/** With any effect remaining, the saga ends `partly-undone` instead of `undone`. */
export function endSaga(saga: Ledger, status: 'completed' | 'undone', now: number): Move {
  const why = status === 'undone' ? reasonText({ code: 'before-undo-range', to: saga.stop?.to }) : undefined;
  if (saga.stop ?? !saga.live) saga.remaining = remainingEffects(saga, () => why);
  saga.status = status === 'undone' && saga.remaining.length > 0 ? 'partly-undone' : status;
  saga.reason = saga.stop?.reason;
  saga.endedAt = timeOf(now);
  // A live saga can be opened again, and is then still paused.
  if (!saga.live) delete saga.paused;
  return DONE;
}
