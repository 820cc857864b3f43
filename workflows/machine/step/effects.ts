// What a saga has done to the world: which effects stand, which are owed an undo, and which will stay.
import { ARCHIVED, type RetiredCause } from '../../../contract/archive.js';
import { sameJson } from '../../../contract/json.js';
import type { Ledger, Remaining, Step } from '../../../contract/ledger.js';
import { overlap } from '../../../contract/resources.js';
import { clip, plural } from '../../../contract/text.js';
import { stepsOf } from './move.js';
import { acknowledged, quietAt, unanswered } from './track.js';

/** Whether the step's effect is in the world, or may be. */
export function stands(step: Step): boolean {
  if (!step.call || step.call.reversibility === 'read' || step.unchanged) return false;
  if (step.state === 'submitted') return unanswered(step).length > 0;
  return step.state === 'confirmed' || step.state === 'undoing' || step.state === 'kept';
}

/** Whether the effect is known to have happened, and no undo can have taken it away. */
export function surelyStands(step: Step): boolean {
  const mayBeGone = undoWasSent(step) || step.undo?.alreadyBack !== undefined || undoFoundNothing(step);
  return stands(step) && step.state !== 'submitted' && !step.inDoubt && !mayBeGone;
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

/** Whether its effect stands, or may come back, and a request to undo would take it up. */
export function awaitsUndo(step: Step): boolean {
  return (step.state === 'confirmed' || wasTakenBackByOthers(step)) && stands(step) && isUndoable(step);
}

export function undoWasSent({ undo }: Step): boolean {
  return undo !== undefined && unanswered(undo).length + acknowledged(undo).length > 0;
}

export function isUndoable(step: Step): boolean {
  return (step.call?.tier ?? 0) < 2;
}

/** The steps that an unwind would undo, in its order. */
export function owed(saga: Ledger): Step[] {
  const standing = stepsFrom(saga, saga.stop?.to).filter(
    (step) => stands(step) && isUndoable(step) && step.state !== 'kept',
  );
  return (saga.live ? inOrderOfEffect(standing) : standing).reverse();
}

/** A step's place in its saga, from 0. A live saga's is in its id, since the ledger may not hold the step. */
export function placeOf(saga: Ledger, id: string | undefined): number {
  if (id === undefined) return 0;
  return Math.max(
    saga.live ? Number(id.slice('step-'.length)) - 1 : stepsOf(saga).findIndex((step) => step.id === id),
    0,
  );
}

/** The step with this id and all later ones. With no id, every step. */
export function stepsFrom(saga: Ledger, id: string | undefined): Step[] {
  const first = placeOf(saga, id);
  return stepsOf(saga).filter((step, index) => (saga.live ? placeOf(saga, step.id) : index) >= first);
}

/** A live call that waited at a gate takes effect after calls that came later. */
export function inOrderOfEffect(steps: readonly Step[]): Step[] {
  const sentAt = ({ attempts }: Step): number => Date.parse(attempts.at(-1)?.startedAt ?? '') || 0;
  return steps.toSorted((a, b) => sentAt(a) - sentAt(b));
}

/** The effects of the steps that a long live saga's ledger has let go of: one entry for each cause. */
export function retiredEffects({ live }: Ledger): Remaining[] {
  if (!live?.retired) return [];
  const { effects, causes = {} } = live.retired;
  const reasons: Record<RetiredCause, (calls: string) => string> = {
    late: (calls) => `the time to undo ${calls} has passed`,
    'too-deep': (calls) => `only the last ${live.undoDepth} actions can be undone, which leaves out ${calls}`,
    irreversible: (calls) => `${calls} cannot be taken back`,
    lost: (calls) => `the blob store has lost the record of ${calls}`,
    unsure: (calls) => `${calls} may have left an effect, and can no longer be undone`,
    other: (calls) => `${calls} left an effect that can no longer be undone`,
  };
  const withoutCause = effects - Object.values(causes).reduce((sum, count) => sum + count, 0);
  return Object.entries(reasons).flatMap(([cause, reason]) => {
    const count = (causes[cause as RetiredCause] ?? 0) + (cause === 'other' ? withoutCause : 0);
    const certain = cause !== 'unsure';
    return count > 0
      ? [{ step: 'earlier steps', tool: '', certain, reason: reason(plural(count, 'earlier call')) }]
      : [];
  });
}

function archivedEffects({ live }: Ledger): Remaining[] {
  if (!live?.archive?.steps) return [];
  const { steps, certain } = live.archive;
  return [{ step: ARCHIVED, tool: '', certain, reason: `nothing has undone ${plural(steps, 'older call')}` }];
}

/** The first step that cannot be taken back, if one has happened or may have. */
export function pointOfNoReturn(saga: Ledger): Step | undefined {
  return stepsOf(saga).find((step) => !isUndoable(step) && stands(step));
}

export function keep(step: Step, reason: string, { onPurpose = false } = {}): void {
  if (step.state === 'submitted') step.inDoubt = true;
  step.state = 'kept';
  step.reason = reason;
  if (onPurpose) step.keptOnPurpose = true;
}

/** Each effect that stays, or may. `standing` says why for a step that has no reason of its own. */
export function remaining(saga: Ledger, standing: (step: Step) => string | undefined): Remaining[] {
  const steps = stepsOf(saga);
  const restoring = steps.flatMap((step, index) => {
    const until = step.terms.hooks.includes('snapshot') ? undoWritesUntil(step) : 0;
    return until > 0 ? [{ step, index, until }] : [];
  });
  const listed = steps.flatMap((step, index): Remaining[] => {
    const entry = (certain: boolean, reason: string | undefined): Remaining[] =>
      reason
        ? [{ step: step.id, tool: step.tool, certain, reason: clip(reason, 500), correction: step.terms.correction }]
        : [];
    if (step.state === 'undone') {
      const doubt = doubtAfterUndo(step) ?? broughtBack(step, index, restoring);
      return [...entry(true, step.undo?.residue), ...entry(false, doubt)];
    }
    if (!stands(step)) return [];
    const reason = step.state === 'kept' ? step.reason : standing(step);
    if (step.state === 'submitted' || step.inDoubt) return entry(false, `it may have happened; ${reason}`);
    if (step.undo?.alreadyBack) return [...entry(true, step.undo.residue), ...entry(false, reason)];
    if (undoFoundNothing(step))
      return entry(false, reason && `its undo did not find it, so it is gone or hidden; ${reason}`);
    if (step.accepted && !undoWasSent(step)) return entry(false, reason && `the provider accepted it; ${reason}`);
    return undoWasSent(step)
      ? entry(
          false,
          step.state === 'kept'
            ? `its undo may have taken effect; ${reason}`
            : reason && 'its undo was sent, and has not been shown to have taken effect',
        )
      : entry(true, reason);
  });
  return [...retiredEffects(saga), ...archivedEffects(saga), ...listed];
}

function doubtAfterUndo(step: Step): string | undefined {
  // After an undo by hand, that nothing is left is the word of the person who made it.
  if (!step.undo || step.undo.byHand) return undefined;
  if (step.accepted) return 'the provider had only accepted the call, and may carry it out after the undo';
  if (step.undo.doubt && !step.undo.verified) return step.undo.doubt;
  if (unanswered(step).length === 0) return undefined;
  if (unanswered(step).some(({ accepted }) => accepted))
    return 'the provider accepted the call, which was never seen and may still be carried out';
  if (step.inDoubt && !step.undo.verified) return 'it may have happened, and its undo could not be verified';
  if ((step.inDoubt || step.terms.idempotency === 'natural') && step.terms.settleWithin === undefined) {
    return 'an unanswered request may still land after the undo, because the tool declares no settleWithin';
  }
  return undefined;
}

/** Whether an unanswered request of the undo could still write. That a call in doubt is gone does not show that one landed. */
export function undoMayStillLand({ state, undo, terms, inDoubt }: Step): boolean {
  if (!undo || undo.byHand || unanswered(undo).length === 0) return false;
  return state !== 'undone' || terms.idempotency === 'natural' || inDoubt === true;
}

function undoWritesUntil(step: Step): number {
  const { undo, terms } = step;
  if (!undo) return 0;
  const sentAt = [...unanswered(undo), ...acknowledged(undo)].map(({ startedAt }) => Date.parse(startedAt));
  return Math.max(undoMayStillLand(step) ? (quietAt(undo, terms) ?? Infinity) : 0, ...sentAt);
}

/** A later step's snapshot holds this step's effect, so an undo of it that writes last puts the effect back. */
function broughtBack(
  { undo, call, after }: Step,
  index: number,
  restoring: { step: Step; index: number; until: number }[],
): string | undefined {
  const undoneAt = Date.parse(undo?.endedAt ?? '');
  const overlaps = (other: Step): boolean =>
    other.call?.resources.length && call?.resources.length
      ? overlap(other.call.resources, call.resources)
      : after !== undefined && sameJson(other.before, after);
  // A call that was sent after this undo had ended took its snapshot without this effect.
  const sawIt = ({ attempts }: Step): boolean => !(Date.parse(attempts[0]?.startedAt ?? '') > undoneAt);
  const later = restoring.find(
    (each) => each.index > index && each.until > undoneAt && sawIt(each.step) && overlaps(each.step),
  );
  return (
    later && `it was undone, but the undo of ${later.step.id} may have written later, and restores a state that held it`
  );
}

/** A list of step ids that stays short in a sentence. */
export function listSteps(ids: string[]): string {
  return ids.length <= 5 ? ids.join(', ') : `${ids.slice(0, 4).join(', ')} and ${ids.length - 4} more`;
}
