// The one rule for when two steps conflict. Each scheduler decides what to do when the answer is `unknown`.
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import { overlap } from '../../../contract/ledger/resources.js';
import { acceptedAttempt, landsBy, unanswered } from './attempts.js';
import { isRead, undoMayStillLand } from './effects.js';
import { type Env, hasChange } from './move.js';

export function resourcesOf(step: Step): string[] | undefined {
  return step.call?.resources ?? step.live?.scope;
}

export function shareResources(one: Step, other: Step): boolean {
  return overlap(resourcesOf(one) ?? [], resourcesOf(other) ?? []);
}

/** Two reads never conflict. Other calls do if their resources overlap, which is unknown if either names none. */
export function compareSteps(one: Step, other: Step): 'independent' | 'conflict' | 'unknown' {
  if (isRead(one) && isRead(other)) return 'independent';
  if (!resourcesOf(one)?.length || !resourcesOf(other)?.length) return 'unknown';
  return shareResources(one, other) ? 'conflict' : 'independent';
}

/**
 * When every unanswered request of another step can no longer overwrite this step's write. Nothing deduplicates a
 * `'natural'` call, so it can land late. So can an undo that was left unsettled.
 */
export function lateWritesEndAt(saga: Ledger, step: Step): number {
  let end = 0;
  for (const other of saga.steps) {
    const { terms, call, undo } = other;
    if (!call || isRead(other) || other.id === step.id) continue;
    const callEnd = terms.idempotency === 'natural' && unanswered(other).length > 0 && landsBy(other, terms);
    const undoEnd = undo && undoMayStillLand(other) && landsBy(undo, terms);
    const latest = Math.max(callEnd || 0, undoEnd || 0);
    if (latest > end && compareSteps(step, other) !== 'independent') end = latest;
  }
  return end;
}

/**
 * When no accepted call, of this step or on its resources, can follow the step's next write. The change that confirmed
 * such a call may have been someone else's.
 */
export function queuedCallsEndAt(saga: Ledger, step: Step, env: Env): number {
  let end = 0;
  for (const other of saga.steps) {
    const { hooks, settleWithin } = other.terms;
    const queued = other.accepted && hooks.includes('snapshot') && acceptedAttempt(other);
    if (queued && settleWithin !== undefined && (other.id === step.id || shareResources(step, other)))
      end = Math.max(end, Date.parse(queued.notAfter) + settleWithin);
  }
  return end > env.now && !isRead(step) && hasChange(saga, env, 'queued-call') ? end : 0;
}
