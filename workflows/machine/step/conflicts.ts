// The one rule for when two steps conflict. Each scheduler decides what to do when the answer is `unknown`.
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import { overlap } from '../../../contract/ledger/resources.js';
import { landsBy, unanswered } from './attempts.js';
import { isRead, queuedUntil, undoMayStillLand } from './effects.js';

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
 * `'natural'` call, so it can land late. So can an undo that was left unsettled, and a call that was only accepted.
 */
export function lateWritesEndAt(saga: Ledger, step: Step): number {
  let end = 0;
  for (const other of saga.steps) {
    const { terms, call, undo } = other;
    if (!call || isRead(other) || other.id === step.id) continue;
    const callEnd = terms.idempotency === 'natural' && unanswered(other).length > 0 && landsBy(other, terms);
    const undoEnd = undo && undoMayStillLand(other) && landsBy(undo, terms);
    const latest = Math.max(callEnd || 0, undoEnd || 0, queuedAhead(other, step));
    if (latest > end && compareSteps(step, other) !== 'independent') end = latest;
  }
  return end;
}

/** A 202 is no rare event, so a call that shows no state and names no resources does not hold up every later step. */
function queuedAhead(queued: Step, step: Step): number {
  const until = queuedUntil(queued);
  return until > 0 && !isRead(step) && (queued.terms.hooks.includes('snapshot') || shareResources(step, queued))
    ? until
    : 0;
}
