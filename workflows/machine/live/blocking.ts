// Which step waits for which in a live saga.
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import type { Awaited } from '../../../contract/ledger/awaited.js';
import { awaitedAnswer, deferredAttempt } from '../../../contract/ledger/deferral.js';
import { unanswered } from '../step/attempts.js';
import { compareSteps, resourcesOf } from '../step/conflicts.js';
import { nextDeferredReadAt } from '../step/deferred.js';
import { isRead } from '../step/effects.js';
import { gateOf } from '../step/gate.js';
import { type Move, timeOf } from '../step/move.js';
import { isHeldByPause } from '../step/pause.js';

/** Still to be run, and known to have done nothing so far. */
export function isWaitingToRun(step: Step): boolean {
  if (step.state === 'submitted') return (unanswered(step).length === 0 && !step.part) || isRead(step);
  return step.state === 'pending' || step.state === 'awaiting-approval';
}

const needsPerson = (saga: Ledger, step: Step): boolean =>
  Boolean(step.live?.stuck ?? gateOf(saga, step)) || isHeldByPause(saga, step);

/** Long enough for the first five reads of a job, and shorter than the minute after which many clients give up. */
const SHORT_JOB = 40_000;

/** A job that began with a 202 and is polled often ends within seconds. Its caller waits that long for the result. */
function mayEndSoon(step: Step): boolean {
  const track = step.state === 'undoing' && step.undo ? step.undo : step;
  const attempt = deferredAttempt(track);
  if (attempt?.status !== 202 || attempt.deferred.handle === undefined) return false;
  // A read that is under way may bring the result.
  const checks = track.checks.filter(({ endedAt }) => endedAt);
  const readAt = nextDeferredReadAt(step, { ...track, checks }, track === step) ?? Infinity;
  return readAt <= Date.parse(attempt.endedAt ?? attempt.startedAt) + SHORT_JOB;
}

/**
 * The step that a person must act on, or a provider must answer for, before this one can move. It may be this step
 * itself. Either can take hours, so no caller is kept waiting for it.
 */
export function blockingStep(saga: Ledger, step: Step): string | undefined {
  return needsPerson(saga, step) || (awaitedAnswer(step) && !mayEndSoon(step)) ? step.id : step.live?.heldBy;
}

/** The provider's answer that the step waits for, if that is all that holds it up: its own, or that of a step in its way. */
export function answerInTheWay(saga: Ledger, step: Step): Awaited | undefined {
  if (needsPerson(saga, step)) return undefined;
  const heldBy = step.live?.heldBy;
  const holder = heldBy === undefined ? undefined : saga.steps.find(({ id }) => id === heldBy);
  return awaitedAnswer(step) ?? (holder && awaitedAnswer(holder));
}

export const isBlockedByPerson = (saga: Ledger, step: Step): boolean =>
  blockingStep(saga, step) !== undefined && !answerInTheWay(saga, step);

/** Whether `step` has to wait for `other`, which is not finished. Calls that name no resources run side by side. */
export function mustWaitFor(saga: Ledger, step: Step, other: Step): boolean {
  const theirs = resourcesOf(other);
  if (theirs === undefined) return true;
  const relation = compareSteps(step, other);
  if (relation !== 'unknown') return relation === 'conflict';
  // A tool that takes snapshots and names no resources would see its other calls as someone else's edits.
  const sameSnapshot = theirs.length === 0 && step.tool === other.tool && step.terms.hooks.includes('snapshot');
  return sameSnapshot && !isBlockedByPerson(saga, other);
}

/** Another step, which waits for its provider's answer, and which the undo of `step` has to wait for. */
export function deferredInTheWay(saga: Ledger, step: Step): Step | undefined {
  return saga.steps.find((other) => other.id !== step.id && awaitedAnswer(other) && mustWaitFor(saga, step, other));
}

/** The step with this id or, if it has joined an identical call, that call. */
export function answeringStep(steps: readonly Step[], id: string): Step | undefined {
  const asked = steps.find((step) => step.id === id);
  const joined = asked?.live?.joined;
  return joined === undefined ? asked : (steps.find((step) => step.id === joined) ?? asked);
}

/** In a live saga only the step is stuck, and calls on other resources go on. */
export function markStepIfStuck(step: Step, move: Move, owed: string[], now: number): Move {
  if (move.kind === 'stuck' && step.live) step.live.stuck = { ...move.stuck, since: timeOf(now), owed };
  return move;
}
