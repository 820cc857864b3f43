import type { Ledger, Step } from '../../../contract/ledger.js';
import type { Live } from '../../../contract/live.js';
import { inOrderOfEffect, isUndoable, remaining, stands, wasTakenBackByOthers } from '../effects.js';
import { quietAt, unanswered } from '../track.js';
import { shareResources } from './turns.js';

/** How many finished steps, undos and decisions a run takes over in full. */
export const KEPT_IN_FULL = 100;
const KEPT_DIGESTS = 10_000;

/** The ledger that a new run starts from. A live saga's lets go of old entries, so that it can go on without end. */
export function compact(whole: Ledger, inFull = KEPT_IN_FULL): Ledger {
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
    (!stands(step) || (step.state === 'kept' && !wasTakenBackByOthers(step)) || !isUndoable(step));
  // By when they finished: a call that was long at its gate is news to whoever waits for it.
  const settledAt = ({ live }: Step): number => Date.parse(live?.settledAt ?? '');
  const finished = steps.filter(isFinished).sort((a, b) => settledAt(a) - settledAt(b));
  const old = new Set(finished.slice(0, -inFull));
  for (const step of stillDecisive(ledger, live, new Set(finished))) if (step) old.delete(step);
  const answering = new Set(steps.filter((step) => !old.has(step)).map(({ live }) => live?.joined));
  for (const step of old) if (answering.has(step.id)) old.delete(step);
  const oldUndos = new Set(live.undos.filter(({ done }) => done).slice(0, -inFull));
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

/** The finished steps without which the saga would decide something differently. */
function stillDecisive({ steps, stop }: Ledger, live: Live, finished: Set<Step>): (Step | undefined)[] {
  const effects = inOrderOfEffect(steps.filter(stands));
  const mayStillLand = (step: Step): boolean =>
    [step, step.undo].some(
      (track) =>
        track && unanswered(track).length > 0 && (quietAt(track, step.terms) ?? 0) > Date.parse(live.lastActiveAt),
    );
  return [
    // "Undo that" stops at the latest effect, and at each that becomes the latest as others are undone.
    effects.at(-1),
    ...effects.flatMap((step, index) => {
      if (finished.has(step)) return [];
      const inItsWay = effects.findLast(
        (later, at) => at > index && finished.has(later) && shareResources(step, later),
      );
      return [effects[index - 1], inItsWay];
    }),
    // A cancel stops at the point of no return, and an unwind where it was asked to.
    effects.findLast((step) => !isUndoable(step)),
    steps.find(({ id }) => id === stop?.to),
    ...steps.filter(mayStillLand),
  ];
}
