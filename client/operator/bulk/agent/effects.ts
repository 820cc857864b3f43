// What one saga has done in the window, and what prevents undoing it.
import { hasEnded, type Ledger, type Step, type Stuck, type Time } from '../../../../contract/ledger/ledger.js';
import { concernsWholeSaga } from '../../../../contract/ledger/stuck.js';
import { awaitedIn } from '../../../../contract/ledger/awaited.js';
import { deferredReason } from '../../../../contract/wording/waits.js';
import {
  isUndoable,
  isWaitingToRun,
  mayHaveEffect,
  remainingEffects,
  stepsToUndo,
  undoWindowHasClosed,
  wasTakenBackByOthers,
  whyKept,
} from '../../../../workflows/machine/index.js';
import { allStuck, isOpen } from '../../../saga-state.js';
import { foreignPlanOf, type Part } from './part.js';
import type { RemainsBecause } from './types.js';
import { covers, isAfter, type Window } from './window.js';

export interface Effect {
  saga: Part;
  step: Step;
  /** Its place in the saga's steps. */
  index: number;
  at: Time;
}

export interface Obstacle {
  why: RemainsBecause;
  reason: string;
}

export const keyOf = ({ saga, step }: Effect): string => JSON.stringify([saga.id, step.id]);

export function newestFirst(a: Effect, b: Effect): number {
  return b.at.localeCompare(a.at) || a.saga.id.localeCompare(b.saga.id) || b.index - a.index;
}

/** Each step that has changed the world, or may have, whether or not it has been undone since. */
export function effectsOf(saga: Ledger): Effect[] {
  let previous = '';
  return saga.steps.flatMap((step, index) => {
    if (!mayHaveEffect(step) && step.state !== 'undone') return [];
    const sentAt = step.attempts.at(-1)?.startedAt ?? saga.startedAt;
    // A plan's steps are in order, even if a clock was set back between two of them.
    previous = saga.live || sentAt > previous ? sentAt : previous;
    return [{ saga, step, index, at: previous }];
  });
}

/** Why no unwind will ever take this effect back, if that is so. */
export function permanentObstacle({ saga, step }: Effect, now: number): Obstacle | undefined {
  if (!isUndoable(step)) return { why: 'irreversible', reason: `it is ${step.call?.reversibility}` };
  if (step.state === 'kept' && !wasTakenBackByOthers(step)) {
    const stays = step.expired ?? step.keptOnPurpose ?? !hasEnded(saga.status);
    return stays ? { why: step.expired ? 'window-closed' : 'kept', reason: step.reason ?? 'it was kept' } : undefined;
  }
  const late = isOpen(saga) && (step.state === 'confirmed' || step.state === 'kept') && whyKept(step, now);
  return late ? { why: 'window-closed', reason: late } : undefined;
}

export function isOwed(effect: Effect, now: number): boolean {
  return mayHaveEffect(effect.step) && !permanentObstacle(effect, now);
}

/** The effects that were undone, leaving no doubt that they are gone. */
export function surelyUndone(saga: Ledger): Effect[] {
  const doubted = new Set(
    remainingEffects(saga, () => undefined).flatMap(({ step, certain }) => (certain ? [] : [step])),
  );
  return effectsOf(saga).filter(({ step }) => step.state === 'undone' && !doubted.has(step.id));
}

export function putBackObstacle({ step }: Effect): Obstacle | undefined {
  return wasTakenBackByOthers(step)
    ? { why: 'put-back', reason: step.reason ?? 'someone else put it back' }
    : undefined;
}

/** With these causes a person chooses between going on and undoing. */
function acceptsUndo({ cause }: Stuck): boolean {
  return concernsWholeSaga(cause);
}

/** What the step waits for a person to do, if anything. */
export function waitingObstacle({ saga, step }: Effect): Obstacle | undefined {
  const stuck = allStuck(saga).find((each) => each.step === step.id && !acceptsUndo(each));
  if (stuck) {
    const why = stuck.cause === 'conflict' ? 'conflict' : stuck.cause === 'undo-expired' ? 'window-closed' : 'stuck';
    return { why, reason: stuck.discrepancy };
  }
  const gate = saga.gates.find((each) => each.step === step.id && each.kind === 'undo');
  return gate && { why: 'needs-approval', reason: `its undo waits at gate ${gate.code}` };
}

/** The provider's answer that the step waits for, if any. Its undo can be asked for meanwhile: `ifAsked` takes that as done. */
export function deferredObstacle({ saga, step }: Effect, ifAsked = false): Obstacle | undefined {
  const awaited = awaitedIn(saga, step);
  if (!awaited) return undefined;
  const isAsked = saga.stop
    ? stepsToUndo(saga).includes(step)
    : saga.live?.undos.some(({ done, choice }) => !done && choice?.steps.includes(step.id));
  return { why: 'deferred', reason: deferredReason(awaited, ifAsked || isAsked === true) };
}

/** What is certain to stop its undo. No provider is read, so a conflict cannot be predicted. */
export function predictedObstacle({ step }: Effect, now: number): Obstacle | undefined {
  if (step.resultLost) return { why: 'stuck', reason: 'its result was not recorded, so its undo takes a person' };
  if (undoWindowHasClosed(step, now)) return { why: 'window-closed', reason: 'its undo window has closed' };
  const gated = step.terms.undoNeedsApproval && !step.undo?.approval;
  return gated ? { why: 'needs-approval', reason: 'its undo needs approval' } : undefined;
}

/** The calls that wait at a gate, or in a live saga for anything else, each with when it began to. */
export function waitingCalls({ gates, steps }: Ledger): { step: string; at: Time }[] {
  return steps.flatMap((step) => {
    const gate = gates.find((each) => each.step === step.id && each.kind !== 'undo');
    const writes = isWaitingToRun(step) && step.call?.reversibility !== 'read';
    const at = gate?.openedAt ?? (writes ? step.live?.askedAt : undefined);
    return at === undefined ? [] : [{ step: step.id, at }];
  });
}

/**
 * A saga undoes back to a step, with all that comes after it. For each effect, this gives the step outside the window
 * that would go with it, if any. `owed` are all of the saga's, inside the window or not.
 */
export function outsideWindowCheck(
  saga: Ledger,
  owed: Effect[],
  window: Window,
): (effect: Effect) => Obstacle | undefined {
  const lateCall = waitingCalls(saga).find(({ at }) => isAfter(window, at));
  const outside = owed.findLast(({ at }) => (isOpen(saga) ? isAfter(window, at) : !covers(window, at)));
  return ({ index }) => {
    const step = lateCall?.step ?? (outside && (isOpen(saga) || outside.index > index) ? outside.step.id : undefined);
    if (step === undefined) return undefined;
    return { why: 'outside-window', reason: `undoing it would take back ${step} too, which is outside the window` };
  };
}

/** The effects outside the window that a saga is already set to undo, for reasons of its own. */
export function undoneAnywayOutside(saga: Ledger, window: Window): Effect[] {
  const { stop, status, stuck } = saga;
  if (!stop || hasEnded(status) || (stuck && acceptsUndo(stuck))) return [];
  const due = new Set(stepsToUndo(saga));
  return effectsOf(saga).filter(({ step, at }) => due.has(step) && !covers(window, at));
}

/** Whether it is a plan that belongs to the window, and could still go forward. */
export function mustStop(saga: Ledger, window: Window): boolean {
  if (saga.live || saga.stop || hasEnded(saga.status)) return false;
  const times = [saga.startedAt, ...[...effectsOf(saga), ...waitingCalls(saga)].map(({ at }) => at)];
  return times.some((time) => covers(window, time)) && !times.some((time) => isAfter(window, time));
}

/** The calls that a live saga's agent asked for in the window, and that could still be made. */
export function callsToDrop(saga: Ledger, window: Window): string[] {
  return isOpen(saga) ? waitingCalls(saga).flatMap(({ step, at }) => (covers(window, at) ? [step] : [])) : [];
}

/** The waiting calls that can be dropped. Undoing back to a call also undoes every later one, so none of those may be one to keep. */
export function droppable(saga: Part, window: Window, stays: (effect: Effect) => boolean): string[] {
  if (waitingCalls(saga).some(({ at }) => isAfter(window, at))) return [];
  const waiting = callsToDrop(saga, window);
  const lastToStay = Math.max(
    effectsOf(saga).findLast(stays)?.index ?? -1,
    saga.steps.findLastIndex((step) => foreignPlanOf(saga, step)),
  );
  return saga.steps.slice(lastToStay + 1).flatMap(({ id }) => (waiting.includes(id) ? [id] : []));
}
