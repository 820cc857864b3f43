// Whether a saga is open, stuck or idle. An open live saga's status does not say: it is `running` when idle, and `stuck` while other calls run.
import { hasEnded, isAtWork, type Ledger, type Step, type Stuck } from '../contract/ledger/ledger.js';
import { isHeldByPause, isQueued } from '../workflows/machine/index.js';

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
  const gated = new Set(ledger.gates.map(({ step }) => step));
  const held = new Set(ledger.steps.filter((step) => isHeldByPause(ledger, step)).map(({ id }) => id));
  const isWaiting = ({ id, engine, live }: Step): boolean =>
    !engine.busy && (gated.has(id) || held.has(id) || (live?.settledAt ?? live?.stuck ?? live?.heldBy) !== undefined);
  return (
    ledger.steps.every((step) => isQueued(step) || isWaiting(step)) &&
    (ledger.live?.undos ?? []).every(({ reply }) => reply)
  );
}
