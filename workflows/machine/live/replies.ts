// What a live saga answers. Each reply is worked out from the ledger alone, so a client can do it from history too.
import { hasEnded, type Ledger, type Remaining, type Step } from '../../../contract/ledger.js';
import type {
  Action,
  CallReply,
  CheckReply,
  Live,
  Note,
  UndoChoice,
  UndoReply,
  UndoRequest,
  UndoSelector,
} from '../../../contract/live.js';
import { savedNote } from '../../../contract/saved.js';
import { fewOf, plural } from '../../../contract/text.js';
import { awaitsUndo, inOrderOfEffect, isUndoable, remaining, stands, undoWasSent } from '../step/effects.js';
import { gateOf } from '../step/gate.js';
import { stepsOf } from '../step/move.js';
import { isHeld } from '../pause.js';
import { windowHasClosed } from '../step/undo.js';
import { actionOf, choose, keptEntry, whyKept } from './choose.js';
import { because, clause, doing } from './speech.js';
import { parkedBy } from './turns.js';

const NO_UNDO = { undone: [], kept: [], candidates: [] };

/** A stopped saga at rest: it moves no further by itself. */
function halted({ stop, status, stuck, gates }: Ledger): boolean {
  return hasEnded(status) || (stop !== undefined && (stuck !== undefined || gates.length > 0));
}

/** The answer to the request with this digest, once it has finished or waits for a person. */
export function answerTo(
  saga: Ledger,
  digest: string,
  now?: number,
): CallReply | UndoReply | Note | { retired: string } | undefined {
  const step = saga.steps.find(({ live }) => live?.digest === digest);
  if (step) {
    const reply = replyFor(saga, step.id, now);
    return reply && (reply.live?.settledAt ?? parkedBy(saga, reply) ?? halted(saga)) ? reply : undefined;
  }
  const undo = saga.live?.undos.find((each) => each.digest === digest);
  if (undo) {
    const reply = (undo.done ?? !saga.stop) ? undo.reply : halted(saga) ? stoppedUndoReply(saga, undo) : undefined;
    return reply && { ...reply, ...droppedBy(undo.choice), ...(undo.sender !== undefined && { sender: undo.sender }) };
  }
  const note = saga.live?.notes?.find((each) => each.digest === digest);
  if (note) return note;
  const retired = saga.live?.retired?.digests.find(([each]) => each === digest);
  if (!retired) return undefined;
  const [, id, state] = retired;
  return id
    ? { retired: `it was already taken as ${id}${state ? `, which ended ${state}` : ''}` }
    : { ...NO_UNDO, message: 'That undo was already answered, and nothing more was undone.' };
}

/** A stored reply does not hold this, so it is read from the choice. */
function droppedBy(choice: UndoChoice | undefined): Pick<UndoReply, 'dropped'> {
  return choice?.withdrawn.length ? { dropped: choice.withdrawn } : {};
}

/** The undos that a stop cut short have been answered as stopped, so they never go on. */
export function dropUndos(saga: Ledger, live: Live): void {
  for (const undo of live.undos.filter(({ done }) => !done))
    Object.assign(undo, { reply: stoppedUndoReply(saga, undo), done: true });
}

function stoppedUndoReply(saga: Ledger, { choice }: UndoRequest): UndoReply {
  return choice ? undoReply(saga, choice) : { ...NO_UNDO, message: 'The saga was stopped before this undo began.' };
}

/** A step's entry. Steps expire only when the saga next moves, so it takes `now` to tell that one's time has passed. */
export function replyFor(
  saga: Ledger,
  id: string,
  now = Date.parse(saga.live?.lastActiveAt ?? saga.startedAt),
): CallReply | undefined {
  const asked = saga.steps.find((step) => step.id === id);
  const step = saga.steps.find((each) => each.id === asked?.live?.joined) ?? asked;
  if (!step) return undefined;
  const left = step.state === 'undone' ? leftBy(saga, [step]) : [];
  return {
    ...step,
    gate: gateOf(saga, step),
    ...(isCutOff(saga, step) && { cutOff: true }),
    ...(left.length > 0 && { remaining: left }),
    message: `${sentence(saga, step, now)}.`.replace(/\?\.$/, '?') + savedNote(saga.id, [step]),
  };
}

/** A saga that has stopped leaves its unmade calls pending, and never makes them. */
function isCutOff(saga: Ledger, step: Step): boolean {
  return step.state === 'pending' && (saga.stop !== undefined || hasEnded(saga.status));
}

function sentence(saga: Ledger, step: Step, now: number): string {
  const what = doing(step);
  const gate = gateOf(saga, step);
  const again = step.live?.repeats ? ` (a repeat of ${step.live.repeats}, which was already done)` : '';
  const wentWrong = step.broken ?? step.inDoubt;
  const { unchecked } = step.terms;
  const checked =
    unchecked && step.attempts.some(({ outcome }) => outcome !== 'not-sent') ? ` outside ${unchecked}` : '';
  if (isCutOff(saga, step)) return `Stopped, and nothing has changed: the saga ended before it could ${what}`;
  if (isHeld(saga, step)) return `Not done yet: the step to ${what} waits until an operator ends the pause`;
  switch (step.state) {
    case 'pending':
      return `Not done yet: the step to ${what} waits${step.live?.heldBy ? ` until a person has dealt with ${step.live.heldBy}` : ' its turn'}`;
    case 'awaiting-approval':
      if (gate?.kind === 'confirm') return `Nothing has changed yet: please confirm that you want to ${what}${again}`;
      return `Nothing has changed yet: it takes ${gate?.needs === 1 ? "an operator's approval" : 'two operators'} to ${what}${again}`;
    case 'submitted':
      return `It is not known yet whether the step to ${what} went through, so do not try it again${step.live?.stuck ? ' until a person has checked' : ''}`;
    case 'confirmed':
      if (step.stays)
        return `The step to ${what} failed: ${because(step)}. What changed while it ran stays, and can be undone${step.call?.undoSummary ? ` (${clause(step.call.undoSummary)})` : ''}`;
      if (wentWrong) return `The step to ${what} went through and has not been rolled back, although ${because(step)}`;
      if (!stands(step)) return `Done, and nothing was changed${checked}: ${what}`;
      if (step.accepted) return `Accepted by the provider, which has not confirmed that it is done: ${what}${again}`;
      if (isUndoable(step) && (whyKept(step, now) ?? windowHasClosed(step, now)))
        return `Done, and the time to undo it has passed: ${what}${again}`;
      if (step.resultLost) return `Done, but it takes a person to undo: ${what}${again}`;
      return `Done, and it ${isUndoable(step) ? 'can' : 'cannot'} be undone: ${what}${again}`;
    case 'rejected':
    case 'skipped':
    case 'failed':
      return `Stopped, and nothing has changed${checked}: ${because(step)}`;
    case 'undoing':
      return `The step to ${what} ${step.inDoubt || undoWasSent(step) ? 'may not be' : 'is not'} undone yet${step.live?.stuck ? ', and a person must look at it' : ''}`;
    case 'undone': {
      const left = leftBy(saga, [step]);
      const doubt = left.find(({ certain }) => !certain);
      if (doubt) return `The step to ${what} may stay, although its undo was sent: ${clause(doubt.reason)}`;
      if (left[0]) return `The step to ${what} was undone, but this remains: ${clause(left[0].reason)}`;
      return wentWrong
        ? `Rolled back, so nothing has changed${checked}: ${because(step)}`
        : `Done earlier, and since undone${checked}: ${what}`;
    }
    case 'kept':
      return `The step to ${what} ${step.inDoubt ? 'may have gone through' : 'went through'} and ${undoWasSent(step) || step.undo?.alreadyBack ? 'may stay' : 'stays'}: ${because(step)}`;
  }
}

/** What these undone steps have left behind. */
function leftBy(saga: Ledger, steps: Step[]): Remaining[] {
  return remaining(saga, () => undefined).filter((entry) =>
    steps.some(({ id, state }) => id === entry.step && state === 'undone'),
  );
}

function whyNotUndone(saga: Ledger, step: Step): string {
  if (step.state === 'kept') return because(step);
  if (gateOf(saga, step)) return "its undo awaits an operator's approval";
  const cause = step.live?.stuck?.cause;
  if (cause === 'conflict') return 'someone else has changed it since, so a person must decide';
  if (cause === 'unknown-outcome') return 'it is not known whether its undo went through, so a person must check';
  if (cause === 'undo-expired') return 'the time to undo it has passed, so a person must decide';
  if (!cause && saga.stop) return 'the saga was stopped first';
  return cause ? 'its undo failed, so a person must look at it' : 'its undo waits behind another step';
}

export function undoReply(saga: Ledger, choice: UndoChoice, dryRun = false): UndoReply {
  const { candidates, refusal } = choice;
  if (refusal) {
    const which =
      candidates.length > 0
        ? `, so say which you mean: ${fewOf(
            candidates.map(({ summary }) => clause(summary)),
            'or',
          )}`
        : '';
    return {
      undone: [],
      kept: choice.kept,
      candidates,
      message: `Nothing ${dryRun ? 'would be' : 'was'} undone: ${refusal}${which}.`,
    };
  }
  const steps = stepsOf(saga);
  const named = (ids: string[]): Step[] => ids.flatMap((id) => steps.find((step) => step.id === id) ?? []);
  const chosen = named(choice.steps);
  const ended = chosen.filter(({ state }) => dryRun || state === 'undone');
  const leftBehind = leftBy(saga, ended);
  // A step whose effect may still be there is only in `kept`.
  const undone = ended.filter(({ id }) => !leftBehind.some(({ step, certain }) => step === id && !certain));
  const held = chosen.filter((step) => !ended.includes(step)).map((step) => keptEntry(step, whyNotUndone(saga, step)));
  const kept = [...held, ...leftBehind, ...choice.kept];

  const restored = undone.map((step) => clause(step.call?.undoSummary ?? `take back the step to ${doing(step)}`));
  const dropped = named(choice.withdrawn).map((step) => `drop the waiting step to ${doing(step)}`);
  const [first] = kept;
  const [firstStep] = named(first ? [first.step] : []);
  const subject = firstStep ? `the step to ${doing(firstStep)}` : 'earlier steps';
  const others = kept.length > 1 ? `, and ${plural(kept.length - 1, 'other')} as well` : '';
  const stays =
    first &&
    `${firstStep?.state === 'undone' && first.certain ? 'something of ' : ''}${subject} ${first.certain ? 'stays' : 'may stay'} (${clause(first.reason)})${others}`;
  const { undone: earlier = [], undoneCount = 0 } = choice.batches ?? {};
  const did = fewOf([...(undoneCount > 0 ? [plural(undoneCount + undone.length, 'step')] : restored), ...dropped]);
  const message = did
    ? `${dryRun ? 'This would' : 'Undone:'} ${did}${stays ? `; but ${stays}` : ''}.`
    : `Nothing ${dryRun ? 'would be' : chosen.some(undoWasSent) ? 'is known to be' : 'was'} undone: ${stays}.`;
  return {
    undone: [...earlier, ...undone.map(actionOf)],
    ...(undoneCount > earlier.length && { unlisted: undoneCount - earlier.length }),
    kept,
    candidates,
    message: message + (dryRun ? '' : savedNote(saga.id, chosen)),
  };
}

export function undoDryRun(saga: Ledger, select: UndoSelector, now: number): UndoReply {
  const choice = choose(saga, select, saga.live?.calls ?? 0, now);
  return { ...undoReply(saga, choice, true), ...droppedBy(choice) };
}

/** What can be undone, the latest first. */
export function undoable(saga: Ledger, now: number): Action[] {
  const steps = saga.steps.filter((step) => awaitsUndo(step) && !whyKept(step, now));
  return inOrderOfEffect(steps).reverse().map(actionOf);
}

/** `step` is a trial's, once it has been prepared or has failed to be. */
export function checkReply(step: Step): CheckReply {
  const { call, terms } = step;
  if (!call) {
    const why =
      step.reason === undefined ? clause(step.attempts.at(-1)?.message ?? 'it could not be prepared') : because(step);
    return { allowed: false, approvals: 0, confirm: false, message: `It would be stopped: ${why}.` };
  }
  const { reversibility, tier, summary, preview, confirm = false, needs } = call;
  const approvals = needs?.approvals ?? 0;
  const takes = [
    confirm && 'your confirmation',
    approvals === 1 && "an operator's approval",
    approvals > 1 && 'two operators',
  ].filter(Boolean);
  const after = reversibility === 'read' ? 'changes nothing' : tier < 2 ? 'can be undone' : 'cannot be undone';
  const message = `The step to ${doing(step)} would ${takes.length > 0 ? `take ${takes.join(' and ')}` : 'run at once'}, and it ${after}.`;
  return {
    allowed: true,
    reversibility,
    tier,
    approvals,
    confirm,
    summary,
    preview,
    alternative: terms.alternative,
    message,
  };
}
