// A pause holds each call that has not been sent. One that may have been is settled first, and undos go on.
import { hasEnded, type Ledger, type Step } from '../../contract/ledger.js';
import type { Command } from '../../contract/messages.js';
import { stands } from './step/effects.js';
import { type Env, stepsOf, timeOf } from './step/move.js';

export function pause(saga: Ledger, { by, reason }: Command, env: Env): string | undefined {
  if (hasEnded(saga.status)) return `the saga has ended as ${saga.status}`;
  if (saga.stop && !saga.stuck) return 'it is being unwound, and a pause never holds an undo';
  saga.paused ??= { by, reason, since: timeOf(env.now) };
  return undefined;
}

export function resume(saga: Ledger): string | undefined {
  if (!saga.paused || hasEnded(saga.status)) return `the saga is ${saga.status}, not paused`;
  delete saga.paused;
  return undefined;
}

function isUnsettled(step: Step): boolean {
  return step.engine.busy === 'run' || (step.state === 'submitted' && stands(step));
}

/** A live call is prepared first, since only then is it known what it holds up. */
export function isHeld(saga: Ledger, step: Step): boolean {
  if (!saga.paused || saga.stop || step.engine.busy || isUnsettled(step) || (step.live && !step.call)) return false;
  return step.state === 'pending' || step.state === 'submitted';
}

/** Why the saga is `paused`, once no call of it is on its way. */
export function whyPaused(saga: Ledger): string | undefined {
  const { paused, stop } = saga;
  if (!paused || stop || stepsOf(saga).some(isUnsettled)) return undefined;
  return `held${paused.by ? ` by ${paused.by}` : ''}${paused.reason ? `: ${paused.reason}` : ''}`;
}
