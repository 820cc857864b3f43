// One request to undo: choose its steps once, then undo them in turn.
import { sameJson } from '../../../contract/common/json.js';
import type { Ledger, LiveStep, Step } from '../../../contract/ledger/ledger.js';
import type { Live, UndoChoice, UndoRequest } from '../../../contract/ledger/live.js';
import { reasonText } from '../../../contract/wording/reasons.js';
import { undoRefusalText } from '../../../contract/wording/undos.js';
import { wasDeferred } from '../../../contract/ledger/awaited.js';
import { awaitedAnswer } from '../../../contract/ledger/deferral.js';
import { editStep } from '../step/draft.js';
import { idsOf, isOutstanding, mayHaveEffect, numberOf, stepsToUndo, wasTakenBackByOthers } from '../step/effects.js';
import { BUSY, DONE, type Env, type Move } from '../step/move.js';
import { forceUndo, undoAgain } from '../step/undo-again.js';
import { advanceUndo } from '../step/undo.js';
import { isActive, isIn, stepsIn } from '../tree/branches.js';
import { unfinishedWith } from '../tree/select.js';
import { chooseFor } from '../tree/waiting.js';
import { blockingStep, deferredInTheWay, markStepIfStuck, mustWaitFor } from './blocking.js';
import { withdraw } from './calls.js';
import { chooseSteps } from './choose.js';
import { setAside, takeUpAgain } from './set-aside.js';
import { undoReply, withKeptAsNow, withoutRefused } from './undo-replies.js';

/** "Undo that" may mean a call under way, so each earlier call and undo must first finish, or wait for a person or a provider. */
export function mayChoose(saga: Ledger, live: Live, request: UndoRequest, unsettled: Step[]): boolean {
  const earlier = live.undos.slice(0, live.undos.indexOf(request));
  // An undo that has not chosen yet may be waiting for this unwind's branch.
  if (request.asker === 'unwind') return earlier.every(({ choice, reply }) => !choice || reply);
  const isMoving = (step: Step): boolean =>
    numberOf(step) <= request.afterCalls && isIn(step, request.branch) && !blockingStep(saga, step);
  return !unsettled.some(isMoving) && earlier.every(({ reply }) => reply);
}

export function decideSteps(saga: Ledger, request: UndoRequest, env: Env): UndoChoice {
  const choice = request.asker === 'unwind' ? allOf(saga, request) : chooseSteps(saga, request.select, request, env);
  const [ids, undoneBy] = [
    new Set([...choice.steps, ...choice.withdrawn]),
    request.asker === 'user' ? request.digest : undefined,
  ];
  const chosen = saga.steps.filter(({ id }) => ids.has(id));
  for (const id of choice.withdrawn) withdraw(saga, editStep(saga, id), { code: 'withdrawn' }, env);
  for (const step of chosen) {
    if (wasTakenBackByOthers(step)) undoAgain(editStep(saga, step.id));
    if (step.live?.setAside) takeUpAgain(saga, editStep(saga, step.id));
    if (step.live?.undoneBy !== undoneBy) (editStep(saga, step.id).live as LiveStep).undoneBy = undoneBy;
  }
  for (const branch of unfinishedWith(saga, chosen, request.branch)) {
    branch.stop ??= { cause: 'undo', reason: reasonText({ code: 'undo-asked' }) };
    if (request.asker === 'operator') chooseFor(saga, branch, 'undo');
  }
  return choice;
}

/** A stopped branch undoes all its steps, as a plan does. Where another call has changed the same thing, the tool says so. */
function allOf(saga: Ledger, { branch }: UndoRequest): UndoChoice {
  const steps = idsOf(stepsToUndo({ ...saga, steps: stepsIn(saga, branch) }));
  const refusal = steps.length === 0 ? undoRefusalText({ code: 'nothing' }) : undefined;
  return { steps, withdrawn: [], kept: [], candidates: [], refusal };
}

export function advanceUndoRequest(saga: Ledger, live: Live, request: UndoRequest, open: Step[], env: Env): Move {
  const unsettled = open.filter(isActive);
  if (!request.choice) {
    if (!mayChoose(saga, live, request, unsettled)) return BUSY;
    request.choice = decideSteps(saga, request, env);
    const known = new Set(idsOf(open));
    open.push(...request.choice.steps.filter((id) => !known.has(id)).map((id) => editStep(saga, id)));
  }
  request.choice = withoutRefused(saga, request.choice);

  const [step, ...behind] = request.choice.steps
    .map((id) => open.find((each) => each.id === id) as Step)
    .filter(isOutstanding);
  // A deferred call is undone only once it is known to have happened.
  const isUnanswered = step?.state === 'submitted' && wasDeferred(step) && !step.inDoubt;
  const blocker =
    step && !isUnanswered && !awaitedAnswer(step)
      ? (unsettled.find((other) => other !== step && mayHaveEffect(other) && mustWaitFor(saga, step, other)) ??
        deferredInTheWay(saga, step))
      : undefined;
  let move = step ? BUSY : DONE;
  // A correction can put a step back in front of one whose undo is on its way.
  const waitsItsTurn = step?.foundLater && behind.some(({ engine }) => engine.busy);
  // A branch's unwind can run beside another undo, but never writes to one thing at the same time.
  const isWriting = (other: Step): boolean => other !== step && other.engine.busy === 'undo';
  const isBeside = step && live.branches && open.some((other) => isWriting(other) && mustWaitFor(saga, step, other));
  if (step && !blocker && !isUnanswered && !waitsItsTurn && !isBeside && !step.live?.stuck) {
    move = advanceUndo(saga, step, env);
    const mayForce = request.force && !request.choice.unnamed?.includes(step.id) && !step.undo?.forced;
    if (move.kind === 'stuck' && mayForce && move.stuck.repairs.some(({ force }) => force)) {
      forceUndo(step);
      move = advanceUndo(saga, step, env);
    }
    markStepIfStuck(step, move, idsOf(behind), env.now);
  }

  if (step && setAside(request, step)) {
    request.choice = { ...request.choice, endedAt: step.id };
    Object.assign(request, { reply: undoReply(saga, withKeptAsNow(saga, request.choice)), done: true });
    return DONE;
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
