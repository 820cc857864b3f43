// A live saga's answer to a call or a check: one sentence, fit to be spoken.
import type { Gate, Remaining, Step } from '../ledger/step.js';
import { type Coded, renderer, type Texts } from './coded.js';
import { actionPhrase, clause, reasonPhrase } from './phrases.js';
import type { Awaited } from '../ledger/awaited.js';
import { answerPhrase } from './waits.js';

type OfStep = { step: Step };
type Waiting = OfStep & { awaited: Awaited };

const theStep = (step: Step): string => `step to ${actionPhrase(step)}`;

/** The action, and the earlier step that it repeats. */
const repeated = (step: Step): string =>
  actionPhrase(step) + (step.live?.repeats ? ` (a repeat of ${step.live.repeats}, which was already done)` : '');

/** Limits a claim that nothing changed to what the tool looks at. */
const outside = ({ terms, attempts }: Step): string =>
  terms.unchecked && attempts.some(({ outcome }) => outcome !== 'not-sent') ? ` outside ${terms.unchecked}` : '';

const CALLS = {
  'cut-off': ({ step }: OfStep) =>
    `Stopped, and nothing has changed: the saga ended before it could ${actionPhrase(step)}`,
  paused: ({ step }: OfStep) =>
    `Not done yet: the ${step.part ? 'rest of the ' : ''}${theStep(step)} waits until an operator ends the pause`,
  queued: ({ step }: OfStep) =>
    `Not done yet: the ${theStep(step)} waits ${step.live?.heldBy ? `until a person has dealt with ${step.live.heldBy}` : 'its turn'}`,
  'behind-deferred': ({ step, awaited }: Waiting) =>
    `Not done yet: the ${theStep(step)} waits behind ${step.live?.heldBy}, which waits for ${answerPhrase(awaited)}`,
  deferred: ({ step, awaited }: Waiting) =>
    `Submitted, and not done yet: the step to ${repeated(step)} waits for ${answerPhrase(awaited)}`,
  'undo-deferred': ({ step, awaited }: Waiting) =>
    `Not undone yet: the undo of the ${theStep(step)} was submitted, and waits for ${answerPhrase(awaited)}${step.broken ? `. The undo was sent because ${reasonPhrase(step)}` : ''}`,
  'at-gate': ({ step, gate }: OfStep & { gate?: Gate }) =>
    gate?.kind === 'confirm'
      ? `Nothing has changed yet: please confirm that you want to ${repeated(step)}`
      : `Nothing has changed yet: it takes ${gate?.needs === 1 ? "an operator's approval" : 'two operators'} to ${repeated(step)}`,
  unknown: ({ step }: OfStep) =>
    step.part
      ? `Only a part of the ${theStep(step)} is known to be done so far, so do not try it again`
      : `It is not known yet whether the ${theStep(step)} went through, so do not try it again${step.live?.stuck ? ' until a person has checked' : ''}`,
  'broken-left-in-place': ({ step }: OfStep) =>
    `The ${theStep(step)} failed: ${reasonPhrase(step)}. What changed while it ran stays, and can be undone${step.call?.undoSummary ? ` (${clause(step.call.undoSummary)})` : ''}`,
  broken: ({ step }: OfStep) =>
    step.part
      ? `The ${theStep(step)} stopped halfway, and what it did has not been rolled back: ${reasonPhrase(step)}`
      : `The ${theStep(step)} ${step.accepted ? 'may have gone' : 'went'} through and has not been rolled back, although ${reasonPhrase(step)}`,
  'no-change': ({ step }: OfStep) => `Done, and nothing was changed${outside(step)}: ${actionPhrase(step)}`,
  accepted: ({ step }: OfStep) =>
    `Accepted by the provider, which has not confirmed that it is done: ${repeated(step)}`,
  'done-expired': ({ step }: OfStep) => `Done, and the time to undo it has passed: ${repeated(step)}`,
  'done-result-lost': ({ step }: OfStep) => `Done, but it takes a person to undo: ${repeated(step)}`,
  done: ({ step, undoable }: OfStep & { undoable: boolean }) =>
    `Done, and it ${undoable ? 'can' : 'cannot'} be undone: ${repeated(step)}`,
  stopped: ({ step }: OfStep) => `Stopped, and nothing has changed${outside(step)}: ${reasonPhrase(step)}`,
  undoing: ({ step, certain }: OfStep & { certain: boolean }) =>
    `The ${theStep(step)} ${certain ? 'is not' : 'may not be'} undone yet${step.live?.stuck ? ', and a person must look at it' : ''}`,
  'partly-undone': ({ step, left }: OfStep & { left: Remaining }) =>
    `The ${theStep(step)} ${left.certain ? 'was undone, but this remains' : 'may stay, although its undo was sent'}: ${clause(left.reason)}`,
  'rolled-back': ({ step }: OfStep) => `Rolled back, so nothing has changed${outside(step)}: ${reasonPhrase(step)}`,
  undone: ({ step }: OfStep) => `Done earlier, and since undone${outside(step)}: ${actionPhrase(step)}`,
  'kept-changed': ({ step }: OfStep) =>
    `The ${theStep(step)} was not undone, because someone changed the same thing afterwards, and their change was left as it is: ${reasonPhrase(step)}`,
  kept: ({ step, certain }: OfStep & { certain: boolean }) =>
    `The ${theStep(step)} ${(step.inDoubt ?? step.accepted) ? 'may have gone through' : step.part ? 'went through in part' : 'went through'} and ${certain ? 'stays' : 'may stay'}: ${reasonPhrase(step)}`,
} satisfies Texts;

export type CallStatus = Coded<typeof CALLS>;
const callText = renderer(CALLS);

export function callMessage(status: CallStatus): string {
  const text = callText(status);
  const edited = status.step.edits ? ' An operator changed its arguments.' : '';
  return (text.endsWith('?') ? text : `${text}.`) + edited;
}

/** What the call would need. `step` has been prepared, or has failed to be. */
export function checkMessage(step: Step): string {
  if (!step.call) {
    const failure = step.attempts.at(-1)?.message ?? 'it could not be prepared';
    return `It would be stopped: ${step.reason === undefined ? clause(failure) : reasonPhrase(step)}.`;
  }
  const { reversibility, tier, confirm, needs } = step.call;
  const operators = needs?.approvals && (needs.approvals === 1 ? "an operator's approval" : 'two operators');
  const takes = [confirm && 'your confirmation', operators].filter(Boolean).join(' and ');
  const after = reversibility === 'read' ? 'changes nothing' : tier < 2 ? 'can be undone' : 'cannot be undone';
  return `The ${theStep(step)} would ${takes ? `take ${takes}` : 'run at once'}, and it ${after}.`;
}
