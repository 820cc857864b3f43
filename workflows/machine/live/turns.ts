// Who waits for whom in a live saga.
import type { Ledger, Step } from '../../../contract/ledger.js';
import { overlap } from '../../../contract/resources.js';
import { gateOf } from '../step/gate.js';
import { type Move, timeOf } from '../step/move.js';
import { isHeld } from '../pause.js';

export function numberOf({ id }: Step): number {
  return Number(id.slice('step-'.length));
}

export function resourcesOf(step: Step): string[] | undefined {
  return step.call?.resources ?? step.live?.scope;
}

export function shareResources(one: Step, other: Step): boolean {
  return overlap(resourcesOf(one) ?? [], resourcesOf(other) ?? []);
}

/** The step that a person must act on before this one can move, which may be itself. */
export function parkedBy(saga: Ledger, step: Step): string | undefined {
  return step.live?.stuck || gateOf(saga, step) || isHeld(saga, step) ? step.id : step.live?.heldBy;
}

/** Whether `step` has to wait for `other`, which is not finished. */
export function contends(saga: Ledger, step: Step, other: Step): boolean {
  const theirs = resourcesOf(other);
  if (theirs === undefined) return true;
  if (step.call?.reversibility === 'read' && other.call?.reversibility === 'read') return false;
  // A tool that takes snapshots and names no resources would see its other calls as someone else's edits.
  const unnamed = theirs.length === 0 && step.tool === other.tool && step.terms.hooks.includes('snapshot');
  return shareResources(step, other) || (unnamed && !parkedBy(saga, other));
}

/** In a live saga, what is stuck stays with its step. */
export function parkIfStuck(step: Step, move: Move, owed: string[], now: number): Move {
  if (move.kind === 'stuck' && step.live) step.live.stuck = { ...move.stuck, since: timeOf(now), owed };
  return move;
}
