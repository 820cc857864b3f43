// A step of a group in a conversation's plan. The plan's rules order it among the others of its group.
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import { blockingStep } from '../live/blocking.js';
import { groupOf, turnInGroup } from '../plan/group.js';
import type { Env, Move } from '../step/move.js';
import { advanceCall } from '../step/run.js';
import { isActive } from './branches.js';

export function advanceInGroup(saga: Ledger, step: Step, env: Env): Move {
  const move = advanceCall(saga, step, env, turnInGroup);
  if (move.kind === 'busy' && step.live) step.live.heldBy = blockingInGroup(saga, step);
  return move;
}

/** The step that a person must act on before the others of the group can go on, if any. */
function blockingInGroup(saga: Ledger, step: Step): string | undefined {
  const others = groupOf(saga, step).filter((other) => other !== step && isActive(other));
  const named = new Set(others.map((other) => blockingStep(saga, other)));
  // Two steps could otherwise pass a name to each other after that step has been dealt with.
  return saga.steps.find((other) => named.has(other.id) && blockingStep(saga, other) === other.id)?.id;
}
