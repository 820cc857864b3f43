// What a live saga answers to a request to undo.
import type { Ledger, Remaining, Step, StuckCause } from '../../../contract/ledger/ledger.js';
import type { UndoChoice, UndoReply, UndoRequest, UndoSelector } from '../../../contract/ledger/live.js';
import { savedNote } from '../../../contract/ledger/saved.js';
import { reasonPhrase } from '../../../contract/wording/phrases.js';
import type { Reason } from '../../../contract/wording/reasons.js';
import { undoMessage } from '../../../contract/wording/undos.js';
import { type Awaited, wasDeferred } from '../../../contract/ledger/awaited.js';
import { awaitedAnswer } from '../../../contract/ledger/deferral.js';
import { deferredReason } from '../../../contract/wording/waits.js';
import { idsOf, isOutstanding, mayHaveEffect, surelyHasEffect, undoWasSent } from '../step/effects.js';
import { gateOf } from '../step/gate.js';
import { remainingEffects } from '../step/remaining.js';
import type { Reach } from '../tree/select.js';
import { deferredInTheWay, isBlockedByPerson } from './blocking.js';
import { chooseSteps } from './choose.js';
import { actionOf, keptEntry } from './obstacles.js';

const STUCK_REASONS = {
  conflict: 'undo-conflict',
  'unknown-outcome': 'undo-unknown',
  'undo-expired': 'undo-expired',
  'undo-failed': 'undo-failed',
  'past-point-of-no-return': 'undo-failed',
  reset: 'undo-failed',
} as const satisfies Record<Exclude<StuckCause, 'undo-objected'>, Reason['code']>;

export function undoReply(saga: Ledger, choice: UndoChoice, dryRun = false): UndoReply {
  const { candidates } = choice;
  if (choice.refusal)
    return { undone: [], kept: choice.kept, candidates, message: undoMessage({ code: 'refused', choice, dryRun }) };
  const named = (ids: string[]): Step[] => ids.flatMap((id) => saga.steps.find((step) => step.id === id) ?? []);
  const chosen = named(choice.steps);
  const ended = chosen.filter(({ state }) => dryRun || state === 'undone');
  const leftBehind = leftBehindBy(saga, ended);
  // A step whose effect may still be there is only in `kept`.
  const undone = ended.filter(({ id }) => !leftBehind.some(({ step, certain }) => step === id && !certain));
  // A person can have said since that a chosen call never happened.
  const held = chosen
    .filter((step) => !ended.includes(step) && mayHaveEffect(step))
    .map((step) => keptEntry(step, whyNotUndone(saga, step, choice)));
  const kept = [...held, ...leftBehind, ...choice.kept];
  const { undone: earlier = [], undoneCount = 0 } = choice.batches ?? {};
  const next = dryRun ? chosen.find(awaitedAnswer) : chosen.find(isOutstanding);
  const awaited = choice.endedAt ? undefined : answerBeforeUndo(saga, next);
  const message = undoMessage({
    code: 'result',
    format: saga.format,
    dryRun,
    undone,
    undoneEarlier: undoneCount,
    dropped: named(choice.withdrawn),
    kept,
    firstKept: saga.steps.find(({ id }) => id === kept[0]?.step),
    someUndoWasSent: chosen.some(undoWasSent),
    awaited,
  });
  return {
    undone: [...earlier, ...undone.map(actionOf)],
    ...(undoneCount > earlier.length && { unlisted: undoneCount - earlier.length }),
    kept,
    candidates,
    ...(awaited && !dryRun && { waitsUntil: awaited.until }),
    message: message + (dryRun ? '' : savedNote(saga.id, chosen)),
  };
}

/** The provider's answer that the undo of `next` waits for, unless it waits for a person. */
function answerBeforeUndo(saga: Ledger, next: Step | undefined): Awaited | undefined {
  if (!next || isBlockedByPerson(saga, next)) return undefined;
  // A stopped saga unwinds only once every call has its answer.
  const other = saga.stop ? saga.steps.find(awaitedAnswer) : deferredInTheWay(saga, next);
  return awaitedAnswer(next) ?? (other && awaitedAnswer(other));
}

/** A deferred call that turns out to have done nothing needs no undo. It counts as dropped. */
export function withoutRefused(saga: Ledger, choice: UndoChoice): UndoChoice {
  const didNothing = (step: Step): boolean =>
    wasDeferred(step) && !mayHaveEffect(step) && step.state !== 'undone' && choice.steps.includes(step.id);
  const ids = idsOf(saga.steps.filter(didNothing));
  if (ids.length === 0) return choice;
  return { ...choice, steps: choice.steps.filter((id) => !ids.includes(id)), withdrawn: [...choice.withdrawn, ...ids] };
}

/** The choice says why it left some steps alone. Another undo may have reached those steps since. */
export function withKeptAsNow(saga: Ledger, choice: UndoChoice): UndoChoice {
  if (choice.refusal !== undefined || choice.kept.length === 0) return choice;
  const steps = new Map(saga.steps.map((step) => [step.id, step]));
  const entries = choice.kept.flatMap((entry) => {
    const step = steps.get(entry.step);
    // An unwind also reaches steps that the ledger does not hold.
    if (!step) return saga.stop && entry.tool ? { ...entry, certain: false } : entry;
    if (!mayHaveEffect(step)) return leftBehindBy(saga, [step]);
    return entry.certain && !surelyHasEffect(step) ? keptEntry(step, whyNotUndone(saga, step, choice)) : entry;
  });
  // A step can have two entries: its residue, and a doubt.
  const kept = [...new Map(entries.map((entry) => [`${entry.step} ${entry.reason}`, entry])).values()];
  return { ...choice, kept };
}

function whyNotUndone(saga: Ledger, step: Step, { endedAt }: UndoChoice): Reason {
  if (step.state === 'kept') return { code: 'quoted', text: reasonPhrase(step) };
  if (gateOf(saga, step)) return { code: 'undo-at-gate' };
  const awaited = awaitedAnswer(step);
  if (awaited) return { code: 'quoted', text: deferredReason(awaited, true) };
  if (step.state === 'submitted' && wasDeferred(step)) return { code: 'unsettled' };
  const cause = step.live?.stuck?.cause;
  if (cause === 'undo-objected') return { code: cause, step };
  return { code: cause ? STUCK_REASONS[cause] : endedAt ? 'undo-ended' : saga.stop ? 'saga-stopped' : 'undo-queued' };
}

/** What the undone ones among these steps have left behind. */
export function leftBehindBy(saga: Ledger, steps: Step[]): Remaining[] {
  const undone = new Set(idsOf(steps.filter(({ state }) => state === 'undone')));
  return undone.size > 0 ? remainingEffects(saga, () => undefined).filter(({ step }) => undone.has(step)) : [];
}

/** A stored reply does not hold this, so it is read from the choice. */
export function droppedBy(choice: UndoChoice | undefined): Pick<UndoReply, 'dropped'> {
  return choice?.withdrawn.length ? { dropped: choice.withdrawn } : {};
}

export function emptyUndoReply(code: 'already-answered' | 'saga-stopped'): UndoReply {
  return { undone: [], kept: [], candidates: [], message: undoMessage({ code }) };
}

export function stoppedUndoReply(saga: Ledger, { choice }: UndoRequest): UndoReply {
  if (!choice) return emptyUndoReply('saga-stopped');
  const now = withoutRefused(saga, choice);
  return { ...undoReply(saga, withKeptAsNow(saga, now)), ...(now !== choice && droppedBy(now)) };
}

export function undoDryRun(
  saga: Ledger,
  select: UndoSelector,
  now: number,
  reach?: Omit<Reach, 'afterCalls'>,
): UndoReply {
  const choice = chooseSteps(saga, select, { ...reach, afterCalls: saga.live?.calls ?? 0 }, { now });
  return { ...undoReply(saga, choice, true), ...droppedBy(choice) };
}
