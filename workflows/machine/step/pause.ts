// A pause holds each call that has not been sent. One that may have been sent is settled first, and undos go on.
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import { mayHaveEffect } from './effects.js';
import { awaitsRest } from './part.js';

export function isUnsettled(step: Step): boolean {
  return step.engine.busy === 'run' || (step.state === 'submitted' && mayHaveEffect(step) && !awaitsRest(step));
}

/** A live call is prepared first, since only its resources tell which other calls must wait for it. */
export function isHeldByPause(saga: Ledger, step: Step): boolean {
  if (!saga.paused || saga.stop || step.engine.busy || isUnsettled(step) || (step.live && !step.call)) return false;
  return step.state === 'pending' || step.state === 'submitted';
}
