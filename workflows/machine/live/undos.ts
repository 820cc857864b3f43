// One request to undo: choose its steps once, then undo them in turn.
import type { Ledger, Step } from '../../../contract/ledger.js';
import type { Live, UndoChoice, UndoRequest } from '../../../contract/live.js';
import { stands, wasTakenBackByOthers } from '../step/effects.js';
import { BUSY, DONE, type Env, type Move, stepOf, stepsOf } from '../step/move.js';
import { forceUndo } from '../repair.js';
import { driveUndo, undoAgain } from '../step/undo.js';
import { TAKEN_BACK, withdraw } from './calls.js';
import { choose } from './choose.js';
import { undoReply } from './replies.js';
import { contends, numberOf, parkedBy, parkIfStuck } from './turns.js';

/** "That" may be a call still on its way, so the calls and undos that came first must come to rest. */
export function mayChoose(saga: Ledger, live: Live, request: UndoRequest, unsettled: Step[]): boolean {
  const callsMoving = unsettled.some((step) => numberOf(step) <= request.afterCalls && !parkedBy(saga, step));
  return !callsMoving && live.undos.slice(0, live.undos.indexOf(request)).every(({ reply }) => reply);
}

export function fixChoice(saga: Ledger, request: UndoRequest, env: Env): UndoChoice {
  const choice = choose(saga, request.select, request.afterCalls, env.now);
  for (const id of choice.withdrawn) withdraw(saga, stepOf(saga, id), TAKEN_BACK, env);
  const chosen = new Set(choice.steps);
  for (const step of stepsOf(saga))
    if (chosen.has(step.id) && wasTakenBackByOthers(step)) undoAgain(stepOf(saga, step.id));
  return choice;
}

export function driveUndoRequest(saga: Ledger, live: Live, request: UndoRequest, open: Step[], env: Env): Move {
  const unsettled = open.filter((step) => !step.live?.settledAt);
  if (!request.choice) {
    if (!mayChoose(saga, live, request, unsettled)) return BUSY;
    request.choice = fixChoice(saga, request, env);
    const known = new Set(open.map(({ id }) => id));
    open.push(...request.choice.steps.filter((id) => !known.has(id)).map((id) => stepOf(saga, id)));
  }

  const [step, ...behind] = request.choice.steps
    .map((id) => open.find((each) => each.id === id) as Step)
    .filter((each) => stands(each) && each.state !== 'kept');
  const rival = step && unsettled.find((other) => other !== step && stands(other) && contends(saga, step, other));
  let move = step ? BUSY : DONE;
  if (step && !rival && !step.live?.stuck) {
    move = driveUndo(saga, step, env);
    if (move.kind === 'stuck' && request.force && !step.undo?.forced && move.stuck.repairs.some(({ force }) => force)) {
      forceUndo(step);
      move = driveUndo(saga, step, env);
    }
    parkIfStuck(
      step,
      move,
      behind.map(({ id }) => id),
      env.now,
    );
  }

  if (!step && request.choice.batches?.queued && live.archive) {
    delete request.reply;
    live.archive.wanted = true;
    return BUSY;
  }
  if (step && !parkedBy(saga, rival ?? step)) delete request.reply;
  else {
    const reply = undoReply(saga, request.choice);
    if (reply.message !== request.reply?.message) request.reply = reply;
  }
  if (!step) request.done = true;
  return move;
}
