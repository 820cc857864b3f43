import type { Ledger, Step } from '../../../contract/ledger.js';
import type { Live } from '../../../contract/live.js';
import { isUndoable, remaining, stands } from '../effects.js';

/** How many finished steps, undos and decisions a run takes over in full. */
const KEPT_IN_FULL = 100;
const KEPT_DIGESTS = 10_000;

/** The ledger that a new run starts from. A live saga's lets go of old entries, so that it can go on without end. */
export function compact(whole: Ledger): Ledger {
  // What was prepared in the last run may have waited a long time for this one.
  const stale = (step: Step): Step =>
    step.engine.fresh ? { ...step, engine: { ...step.engine, fresh: undefined } } : step;
  const ledger = { ...whole, steps: whole.steps.map(stale) };
  const { live, steps } = ledger;
  if (!live) return ledger;

  const wanted = new Set(
    live.undos.flatMap(({ done, choice }) => (done || !choice ? [] : [...choice.steps, ...choice.withdrawn])),
  );
  const unsettled = new Set(steps.filter((step) => !step.live?.settledAt).map(({ id }) => id));
  const isFinished = (step: Step): boolean =>
    !unsettled.has(step.id) &&
    !unsettled.has(step.live?.joined ?? '') &&
    !wanted.has(step.id) &&
    (!stands(step) || step.state === 'kept' || !isUndoable(step));
  const old = new Set(steps.filter(isFinished).slice(0, -KEPT_IN_FULL));
  // The latest effect stays, or "undo that" would pass over it to the one before.
  old.delete(steps.findLast(stands) as Step);
  const oldUndos = new Set(live.undos.filter(({ done }) => done).slice(0, -KEPT_IN_FULL));
  const staying = new Set(remaining(ledger, () => 'it stands').map(({ step }) => step));

  const digests: NonNullable<Live['retired']>['digests'] = [...(live.retired?.digests ?? [])];
  for (const { id, state, live } of old)
    digests.push([live?.digest ?? '', live?.joined ?? id, live?.joined ? undefined : state]);
  for (const { digest } of oldUndos) digests.push([digest]);
  const effects = (live.retired?.effects ?? 0) + [...old].filter(({ id }) => staying.has(id)).length;
  return {
    ...ledger,
    steps: steps.filter((step) => !old.has(step)),
    decisions: ledger.decisions.slice(-KEPT_IN_FULL),
    live: {
      ...live,
      undos: live.undos.filter((undo) => !oldUndos.has(undo)),
      retired: { effects, digests: digests.slice(-KEPT_DIGESTS) },
    },
  };
}
