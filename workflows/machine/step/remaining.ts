// The ledger's `remaining`: each effect that stays or may stay, and whether that is certain.
import { ARCHIVED, type RetiredCause } from '../../../contract/ledger/archive.js';
import { sameJson } from '../../../contract/common/json.js';
import type { Ledger, Remaining, Step, Undo } from '../../../contract/ledger/ledger.js';
import { clip } from '../../../contract/common/text.js';
import { type Reason, reasonText } from '../../../contract/wording/reasons.js';
import { mayHaveLanded, unanswered } from './attempts.js';
import { isUndoable, mayHaveEffect, undoFoundNothing, undoWasSent } from './effects.js';
import { awaitsRest } from './part.js';
import { findRestorers } from './restorers.js';
import { disputeOver } from './standing.js';

/** The `step` of an entry that counts steps which have left a live saga's ledger. */
export const EARLIER_STEPS = 'earlier steps';
const RETIRED_CAUSES: RetiredCause[] = ['late', 'too-deep', 'irreversible', 'lost', 'unsure', 'other'];

type Entry = [certain: boolean, reason: string | undefined];

/** `why` gives the reason for a step that is not `kept`. With no reason, it is left out unless its call is in doubt. */
export function remainingEffects(saga: Ledger, why: (step: Step) => string | undefined): Remaining[] {
  const restorerOf = findRestorers(saga);
  const entriesOf = (step: Step): Entry[] => {
    if (step.state !== 'undone') return mayHaveEffect(step) ? whatStays(step, why) : [];
    const doubt = doubtAfterUndo(step) ?? restoredBy(restorerOf(step));
    return [
      [true, step.undo.residue],
      [false, doubt && reasonText(doubt)],
    ];
  };
  const listed = saga.steps.flatMap((step) => {
    const { id, tool, terms } = step;
    return [...entriesOf(step), [false, disputeOver(step)] as Entry].flatMap(([certain, reason]) =>
      reason ? [{ step: id, tool, certain, reason: clip(reason, 500), correction: terms.correction }] : [],
    );
  });
  const { steps: count = 0, certain = true } = saga.live?.archive ?? {};
  const archived = count > 0 ? [entryForMany(ARCHIVED, certain, { code: 'archived', count })] : [];
  return [...retiredEffects(saga), ...archived, ...listed];
}

export function notUndone(step: Step): string {
  return reasonText({ code: isUndoable(step) ? 'not-undone' : 'no-undo', step });
}

/**
 * `remaining` of a live saga that has not been stopped. While it is stuck, that is every effect, as in a plan. Otherwise
 * a call that succeeded is meant to stay, even past its time to undo, and only what a failure or an undo left is listed.
 */
export function liveRemaining(saga: Ledger): Remaining[] {
  if (saga.stuck) return remainingEffects(saga, notUndone);
  const steps = saga.steps.filter((step) => step.undo ?? wasLeftBehind(step));
  const isLeft = (step: Step): boolean => step.state === 'undone' || wasLeftBehind(step) || undoWasDropped(saga, step);
  const left = new Set(steps.filter(isLeft).map(({ id }) => id));
  const listed = left.size > 0 ? remainingEffects({ ...saga, steps }, notUndone) : [];
  return [...retiredEffects(saga, ['unsure', 'other']), ...listed.filter(({ step }) => left.has(step))];
}

/** A stop interrupted the step's undo, and the saga was opened again. Nothing goes on with it until someone asks. */
function undoWasDropped({ live }: Ledger, step: Step): boolean {
  if (step.state !== 'undoing' || !step.live?.settledAt) return false;
  return !live?.undos.some(({ done, choice }) => !done && choice?.steps.includes(step.id));
}

/** The machine does not keep `remaining` for a live saga that has not been stopped. Whoever hands out a ledger adds it. */
export function withLiveRemaining(ledger: Ledger): Ledger {
  if (!ledger.live || ledger.stop) return ledger;
  const remaining = liveRemaining(ledger);
  return sameJson(remaining, ledger.remaining) ? ledger : { ...ledger, remaining };
}

/** Whether the step is kept for another reason than that its time to undo ran out, or a correction or a completion has found its effect. */
export function wasLeftBehind(step: Step): boolean {
  const { state, expired, undo, foundLater } = step;
  if (disputeOver(step)) return true;
  if (foundLater && (state === 'confirmed' || state === 'kept')) return true;
  return state === 'kept' && (!expired || undo !== undefined);
}

function whatStays(step: Step, why: (step: Step) => string | undefined): Entry[] {
  const reason = step.state === 'kept' ? step.reason : why(step);
  const uncertain = (doubt: Reason): Entry[] => [[false, reasonText(doubt)]];
  if (awaitsRest(step)) return [[true, reasonText({ code: 'only-part', reason })]];
  if (step.state === 'submitted' || step.inDoubt)
    return uncertain({ code: step.part ? 'rest-may-have-happened' : 'may-have-happened', reason });
  if (step.undo?.alreadyBack)
    return [
      [true, step.undo.residue],
      [false, reason],
    ];
  if (!reason) return [];
  if (undoFoundNothing(step)) return uncertain({ code: 'undo-found-nothing', reason });
  if (step.undo?.part && !mayHaveLanded(step.undo))
    return [[true, reasonText({ code: 'undo-stopped-halfway', reason })]];
  if (undoWasSent(step))
    return uncertain({ code: step.state === 'kept' ? 'undo-may-have-worked' : 'undo-not-verified', reason });
  if (step.part) return [[true, reasonText({ code: 'only-part', reason })]];
  return step.accepted ? uncertain({ code: 'only-accepted', reason }) : [[true, reason]];
}

export function entryForMany(step: string, certain: boolean, reason: Reason): Remaining {
  return { step, tool: '', certain, reason: reasonText(reason) };
}

/** The effects of the steps that a long live saga has dropped from its ledger: one entry for each cause. */
export function retiredEffects({ live }: Ledger, only = RETIRED_CAUSES): Remaining[] {
  if (!live?.retired) return [];
  const { effects, causes = {} } = live.retired;
  const withoutCause = effects - Object.values(causes).reduce((sum, count) => sum + count, 0);
  return only.flatMap((cause) => {
    const count = (causes[cause] ?? 0) + (cause === 'other' ? withoutCause : 0);
    const reason: Reason = { code: `retired-${cause}`, count, depth: live.undoDepth };
    return count > 0 ? [entryForMany(EARLIER_STEPS, cause !== 'unsure', reason)] : [];
  });
}

export function doubtAfterUndo(step: Step & { undo: Undo }): Reason | undefined {
  const { undo, terms, inDoubt } = step;
  // The person who undid it by hand has said that nothing is left.
  if (undo.byHand) return undefined;
  if (step.accepted) return { code: 'accepted-may-follow-undo' };
  if (undo.doubt && !undo.verified) return { code: 'quoted', text: undo.doubt };
  const open = unanswered(step);
  // A person has said that the provider's one job was carried out, so it cannot be carried out again.
  const isOneJob = open.length === 1 || terms.idempotency === 'key';
  if (open.length === 0 || (isOneJob && !inDoubt && open.some(({ deferred }) => deferred))) return undefined;
  if (open.some(({ accepted }) => accepted)) return { code: 'accepted-never-seen' };
  if (inDoubt && !undo.verified) return { code: 'in-doubt-not-verified' };
  const mayLand = (inDoubt || terms.idempotency === 'natural') && terms.settleWithin === undefined;
  return mayLand ? { code: 'may-land-after-undo' } : undefined;
}

const restoredBy = (later?: Step): Reason | undefined => later && { code: 'restored-by-later-undo', id: later.id };
