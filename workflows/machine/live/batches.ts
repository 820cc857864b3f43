// An undo of more steps than the ledger holds runs a batch at a time, with a new run for each batch.
import { ARCHIVED } from '../../../contract/ledger/archive.js';
import { jsonBytes } from '../../../contract/common/json.js';
import type { Ledger, Remaining, Step } from '../../../contract/ledger/ledger.js';
import type { Batches, Live, UndoChoice } from '../../../contract/ledger/live.js';
import { overlap } from '../../../contract/ledger/resources.js';
import { resourcesOf } from '../step/conflicts.js';
import { editStep } from '../step/draft.js';
import { idsOf, isOutstanding } from '../step/effects.js';
import { entryForMany } from '../step/remaining.js';
import { isOfPlan } from '../tree/branches.js';
import { blockingStep, isWaitingToRun } from './blocking.js';
import { undoReply } from './undo-replies.js';

/** The most that each list of an undo takes, so that its answer fits in one payload. */
const LIST_BYTES = 300_000;
const UNLISTED = 'other steps';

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
  const toDo = steps.filter(isOutstanding);
  const queue = toDo.slice(size);

  const finished = idsOf(steps.filter((step) => !isOutstanding(step)));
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
    choice: { ...choice, steps: idsOf(toDo.slice(0, size)), kept: [...kept, ...notListed(batches)], batches },
    queue: idsOf(queue),
  };
}

/** An answer that comes before the last batch says that more is to be undone. */
function notListed({ unlistedKept, queued }: Batches): Remaining[] {
  return [
    ...(unlistedKept > 0 ? [entryForMany(UNLISTED, false, { code: 'not-listed', count: unlistedKept })] : []),
    ...(queued > 0 ? [entryForMany(ARCHIVED, false, { code: 'not-reached', count: queued })] : []),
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
  const isReady =
    isWaitingToRun(step) && step.state !== 'awaiting-approval' && !step.engine.busy && resources !== undefined;
  if (!undo || !isReady || (live.closing && !isOfPlan(step)) || !step.live) return false;

  const left = (undo.choice?.steps ?? []).map((id) => editStep(saga, id)).filter(isOutstanding);
  const heldBy = undo.reply && (left.find((each) => blockingStep(saga, each)) ?? left[0])?.id;
  if (heldBy !== step.live.heldBy) step.live.heldBy = heldBy;
  // It must be prepared again after the wait.
  delete step.engine.fresh;
  return true;
}
