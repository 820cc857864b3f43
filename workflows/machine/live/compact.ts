import type { RetiredCause } from '../../../contract/ledger/archive.js';
import { jsonBytes } from '../../../contract/common/json.js';
import type { Ledger, Remaining, Step } from '../../../contract/ledger/ledger.js';
import type { Live, UndoRequest } from '../../../contract/ledger/live.js';
import { reasonText } from '../../../contract/wording/reasons.js';
import { listedAtGates } from '../../../contract/ledger/gate-context.js';
import { correctable } from '../correctable.js';
import { landsBy, lastSentAt, unanswered } from '../step/attempts.js';
import { shareResources } from '../step/conflicts.js';
import {
  inOrderOfEffect,
  isUndoable,
  mayHaveEffect,
  numberOf,
  queuedUntil,
  surelyHasEffect,
  wasTakenBackByOthers,
} from '../step/effects.js';
import { remainingEffects } from '../step/remaining.js';
import { findRestorers, holdsEffect } from '../step/restorers.js';
import { digestsOf, finalSteps, heldForTree, splitRecords, withRetired } from '../tree/carry.js';
import { neededByTree } from '../tree/still-needed.js';

// A live saga drops old entries from its ledger between runs, so that it can go on without end.

/** How many finished steps, undos and decisions a run takes over in full. */
export const KEPT_IN_FULL = 100;
const KEPT_DIGESTS = 10_000;
/** An answer to one undo can list thousands of steps. */
const KEPT_UNDO_BYTES = 1_000_000;

type Retired = NonNullable<Live['retired']>;

/** The ledger that a new run starts from. */
export function compact(whole: Ledger, inFull = KEPT_IN_FULL): Ledger {
  // What was prepared in the last run may have waited a long time for this one.
  const stale = (step: Step): Step =>
    step.engine.fresh ? { ...step, engine: { ...step.engine, fresh: undefined } } : step;
  const ledger = { ...whole, steps: whole.steps.map(stale) };
  const { live, steps } = ledger;
  if (!live) return ledger;

  const choices = live.undos.flatMap(({ done, choice }) => (done || !choice ? [] : [choice]));
  const wanted = new Set(choices.flatMap((choice) => [...choice.steps, ...choice.withdrawn]));
  for (const { id } of wronglySaidToStay(ledger, live)) wanted.add(id);
  const held = heldForTree(ledger, live, inFull);
  const unsettled = new Set(steps.filter((step) => !step.live?.settledAt).map(({ id }) => id));
  const isFinished = (step: Step): boolean =>
    !unsettled.has(step.id) &&
    !unsettled.has(step.live?.joined ?? '') &&
    !wanted.has(step.id) &&
    (!mayHaveEffect(step) || (step.state === 'kept' && !wasTakenBackByOthers(step)) || !isUndoable(step));
  // Sorted by when they finished: a client may still wait for an old call that has only just left its gate.
  const settledAt = ({ live }: Step): number => Date.parse(live?.settledAt ?? '');
  const finished = steps.filter(isFinished).sort((a, b) => settledAt(a) - settledAt(b));
  const old = new Set(finished.slice(0, -inFull));
  for (const step of stillNeeded(ledger, live, new Set(finished))) if (step) old.delete(step);
  for (const step of neededByTree(ledger)) old.delete(step);
  for (const step of old) if (held.has(step.id)) old.delete(step);
  for (const step of listedAtGates(ledger)) old.delete(step);
  const answering = new Set(steps.filter((step) => !old.has(step)).map(({ live }) => live?.joined));
  for (const step of old) if (answering.has(step.id)) old.delete(step);
  keepWhatMayComeBack(ledger, old);
  keepRestorers(ledger, live, old);
  const oldUndos = undosToRetire(live, inFull);
  const left = steps.filter((step) => !old.has(step));
  const entries = remainingEffects(ledger, () => reasonText({ code: 'not-undone' }));
  const staying = new Set(entries.map(({ step }) => step));
  const lasting = [...old].filter(({ id }) => staying.has(id));
  const { needed, others } = splitRecords({ ...live, ...withRetired(live, [...old], lasting) }, left, inFull);
  const oldRedos = (live.redos?.slice(0, -inFull) ?? []).map(({ digest, steps: [id = 'a redo'] }) => ({ digest, id }));
  const digests = digestsWith(live, old, [...oldUndos, ...oldRedos, ...digestsOf(others)]);
  return {
    ...ledger,
    steps: left,
    decisions: ledger.decisions.slice(-KEPT_IN_FULL),
    live: {
      ...live,
      undos: live.undos.filter((undo) => !oldUndos.has(undo)),
      ...needed,
      ...(live.redos && { redos: live.redos.slice(-inFull) }),
      retired: { ...countEffects(ledger, lasting, entries), digests },
    },
  };
}

/** An undo that has not ended would go on saying that these steps stay, if it could not see that they are gone, or may be. */
export function wronglySaidToStay({ steps }: Ledger, { undos }: Live): Step[] {
  const entries = undos.flatMap(({ done, choice }) => (done ? [] : (choice?.kept ?? [])));
  const listed = new Set(entries.map(({ step }) => step));
  const sure = new Set(entries.filter(({ certain }) => certain).map(({ step }) => step));
  return steps.filter((step) =>
    sure.has(step.id) ? !surelyHasEffect(step) : listed.has(step.id) && !mayHaveEffect(step),
  );
}

/** An undone step stays while a later undo, even a forced one, can put it back. Once it has left, it reads as undone for good. */
function keepWhatMayComeBack(saga: Ledger, old: Set<Step>): void {
  const undone = [...old].filter(({ state }) => state === 'undone');
  // A correction can show that a step has an effect after all.
  const onWord = new Set(correctable(saga).map(({ step }) => step));
  const undoable = saga.steps.filter(
    (step) => !old.has(step) && (mayHaveEffect(step) || onWord.has(step.id)) && isUndoable(step) && !step.expired,
  );
  const restoring = undoable
    .filter(({ terms }) => terms.hooks.includes('snapshot'))
    .map((later) => ({ later, at: lastSentAt(later), first: Date.parse(later.attempts[0]?.startedAt ?? '') }));
  for (const step of undone) {
    const [sentAt, undoneAt] = [lastSentAt(step), Date.parse(step.undo?.endedAt ?? '')];
    const inBetween = restoring.filter(({ at, first }) => at >= sentAt && first < undoneAt);
    if (inBetween.some(({ later }) => holdsEffect(later, step, undoneAt))) old.delete(step);
  }
}

/** A step stays in the ledger with the step whose undo may put its effect back, or `remaining` would lose that doubt. */
function keepRestorers(saga: Ledger, { lastActiveAt }: Live, old: Set<Step>): void {
  const restorerOf = findRestorers(saga);
  // An undo that has not begun comes after all that the ledger has seen.
  const latest = Math.max(...[lastActiveAt, ...saga.steps.flatMap(({ undo }) => undo?.endedAt ?? [])].map(Date.parse));
  for (const step of inOrderOfEffect(saga.steps)) {
    if (old.has(step) || (step.state !== 'undone' && !mayHaveEffect(step))) continue;
    const restorer = restorerOf(step, step.state === 'undone' ? undefined : latest);
    if (restorer) old.delete(restorer);
  }
}

function undosToRetire({ undos }: Live, inFull: number): Set<UndoRequest> {
  const latestFirst = undos.filter(({ done }) => done).reverse();
  let bytes = 0;
  const isOld = (undo: UndoRequest, index: number): boolean =>
    index >= inFull || ((bytes += jsonBytes(undo)) > KEPT_UNDO_BYTES && index > 0);
  return new Set(latestFirst.filter(isOld).reverse());
}

/** The digests by which the saga recognises a repeated request, once these steps and other requests have left the ledger too. */
export function digestsWith(
  live: Live,
  steps: Iterable<Step>,
  others: { digest: string; id?: string }[] = [],
): Retired['digests'] {
  // A step that has been archived leaves more than once. It keeps its place, so that it pushes out no later one.
  const digests = new Map(live.retired?.digests.map((entry) => [entry[0], entry]));
  for (const step of steps) {
    const { digest = '', joined } = step.live ?? {};
    if (numberOf(step) > live.calls - KEPT_DIGESTS || digests.has(digest))
      digests.set(digest, [digest, joined ?? step.id, joined ? undefined : step.state]);
  }
  for (const { digest, id } of others) digests.set(digest, id === undefined ? [digest] : [digest, id]);
  return [...digests.values()].slice(-KEPT_DIGESTS);
}

function countEffects(ledger: Ledger, lasting: Step[], entries: Remaining[]): Omit<Retired, 'digests'> {
  const { effects = 0, causes, lastStep } = ledger.live?.retired ?? {};
  const counted = { effects, causes: { ...causes }, lastStep };
  const sure = new Set(entries.filter(({ certain }) => certain).map(({ step }) => step));
  for (const step of lasting) {
    const cause = sure.has(step.id) ? causeOf(step, ledger.live?.undoDepth) : 'unsure';
    counted.effects++;
    counted.causes[cause] = (counted.causes[cause] ?? 0) + 1;
    counted.lastStep = Math.max(counted.lastStep ?? 0, numberOf(step));
  }
  return counted;
}

function causeOf(step: Step, undoDepth: number | undefined): RetiredCause {
  if (step.expired) return step.live?.expiredFor ?? (undoDepth === undefined ? 'late' : 'other');
  return isUndoable(step) ? 'other' : 'irreversible';
}

/** Whether a queued or unanswered request of the step, or of its undo, could still take effect. */
export function mayStillLand(step: Step, { lastActiveAt }: Live): boolean {
  if (queuedUntil(step) > Date.parse(lastActiveAt)) return true;
  return [step, step.undo].some(
    (track) => track && unanswered(track).length > 0 && (landsBy(track, step.terms) ?? 0) > Date.parse(lastActiveAt),
  );
}

/** The finished steps without which the saga would decide something differently. */
function stillNeeded(saga: Ledger, live: Live, finished: Set<Step>): (Step | undefined)[] {
  const { steps, stop } = saga;
  const effects = inOrderOfEffect(steps.filter(mayHaveEffect));
  const staying = [...effects.entries()].filter(([, step]) => finished.has(step));
  const onWord = new Set(correctable(saga).map(({ step }) => step));
  const lastOver = (step: Step): Step | undefined =>
    staying.findLast(([, later]) => lastSentAt(later) >= lastSentAt(step) && shareResources(step, later))?.[1];
  return [
    // "Undo that" stops at the latest effect, and at each that becomes the latest as others are undone.
    effects.at(-1),
    ...effects.flatMap((step, index) => {
      if (finished.has(step)) return [];
      const inTheWay = staying.findLast(([at, later]) => at > index && shareResources(step, later))?.[1];
      return [effects[index - 1], inTheWay];
    }),
    // A correction can show that a step has an effect after all. Its undo must then see the write that is over it.
    ...steps.filter(({ id }) => onWord.has(id)).map(lastOver),
    // A cancel stops at the point of no return, and an unwind where it was asked to.
    effects.findLast((step) => !isUndoable(step)),
    ...finalSteps(saga),
    steps.find(({ id }) => id === stop?.to),
    ...steps.filter((step) => mayStillLand(step, live)),
  ];
}
