// People who resolve a step wrongly, and correct that later. A correction is true of the world when they send it.
import { correctable } from '../../dist/workflows/machine/index.js';

/** A person can have the provider drop a request, but cannot reach into a worker that may yet send one. */
export const isQuiet = (target) =>
  !target.mayStillStart &&
  ![...target.attemptsAlive.values()].some((notAfter) => Date.parse(notAfter) >= target.saga.sim.now);

/** Whether `resolve --as` this is true of a step that has no request on its way. */
export function isTrueOf(target, as) {
  const { stands, calls, byHand, isWhole } = target;
  if (as === 'partly' || as === 'happened') return stands && isWhole === (as === 'happened');
  if (as === 'undone') return !stands;
  // As a correction, it also says that no undo has taken anything back.
  if (as === 'kept') return stands && !target.partDone('undo');
  return as === 'not-happened' || as === 'skipped' ? calls === 0 && !byHand : stands;
}

/** The `result` that a person gives with `resolve --as`. A part that they make up is the first row. */
export function resultFor(target, as, on) {
  return as === 'partly' ? (target.partDone(on) ?? { ...target.receipt, rows: [1] }) : target.receipt;
}

/** The repairs of a stuck step that would say something false about its effect. */
export function wrongRepairs(saga) {
  const { cause, on, step, repairs } = saga.ledger.stuck;
  const target = saga.target(step);
  if (!target || !isQuiet(target) || cause === 'past-point-of-no-return') return [];
  const isAboutEffect = (as) => as === 'undone' || (on === 'call' && as !== undefined && as !== 'kept');
  return repairs.filter(({ as }) => isAboutEffect(as) && !isTrueOf(target, as));
}

/** Chooses a correction, and does in the world what it needs. A step that was resolved wrongly comes first. */
export function prepareCorrection(saga, n) {
  const open = correctable(saga.ledger).filter(({ step }) => isQuiet(saga.target(step)));
  const earlier = open.find(({ step }) => saga.target(step).misreported) ?? open[n % open.length];
  if (!earlier) return undefined;
  const { step, decision, repairs } = earlier;
  const target = saga.target(step);
  const truthful = repairs.filter(({ as }) => as !== decision.as && (as === 'undone' || isTrueOf(target, as)));
  const chosen = truthful[(n >> 1) % truthful.length];
  if (!chosen) return undefined;
  if (chosen.as === 'undone') saga.sim.world.undoByHand(target);
  else saga.sim.world.recall(target);
  const result = chosen.takesResult && resultFor(target, chosen.as, 'call');
  return { action: 'resolve', step, corrects: decision.as, as: chosen.as, result };
}
