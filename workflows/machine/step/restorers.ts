// A later step's snapshot holds an earlier step's effect. If the later step's undo writes last, it puts that effect back.
import { sameJson } from '../../../contract/common/json.js';
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import { acknowledged, landsBy, unanswered } from './attempts.js';
import { compareSteps } from './conflicts.js';
import { inOrderOfEffect, undoMayStillLand } from './effects.js';

/**
 * Returns a function that finds the later step whose undo may write after a step's own undo. For a step that has not
 * been undone yet, give it the earliest time at which its undo can end.
 */
export function findRestorers(saga: Ledger): (step: Step, undoneAt?: number) => Step | undefined {
  // A live call can take effect after one with a higher number. Format 1 histories, which have no branches, go by number.
  const ordered = saga.live && (saga.format > 1 || saga.live.branches) ? inOrderOfEffect(saga.steps) : saga.steps;
  const restores = saga.steps.flatMap((step) => {
    const until = step.terms.hooks.includes('snapshot') ? undoWritesUntil(step) : 0;
    return until > 0 ? [{ step, until }] : [];
  });
  if (restores.length === 0) return () => undefined;
  const places = new Map(ordered.map(({ id }, place) => [id, place]));
  const placeOf = ({ id }: Step): number => places.get(id) ?? 0;

  return (step, undoneAt = Date.parse(step.undo?.endedAt ?? '')) => {
    // This undo can have written long before it was seen to be over.
    const sent = !step.undo || step.undo.byHand ? [] : [...unanswered(step.undo), ...acknowledged(step.undo)];
    const wroteFrom = Math.min(undoneAt, ...sent.map(({ startedAt }) => Date.parse(startedAt)));
    return restores.find(
      ({ step: later, until }) =>
        until > wroteFrom && placeOf(later) > placeOf(step) && holdsEffect(later, step, undoneAt),
    )?.step;
  };
}

/** Whether the snapshot of `later` holds the effect of `step`, which was undone at `undoneAt`. */
export function holdsEffect(later: Step, step: Step, undoneAt: number): boolean {
  // A call that was sent after the undo had ended took its snapshot without the effect.
  if (Date.parse(later.attempts[0]?.startedAt ?? '') > undoneAt) return false;
  const relation = compareSteps(step, later);
  return relation === 'unknown'
    ? step.after !== undefined && sameJson(later.before, step.after)
    : relation === 'conflict';
}

/** The last moment at which the step's undo may write, or may have written. */
function undoWritesUntil(step: Step): number {
  const { undo, terms } = step;
  if (!undo) return 0;
  // A request with no final answer may have written at any time until the undo was seen to be over.
  const overAt = undo.endedAt === undefined ? Infinity : Date.parse(undo.endedAt);
  const answeredAt = acknowledged(undo).map(({ accepted, startedAt, endedAt = startedAt }) =>
    accepted ? (undo.doubt && !undo.byHand ? Infinity : overAt) : Date.parse(endedAt),
  );
  const lostUntil = Math.min(landsBy(undo, terms) ?? Infinity, undoMayStillLand(step) ? Infinity : overAt);
  return Math.max(unanswered(undo).length > 0 ? lostUntil : 0, ...answeredAt);
}
