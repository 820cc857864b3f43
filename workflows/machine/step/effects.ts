// What a step has done to the world, and which steps an unwind must undo.
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import { type Reason, reasonText } from '../../../contract/wording/reasons.js';
import { acceptedAttempt, lastSentAt, mayHaveLanded, unanswered } from './attempts.js';
import { awaitsRest, stopAtPart } from './part.js';

export const idsOf = (steps: readonly Step[]): string[] => steps.map(({ id }) => id);
export const isRead = ({ call }: Step): boolean => call?.reversibility === 'read';
export const isUndoable = ({ call }: Step): boolean => (call?.tier ?? 0) < 2;

/** Whether the step's effect is in the world, or may be. */
export function mayHaveEffect(step: Step): boolean {
  if (!step.call || isRead(step) || step.unchanged) return false;
  switch (step.state) {
    case 'confirmed':
    case 'undoing':
    case 'kept':
      return true;
    case 'submitted':
      return step.part !== undefined || unanswered(step).length > 0;
    case 'pending':
    case 'awaiting-approval':
    case 'rejected':
    case 'skipped':
    case 'failed':
    case 'undone':
      return false;
  }
}

export function effectsOf({ steps }: Ledger): Step[] {
  return steps.filter(mayHaveEffect);
}

/** Whether the effect is known to have happened, and no undo can have removed it. */
export function surelyHasEffect(step: Step): boolean {
  const mayBeGone = undoWasSent(step) || step.undo?.alreadyBack !== undefined || undoFoundNothing(step);
  return mayHaveEffect(step) && step.state !== 'submitted' && !step.inDoubt && !mayBeGone;
}

/** Whether it may have an effect that nobody has decided to keep. */
export function isOutstanding(step: Step): boolean {
  return mayHaveEffect(step) && step.state !== 'kept';
}

/** Whether the call broke a postcondition, or its outcome stayed unknown. */
export function wentWrong({ broken, inDoubt }: Step): boolean {
  return Boolean(broken ?? inDoubt);
}

/** Whether the provider refused the undo with "not found": the effect is gone, or hidden from this caller. */
export function undoFoundNothing({ undo }: Step): boolean {
  const last = undo?.attempts.at(-1);
  return last?.outcome === 'refused' && (last.status === 404 || last.status === 410);
}

/** Whether its last undo found that someone else had taken it back, in whole or in part. It can be undone again. */
export function wasTakenBackByOthers({ state, undo, keptOnPurpose, expired }: Step): boolean {
  return (
    state === 'kept' && undo?.alreadyBack !== undefined && undo.endedAt !== undefined && !keptOnPurpose && !expired
  );
}

/** Whether a request to undo would include it. */
export function awaitsUndo(step: Step): boolean {
  return (step.state === 'confirmed' || wasTakenBackByOthers(step)) && mayHaveEffect(step) && isUndoable(step);
}

export function undoWasSent({ undo }: Step): boolean {
  return undo !== undefined && (undo.part !== undefined || mayHaveLanded(undo));
}

/** Whether an unanswered undo could still write. For a call in doubt, a restored state does not show that it landed. */
export function undoMayStillLand({ state, undo, terms, inDoubt }: Step): boolean {
  if (!undo || undo.byHand || unanswered(undo).length === 0) return false;
  return state !== 'undone' || terms.idempotency === 'natural' || inDoubt === true;
}

/** Until when a call that was only accepted can still take effect. 0 if it is no such call, or its tool gives no bound. */
export function queuedUntil(step: Step): number {
  const { settleWithin } = step.terms;
  const queued = step.accepted && acceptedAttempt(step);
  return queued && !queued.deferred && settleWithin !== undefined ? Date.parse(queued.notAfter) + settleWithin : 0;
}

/** The steps that an unwind would undo, in its order. */
export function stepsToUndo(saga: Ledger): Step[] {
  const steps = stepsFrom(saga, saga.stop?.to).filter((step) => isOutstanding(step) && isUndoable(step));
  return (saga.live ? inOrderOfEffect(steps) : steps).reverse();
}

/** A step's position in its saga, from 0. In a live saga it comes from the id, since the ledger may not hold the step. */
export function positionOf(saga: Ledger, id: string | undefined): number {
  if (id === undefined) return 0;
  return Math.max(saga.live ? numberOf({ id }) - 1 : saga.steps.findIndex((step) => step.id === id), 0);
}

/** The N of a live saga's `step-N`. */
export function numberOf({ id }: Pick<Step, 'id'>): number {
  return Number(id.slice('step-'.length));
}

/** The step with this id and all later ones. With no id, every step. */
export function stepsFrom(saga: Ledger, id: string | undefined): Step[] {
  const [first, start] = [positionOf(saga, id), firstEffectFrom(saga, id)];
  return saga.steps.filter((step, index) =>
    start && mayHaveEffect(step)
      ? (byEffect(step, start) || numberOf(step) - numberOf(start)) >= 0
      : (saga.live ? positionOf(saga, step.id) : index) >= first,
  );
}

/**
 * Where a live saga's undo back to this step ends. It goes by order of effect, as in an open saga, or it would undo a
 * write that is under a later one.
 */
export function firstEffectFrom({ live, format, steps, stop }: Ledger, id: string | undefined): Step | undefined {
  if (!live || (format === 1 && !live.branches && !stop?.byEffect) || id === undefined) return undefined;
  const named = steps.find((step) => step.id === id);
  if (named && (mayHaveEffect(named) || named.state === 'undone')) return named;
  return inOrderOfEffect(steps.filter((step) => mayHaveEffect(step) && numberOf(step) >= numberOf({ id })))[0];
}

const byEffect = (a: Step, b: Step): number => (lastSentAt(a) || 0) - (lastSentAt(b) || 0);

/** A live call that waited at a gate takes effect after calls that came later. */
export function inOrderOfEffect(steps: readonly Step[]): Step[] {
  return steps.toSorted(byEffect);
}

/** The first step that cannot be undone, if one has happened or may have. */
export function pointOfNoReturn(saga: Ledger): Step | undefined {
  return saga.steps.find((step) => !isUndoable(step) && mayHaveEffect(step));
}

/** Ends a step that will send no more. It has no effect, unless it has done a part. */
export function endStep(step: Step, state: 'failed' | 'rejected' | 'skipped', reason: Reason): void {
  if (step.part) return stopAtPart(step, reason);
  Object.assign(step, { state, reason: reasonText(reason) });
}

/** Ends a step whose effect stays, or may. */
export function keep(step: Step, reason: Reason, { onPurpose = false } = {}): void {
  if (awaitsRest(step)) stopAtPart(step, reason);
  if (step.state === 'submitted') step.inDoubt = true;
  Object.assign(step, { state: 'kept', reason: reasonText(reason) }, onPurpose && { keptOnPurpose: true });
}
