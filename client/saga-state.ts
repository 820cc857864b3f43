// Whether a saga is open, stuck or idle. An open live saga's status does not say: it is `running` when idle, and `stuck` while other calls run.
import { hasEnded, isAtWork, type Ledger, type Step, type Stuck } from '../contract/ledger/ledger.js';
import { deferredSteps } from '../contract/ledger/awaited.js';
import { awaitedAnswer } from '../contract/ledger/deferral.js';
import { isHeldByPause, isQueued } from '../workflows/machine/index.js';

/** How long an operator's command waits for a provider. Many answer within seconds, and the others can take hours. */
export const PROVIDER_MS = 10_000;

/** A live saga that has been stopped unwinds as a plan does. */
export function isOpen({ live, stop, status }: Ledger): boolean {
  return live !== undefined && !stop && !hasEnded(status);
}

export function allStuck(ledger: Ledger): Stuck[] {
  if (isOpen(ledger)) return ledger.steps.flatMap(({ live }) => live?.stuck ?? []);
  return ledger.stuck ? [ledger.stuck] : [];
}

/** Whether nothing in the saga moves until a person or its agent acts. */
export function isIdle(ledger: Ledger): boolean {
  if (!isOpen(ledger)) return !isAtWork(ledger.status);
  return deferredSteps(ledger).length === 0 && allStepsWait(ledger);
}

/** Whether it is not idle, but has nothing to do until a provider answers. That can take hours. */
export function waitsForProvider(ledger: Ledger): boolean {
  if (isIdle(ledger) || deferredSteps(ledger).length === 0) return false;
  if (ledger.steps.some(({ engine }) => engine.lateAnswer)) return false;
  if (isOpen(ledger)) return allStepsWait(ledger);
  const isMoving = (step: Step): boolean => Boolean(step.engine.busy) || step.state === 'submitted';
  return ledger.steps.every((step) => awaitedAnswer(step) ?? !isMoving(step));
}

function allStepsWait(ledger: Ledger): boolean {
  const gated = new Set(ledger.gates.map(({ step }) => step));
  const held = new Set(ledger.steps.filter((step) => isHeldByPause(ledger, step)).map(({ id }) => id));
  const isWaiting = ({ id, engine, live }: Step): boolean =>
    !engine.busy && (gated.has(id) || held.has(id) || (live?.settledAt ?? live?.stuck ?? live?.heldBy) !== undefined);
  return (
    ledger.steps.every((step) => isQueued(step) || isWaiting(step) || awaitedAnswer(step)) &&
    (ledger.live?.undos ?? []).every(({ reply }) => reply)
  );
}
