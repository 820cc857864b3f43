// What the world shows of a step's effect. `target.step` is the step as its ledger last had it.
import { ORIGINAL } from '../target.js';

const gotNoAnswer = ({ outcome, unsent }) => outcome === 'unknown' && !unsent;

/**
 * A request got no answer, and someone else then wrote the very value that the call had found. A snapshot cannot tell
 * that from a call that never landed, or from an undo that did. This is a limit of snapshots, so it is only counted.
 */
export function isMasked({ othersWroteBefore, revertedDuringReads, step, spec }) {
  if (!othersWroteBefore || !step) return false;
  const callIsMasked = (!spec.lookup || step.inDoubt) && step.attempts.some(gotNoAnswer);
  const { attempts = [], verified, byHand } = step.undo ?? {};
  // An undo that could not be read back in time rests on the provider's answer, and the ledger says so.
  const isUnverified = verified === false && !byHand && attempts.some(({ outcome }) => outcome === 'ok');
  return callIsMasked || (!spec.verifyUndo && (attempts.some(gotNoAnswer) || isUnverified || revertedDuringReads));
}

/** An undo landed and got no answer, and the call's own value was then written again. A snapshot shows no undo. */
export const isUndoHidden = ({ rewrittenAfterUndo, step, spec }) =>
  rewrittenAfterUndo && !spec.verifyUndo && step.undo?.attempts.some(gotNoAnswer) === true;

/** While the provider had only accepted the call, someone else wrote the very state that its tool was waiting for. */
export const isMistaken = ({ changedWhileQueued, othersWroteValue, spec }) =>
  changedWhileQueued && othersWroteValue && spec.wrote && !spec.lookup;

/** The call got no answer, and someone else did the very same thing. Only a lookup knows whose it is. */
export const tookOthersWork = ({ othersDidIt, step, spec }) =>
  othersDidIt === true && !spec.lookup && step.attempts.some(({ outcome }) => outcome === 'unknown');

/** Whether there is nothing that a ledger could be right or wrong about. */
export const hasNoEffect = (target) =>
  !target.writes ||
  target.misreported ||
  target.changedNothing ||
  isMasked(target) ||
  isUndoHidden(target) ||
  isMistaken(target) ||
  tookOthersWork(target);

export const mayYetHappen = (world, target) =>
  world.mayYet('run', target) && !target.changedNothing && !isMistaken(target);

export function mayBeThere(world, target) {
  if (mayYetHappen(world, target)) return true;
  if (hasNoEffect(target)) return false;
  const holdsItsValue = target.cell && target.value !== ORIGINAL && world.stateOf(target) === target.value;
  return (target.stands && !target.overrun) || Boolean(holdsItsValue && !target.othersWroteValue);
}

/** A person's undo by hand comes before the saga is told of it, so the ledger cannot know of it at once. */
export function isSurelyThere(world, target) {
  return hasNoEffect(target) || target.byHand || (target.stands && !world.mayYet('undo', target));
}

/** Its tool cannot tell when an accepted call is done. The step says so, and the provider does have it in its queue. */
export const isQueuedAsSaid = (world, target) =>
  !target.spec.lookup && !target.spec.wrote && target.step.accepted === true && world.hasQueued(target);

export function approvalsNeeded({ spec: { reversibility, rule } }) {
  if (reversibility === 'catastrophic') return 2;
  return Number(rule === 'gate' || (reversibility === 'irreversible' && rule !== 'waiver'));
}
