// One request to undo: choose its steps once, then undo them in turn.
import type { Ledger, Step } from '../../../contract/ledger.js';
import type { Live, UndoRequest } from '../../../contract/live.js';
import { stands, wasTakenBackByOthers } from '../effects.js';
import { BUSY, DONE, type Env, type Move, stepOf } from '../move.js';
import { forceUndo } from '../repair.js';
import { driveUndo, undoAgain } from '../undo.js';
import { TAKEN_BACK, withdraw } from './calls.js';
import { choose } from './choose.js';
import { undoReply } from './replies.js';
import { contends, numberOf, parkedBy, parkIfStuck } from './turns.js';

export function driveUndoRequest(saga: Ledger, live: Live, request: UndoRequest, open: Step[], env: Env): Move {
  const unsettled = open.filter((step) => !step.live?.settledAt);
  if (!request.choice) {
    // "That" may be a call still on its way, so those that came first must come to rest.
    const callsMoving = unsettled.some((step) => numberOf(step) <= request.afterCalls && !parkedBy(saga, step));
    const undosMoving = live.undos.slice(0, live.undos.indexOf(request)).some(({ reply }) => !reply);
    if (callsMoving || undosMoving) return BUSY;
    request.choice = choose(saga, request.select, request.afterCalls, env.now);
    for (const id of request.choice.withdrawn) withdraw(saga, stepOf(saga, id), TAKEN_BACK, env);
    for (const step of request.choice.steps.map((id) => stepOf(saga, id)))
      if (wasTakenBackByOthers(step)) undoAgain(step);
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

  if (step && !parkedBy(saga, rival ?? step)) delete request.reply;
  else {
    const reply = undoReply(saga, request.choice);
    if (reply.message !== request.reply?.message) request.reply = reply;
  }
  if (!step) request.done = true;
  return move;
}
