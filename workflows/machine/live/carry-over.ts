// What a live saga's next run starts from: the steps that it needs in the ledger, and the others with an effect in the archive.
import type { Archive, ArchiveContents } from '../../../contract/ledger/archive.js';
import { hasEnded, type Ledger, type Step } from '../../../contract/ledger/ledger.js';
import type { Live } from '../../../contract/ledger/live.js';
import {
  awaitsUndo,
  firstEffectFrom,
  idsOf,
  inOrderOfEffect,
  isUndoable,
  mayHaveEffect,
  numberOf,
  stepsFrom,
  stepsToUndo,
  surelyHasEffect,
} from '../step/effects.js';
import { gateOf } from '../step/gate.js';
import { wasLeftBehind } from '../step/remaining.js';
import { reopen } from '../step/undo-again.js';
import { isActive } from '../tree/branches.js';
import { childrenIn, digestsOf, heldForTree, splitRecords, withArchived } from '../tree/carry.js';
import { nextBatch } from './batches.js';
import { compact, digestsWith, KEPT_IN_FULL, mayStillLand, wronglySaidToStay } from './compact.js';
import { applyCorrections } from './covered.js';
import { expireOldSteps } from './lifecycle.js';
import { unarchive } from './unarchive.js';
import { decideSteps, mayChoose } from './undos.js';

interface CarriedOver {
  ledger: Ledger;
  /** To be stored. The ledger's `live.archive` is then `summary`, with the index of what was stored. */
  archive?: { contents: ArchiveContents; summary: Omit<Archive, 'index'> };
}

/** `archived` is what the ledger's archive holds, if it has one. `size` is how many steps of each kind the ledger takes. */
export function carryOver(
  ledger: Ledger,
  archived: ArchiveContents | undefined,
  now: number,
  size = KEPT_IN_FULL,
): CarriedOver {
  // A depth bounds the ledger by itself.
  if (!ledger.live || ledger.live.undoDepth !== undefined) return { ledger: compact(ledger, size) };
  // Changed in place from here on: nearly every step may change.
  const whole = structuredClone(archived ? unarchive(ledger, archived) : ledger);
  const live = whole.live as Live;
  if (archived) catchUp(whole, ledger, now);

  const queues: ArchiveContents['queues'] = [];
  for (const undo of live.undos) {
    if (undo.done) delete undo.choice?.batches;
    if (undo.done ?? !undo.force) delete undo.choice?.unnamed;
    if (undo.done || !undo.choice) continue;
    const { choice, queue } = nextBatch(whole, undo.choice, size);
    undo.choice = choice;
    if (queue.length > 0) queues.push({ digest: undo.digest, steps: queue });
  }
  return split(compact(whole, size), queues, size);
}

/** Does what the last run could not do without the archived steps. `last` is that run's ledger. */
function catchUp(whole: Ledger, last: Ledger, now: number): void {
  const { stop, status, steps } = whole;
  const live = whole.live as Live;
  if (hasEnded(status)) return;
  if (stop) {
    const held = new Set(last.steps.map(({ id }) => id));
    const due = last.live?.archive?.reopen ? stepsFrom(whole, stop.to) : [];
    for (const step of due) if (!held.has(step.id)) reopen(step, stop.force === true);
    return;
  }
  const env = { now, random: () => 0 };
  for (const undo of live.undos) applyCorrections(whole, undo, env);
  const request = live.undos.find(({ done, choice }) => !done && !choice);
  if (request && mayChoose(whole, live, request, steps.filter(isActive)))
    request.choice = decideSteps(whole, request, env);
  expireOldSteps(whole, live, now);
}

function split(whole: Ledger, queues: ArchiveContents['queues'], size: number): CarriedOver {
  const live = whole.live as Live;
  const toUnwind = whole.stop && !hasEnded(whole.status) ? idsOf(stepsToUndo(whole)) : undefined;
  const unwind = toUnwind && { steps: toUnwind.slice(0, size), more: toUnwind.length > size };
  const needed = new Set([
    ...neededInLedger(whole, live, size),
    ...heldForTree(whole, live, size),
    ...idsOf(wronglySaidToStay(whole, live)),
    ...(unwind?.steps ?? []),
    // Without it, the next run would give the unwind another range.
    unwind && firstEffectFrom(whole, whole.stop?.to)?.id,
  ]);
  const steps = whole.steps.filter((step) => isArchivable(whole, live, step) && !needed.has(step.id));
  if (steps.length + queues.length === 0) return { ledger: whole };

  const leaving = new Set(steps);
  const [first, last] = [steps[0], steps.at(-1)];
  const summary: Omit<Archive, 'index'> = {
    steps: steps.length,
    undoable: steps.filter(awaitsUndo).length,
    certain: steps.every((step) => surelyHasEffect(step) && !step.accepted),
    range: first && last ? [numberOf(first), numberOf(last)] : [0, 0],
    lastSentAt: Date.parse(inOrderOfEffect(steps).at(-1)?.attempts.at(-1)?.startedAt ?? '') || 0,
    tools: [...new Map(steps.map(({ tool, terms }) => [tool, terms.roles ?? null]))],
    unwind,
  };
  const left = whole.steps.filter((step) => !leaving.has(step));
  const { needed: records, others } = splitRecords(live, left, size);
  if (records.branches) records.branches = withArchived(records.branches, steps);
  const retired = { effects: 0, ...live.retired, digests: digestsWith(live, steps, digestsOf(others)) };
  return {
    ledger: { ...whole, steps: left, live: { ...live, ...records, retired } },
    archive: { contents: { steps, queues, ...others }, summary: { ...summary, children: childrenIn(whole, others) } },
  };
}

/** Whether it has an effect, and nothing will happen to it until an undo is asked for. */
function isArchivable(saga: Ledger, live: Live, step: Step): boolean {
  const settled = step.live?.settledAt !== undefined && (step.state === 'confirmed' || step.state === 'kept');
  return (
    settled &&
    mayHaveEffect(step) &&
    !step.live?.stuck &&
    !step.engine.busy &&
    !gateOf(saga, step) &&
    !mayStillLand(step, live)
  );
}

/** The ids of the steps that the next run looks at without asking for the archive. */
function neededInLedger({ steps }: Ledger, live: Live, size: number): (string | undefined)[] {
  const effects = inOrderOfEffect(steps.filter(mayHaveEffect));
  const [firstWindowToClose] = effects
    .filter((step) => awaitsUndo(step) && step.terms.undoWindow !== undefined)
    .sort((a, b) => Date.parse(a.undoableUntil ?? '') - Date.parse(b.undoableUntil ?? ''));
  return [
    ...idsOf(effects.slice(-size)),
    ...live.undos.flatMap(({ done, choice }) => (done ? [] : (choice?.steps ?? []))),
    ...steps.map((step) => step.live?.joined),
    // `remaining` lists them.
    ...idsOf(effects.filter(wasLeftBehind).slice(-size)),
    // A cancel stops at the point of no return.
    effects.findLast((step) => !isUndoable(step))?.id,
    // Lists show it while the saga waits for a person.
    firstWindowToClose?.id,
  ];
}
