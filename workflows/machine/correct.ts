// Corrects a `resolve` that was wrong. The earlier decision stays in the ledger.
import { type Json, jsonBytes, sameJson } from '../../contract/common/json.js';
import { type Decision, hasEnded, type Ledger, type Step } from '../../contract/ledger/ledger.js';
import type { UndoRequest } from '../../contract/ledger/live.js';
import type { Command } from '../../contract/protocol/messages.js';
import { correctionText } from '../../contract/wording/corrections.js';
import { reasonText } from '../../contract/wording/reasons.js';
import type { Refusal } from '../../contract/wording/refusals.js';
import { correctable, isAboutRest, wasNeverSeen } from './correctable.js';
import { noteCorrection } from './live/covered.js';
import { currentStep } from './plan/schedule.js';
import { namesPart, ruleOut, stuckAt } from './repair.js';
import { grantRetry, unanswered } from './step/attempts.js';
import { editStep } from './step/draft.js';
import { endStep, idsOf, inOrderOfEffect, isOutstanding, isUndoable, keep, stepsFrom } from './step/effects.js';
import { withdrawGate } from './step/gate.js';
import { type Env, timeOf } from './step/move.js';
import { confirm } from './step/outcome.js';
import { firstPartialAttempt, forgetPart, notePart, stopAtPart } from './step/part.js';
import { notUndone, remainingEffects } from './step/remaining.js';
import { clearStuck } from './step/status.js';
import { markUndone } from './step/undo-outcome.js';
import { undoOf, undoWindowEnd } from './step/undo.js';

type ResolveCommand = Extract<Command, { action: 'resolve' }>;

/** A second `resolve` is never taken for a correction by itself: it may be a double click, or a second person's. */
export function correctionHint(saga: Ledger, { step, as }: ResolveCommand): Refusal | undefined {
  // Format 1 histories hold the older refusal.
  if (saga.format === 1 || !('code' in stuckAt(saga, step))) return undefined;
  const earlier = correctable(saga).findLast((each) => each.step === (step ?? each.step));
  if (!earlier || earlier.decision.as === as) return undefined;
  return { code: 'already-resolved', step: earlier.step, said: earlier.decision.as, by: earlier.decision.by };
}

export function correct(saga: Ledger, command: ResolveCommand, decision: Decision, env: Env): Refusal | undefined {
  const refusal = whyNot(saga, command);
  if (refusal) return refusal;
  const step = editStep(saga, command.step as string);
  decision.step = step.id;
  // An unwind may now have another step to undo first. It opens a gate again when it comes back to it.
  const gated = saga.stop ? saga.gates.filter(({ kind }) => kind === 'undo').map((gate) => gate.step) : [];
  for (const id of [step.id, ...gated]) withdrawGate(saga, editStep(saga, id), env);
  restate(saga, step, command, env);
  restateStops(saga, step, command);
  for (const request of saga.live?.undos ?? []) {
    returnToBatch(saga, request, step);
    noteCorrection(saga, request, step, env);
  }
  if (hasEnded(saga.status)) restateEnding(saga);
  // The next move finds again what the saga is stuck on, with what is owed now.
  else clearStuck(saga, step.id);
  return undefined;
}

/** The reason for a stop quotes the answer that caused it, and must not go on giving that answer as a fact. */
function restateStops(saga: Ledger, step: Step, { as, by, reason }: ResolveCommand): void {
  // A postcondition that failed is still the reason, whatever became of the undo.
  if (step.broken && !step.part) return;
  const text = correctionText({ code: 'stopped-here', step, as, by, reason });
  for (const { stop } of [saga, ...(saga.live?.branches ?? [])]) {
    if (stop?.cause !== 'failed' || stop.step !== step.id) continue;
    if (saga.reason === stop.reason) saga.reason = text;
    stop.reason = text;
  }
}

/** A long undo has noted the steps of its earlier batches as undone. It takes up again one that no longer is. */
function returnToBatch(saga: Ledger, request: UndoRequest, { id }: Step): void {
  const { choice, done } = request;
  if (done === true || !choice?.batches?.undone.some(({ step }) => step === id)) return;
  const undone = choice.batches.undone.filter(({ step }) => step !== id);
  const batches = { ...choice.batches, undone, undoneCount: choice.batches.undoneCount - 1 };
  const steps = saga.steps.filter((step) => step.id === id || choice.steps.includes(step.id));
  request.choice = { ...choice, steps: idsOf(inOrderOfEffect(steps)).reverse(), batches };
}

function whyNot(saga: Ledger, { step: id, as, corrects, result }: ResolveCommand): Refusal | undefined {
  if (id === undefined) return { code: 'correction-needs-step' };
  const step = saga.steps.find((each) => each.id === id);
  const earlier = correctable(saga).find((each) => each.step === id);
  if (!step || !earlier) return { code: 'nothing-to-correct', step: id };
  const { decision, repairs } = earlier;
  if (decision.as !== corrects) return { code: 'corrects-other', step: id, said: decision.as, by: decision.by };
  const sameResult = result === undefined || (step.result !== undefined && sameJson(result, step.result));
  if (as === corrects && sameResult) return { code: 'correction-changes-nothing', step: id };
  const offered = repairs.find((each) => each.as === as);
  if (!offered) return { code: 'correction-not-offered', step: id, repairs };
  if (as === 'partly' && !namesPart(result)) return { code: 'part-needed' };
  if (result === undefined || offered.takesResult) return undefined;
  return as === 'happened' ? { code: 'result-known', step: id } : { code: 'result-not-taken' };
}

function restate(saga: Ledger, step: Step, { as, corrects, result, by, reason }: ResolveCommand, { now }: Env): void {
  if (!step.broken) delete step.reason;
  if (corrects !== 'happened') delete step.foundLater;
  delete step.keptOnPurpose;
  const saysWhole = as === 'happened' && step.part && (result !== undefined || isAboutRest(corrects));
  if (as === 'not-happened' ? firstPartialAttempt(step) : saysWhole) forgetPart(step);
  if (as === 'not-happened') {
    ruleOut(step);
    for (const field of [
      'result',
      'resultByHand',
      'after',
      'inDoubt',
      'undoableUntil',
      'expired',
      'foundLater',
    ] as const)
      delete step[field];
    // An undo that was sent stays on record.
    if (step.undo?.attempts.length) Object.assign(step.undo, NOT_UNDONE);
    else delete step.undo;
    return endStep(step, 'failed', { code: 'not-happened', by, reason });
  }

  // Each of the others says that the call happened.
  if (wasNeverSeen(step) && (!step.part || as === 'partly'))
    for (const attempt of step.attempts) if (attempt.ruledOut === 'person') delete attempt.ruledOut;
  delete step.inDoubt;
  if (as === 'undone') {
    markUndone(step, false, now);
    undoOf(step).byHand = true;
    step.reason ??= reasonText({ code: 'undone-by-hand', by, reason });
    return;
  }

  // And the rest say that no undo has taken it back.
  if (step.undo) {
    ruleOut(step.undo);
    grantRetry(step.undo);
    Object.assign(step.undo, NOT_UNDONE);
  }
  if (as === 'partly') {
    notePart(step, step, { result: result as Json, byHand: true });
    delete step.resultByHand;
  }
  // The saga has moved on from this step, so the rest is not sent.
  if (step.part && unanswered(step).length === 0) stopAtPart(step, { code: 'said-partly', by, reason });
  else confirmByHand(step, result);
  if (as === 'kept') return keep(step, { code: 'kept', by, reason }, { onPurpose: true });
  if (corrects !== 'happened' && as !== corrects) step.foundLater = true;
  if (saga.live && isUndoable(step))
    step.undoableUntil = timeOf(Math.min(undoWindowEnd(step) ?? Infinity, now + saga.live.keepUndoFor));
}

function confirmByHand(step: Step, result: Json | undefined): void {
  if (result !== undefined || (wasNeverSeen(step) && step.result === undefined)) step.resultByHand = true;
  const kept = result === undefined ? { result: step.result, resultLost: step.resultLost } : { result };
  confirm(step, { ...kept, after: step.after, bytes: result === undefined ? 0 : jsonBytes(result) });
}

/** A person's word, or their leave to force, was about another state of the world. */
const NOT_UNDONE = {
  byHand: undefined,
  verified: undefined,
  endedAt: undefined,
  forced: undefined,
  forcedOver: undefined,
};

/** A saga that has ended sends nothing by itself. It only says what is left now, and `undo` takes that back. */
function restateEnding(saga: Ledger): void {
  if (saga.status === 'completed') {
    const step = saga.live ? undefined : currentStep(saga);
    if (!step) {
      if (!saga.live) saga.remaining = remainingEffects(saga, () => undefined);
      return;
    }
    saga.stop = { cause: 'failed', step: step.id, reason: reasonText({ code: 'step-stopped', step }) };
    saga.reason = saga.stop.reason;
  }
  const { to } = saga.stop ?? {};
  const inRange = new Set(idsOf(stepsFrom(saga, to)));
  saga.remaining = remainingEffects(saga, (step) =>
    inRange.has(step.id) ? notUndone(step) : reasonText({ code: 'before-undo-range', to }),
  );
  const isAbandoned = saga.status === 'abandoned' && (saga.steps.some(isOutstanding) || saga.live?.archive?.undoable);
  if (!isAbandoned) saga.status = saga.remaining.length > 0 ? 'partly-undone' : 'undone';
}
