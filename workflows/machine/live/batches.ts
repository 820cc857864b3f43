// An undo of more steps than the ledger holds goes a batch at a time, with a new run for each batch.
import { ARCHIVED } from '../../../contract/archive.js';
import { jsonBytes } from '../../../contract/json.js';
import type { Ledger, Remaining, Step } from '../../../contract/ledger.js';
import type { Batches, Live, UndoChoice } from '../../../contract/live.js';
import { overlap } from '../../../contract/resources.js';
import { plural } from '../../../contract/text.js';
import { stands } from '../step/effects.js';
import { stepOf } from '../step/move.js';
import { isUnmade } from './calls.js';
import { undoReply } from './replies.js';
import { parkedBy, resourcesOf } from './turns.js';

/** The most that each list of an undo takes, so that its answer fits in one payload. */
const LIST_BYTES = 300_000;
const UNLISTED = 'other steps';

const isToDo = (step: Step): boolean => stands(step) && step.state !== 'kept';

function asManyAsFit<T>(items: T[]): T[] {
  let bytes = 0;
  return items.filter((item) => (bytes += jsonBytes(item)) <= LIST_BYTES);
}

/** The choice with its next `size` steps, and the steps that follow those. `saga` holds them all. */
export function nextBatch(saga: Ledger, choice: UndoChoice, size: number): { choice: UndoChoice; queue: string[] } {
  if (!choice.batches && choice.steps.length <= size && jsonBytes(choice.kept) <= LIST_BYTES)
    return { choice, queue: [] };
  const byId = new Map(saga.steps.map((step) => [step.id, step]));
  const steps = choice.steps.flatMap((id) => byId.get(id) ?? []);
  const ids = (list: Step[]): string[] => list.map(({ id }) => id);
  const toDo = steps.filter(isToDo);
  const queue = toDo.slice(size);

  const finished = ids(steps.filter((step) => !isToDo(step)));
  const reply = undoReply(saga, { steps: finished, withdrawn: [], kept: [], candidates: [] });
  const allKept = [...choice.kept.filter(({ step }) => step !== UNLISTED), ...reply.kept];
  const kept = asManyAsFit(allKept);
  const resources = [...new Set(queue.flatMap((step) => resourcesOf(step) ?? []))];
  const { undone = [], undoneCount = 0, unlistedKept = 0 } = choice.batches ?? {};
  const batches: Batches = {
    undone: asManyAsFit([...undone, ...reply.undone]),
    undoneCount: undoneCount + reply.undone.length,
    unlistedKept: unlistedKept + allKept.length - kept.length,
    queued: queue.length,
    resources: jsonBytes(resources) <= LIST_BYTES ? resources : undefined,
  };
  return {
    choice: { ...choice, steps: ids(toDo.slice(0, size)), kept: [...kept, ...notListed(batches)], batches },
    queue: ids(queue),
  };
}

/** An answer that comes before the last batch says that more is to be undone. */
function notListed({ unlistedKept, queued }: Batches): Remaining[] {
  const entry = (step: string, count: number, reason: (steps: string) => string): Remaining[] =>
    count > 0 ? [{ step, tool: '', certain: false, reason: reason(plural(count, 'more step')) }] : [];
  return [
    ...entry(UNLISTED, unlistedKept, (steps) => `${steps} could not be undone, and this list has no room for them`),
    ...entry(ARCHIVED, queued, (steps) => `this undo has not reached ${steps}`),
  ];
}

/** The choice with `queue` among its steps again. */
export function withQueue(choice: UndoChoice, queue: string[]): UndoChoice {
  if (!choice.batches?.queued) return choice;
  return {
    ...choice,
    steps: [...choice.steps, ...queue],
    kept: choice.kept.filter(({ step }) => step !== ARCHIVED),
    batches: { ...choice.batches, queued: 0, resources: [] },
  };
}

/** Whether a call must wait for the later batches of a long undo. While the undo waits for a person, only calls on their resources do. */
export function waitsForBatches(saga: Ledger, live: Live, step: Step): boolean {
  const resources = resourcesOf(step);
  const undo = live.undos.find(({ done, reply, choice }) => {
    if (done ?? !choice?.batches?.queued) return false;
    const theirs = choice?.batches?.resources;
    return !reply || !theirs || overlap(resources ?? [], theirs);
  });
  const isReady = isUnmade(step) && step.state !== 'awaiting-approval' && !step.engine.busy && resources !== undefined;
  if (!undo || !isReady || live.closing || !step.live) return false;

  const left = (undo.choice?.steps ?? []).map((id) => stepOf(saga, id)).filter(isToDo);
  const heldBy = undo.reply && (left.find((each) => parkedBy(saga, each)) ?? left[0])?.id;
  if (heldBy !== step.live.heldBy) step.live.heldBy = heldBy;
  // What was seen before the wait will be out of date after it.
  delete step.engine.fresh;
  return true;
}
