// One request to undo: choose its steps once, then undo them in turn.
import { sameJson } from '../../../contract/common/json.js';
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import type { Live, UndoChoice, UndoRequest } from '../../../contract/ledger/live.js';
import { editStep } from '../step/draft.js';
import { idsOf, isOutstanding, mayHaveEffect, numberOf, wasTakenBackByOthers } from '../step/effects.js';
import { BUSY, DONE, type Env, type Move } from '../step/move.js';
import { forceUndo, undoAgain } from '../step/undo-again.js';
import { advanceUndo } from '../step/undo.js';
import { blockingStep, markStepIfStuck, mustWaitFor } from './blocking.js';
import { withdraw } from './calls.js';
import { chooseSteps } from './choose.js';
import { undoReply, withKeptAsNow } from './undo-replies.js';

/** "Undo that" may mean a call under way, so each earlier call and undo must first finish or wait for a person. */
export function mayChoose(saga: Ledger, live: Live, request: UndoRequest, unsettled: Step[]): boolean {
  const callsMoving = unsettled.some((step) => numberOf(step) <= request.afterCalls && !blockingStep(saga, step));
  return !callsMoving && live.undos.slice(0, live.undos.indexOf(request)).every(({ reply }) => reply);
}

export function decideSteps(saga: Ledger, request: UndoRequest, env: Env): UndoChoice {
  const choice = chooseSteps(saga, request.select, request.afterCalls, env.now);
  for (const id of choice.withdrawn) withdraw(saga, editStep(saga, id), { code: 'withdrawn' }, env);
  const chosen = new Set(choice.steps);
  for (const step of saga.steps)
    if (chosen.has(step.id) && wasTakenBackByOthers(step)) undoAgain(editStep(saga, step.id));
  return choice;
}

export function advanceUndoRequest(saga: Ledger, live: Live, request: UndoRequest, open: Step[], env: Env): Move {
  const unsettled = open.filter((step) => !step.live?.settledAt);
  if (!request.choice) {
    if (!mayChoose(saga, live, request, unsettled)) return BUSY;
    request.choice = decideSteps(saga, request, env);
    const known = new Set(idsOf(open));
    open.push(...request.choice.steps.filter((id) => !known.has(id)).map((id) => editStep(saga, id)));
  }

  const [step, ...behind] = request.choice.steps
    .map((id) => open.find((each) => each.id === id) as Step)
    .filter(isOutstanding);
  const blocker =
    step && unsettled.find((other) => other !== step && mayHaveEffect(other) && mustWaitFor(saga, step, other));
  let move = step ? BUSY : DONE;
  // A correction can put a step back in front of one whose undo is on its way.
  const waitsItsTurn = step?.foundLater && behind.some(({ engine }) => engine.busy);
  if (step && !blocker && !waitsItsTurn && !step.live?.stuck) {
    move = advanceUndo(saga, step, env);
    if (move.kind === 'stuck' && request.force && !step.undo?.forced && move.stuck.repairs.some(({ force }) => force)) {
      forceUndo(step);
      move = advanceUndo(saga, step, env);
    }
    markStepIfStuck(step, move, idsOf(behind), env.now);
  }

  if (!step && request.choice.batches?.queued && live.archive) {
    delete request.reply;
    live.archive.wanted = true;
    return BUSY;
  }
  if (step && !blockingStep(saga, blocker ?? step)) delete request.reply;
  else {
    const reply = undoReply(saga, withKeptAsNow(saga, request.choice));
    // Format 1 histories have a journal entry only where the message changed, and none for a change of the kept steps.
    const isSame =
      saga.format === 1
        ? [reply, undoReply(saga, request.choice)].some(({ message }) => message === request.reply?.message)
        : sameJson(reply, request.reply);
    if (!isSame) request.reply = reply;
  }
  if (!step) request.done = true;
  return move;
}
