// The answer to a request to redo.
import type { Step } from '../ledger/step.js';
import { excerpt, fewOf } from '../common/text.js';
import { type Coded, renderer, type Texts } from './coded.js';
import { actionPhrase, reasonPhrase } from './phrases.js';

const REFUSALS = {
  nothing: 'there is no undo to take back',
  'undo-under-way': 'an undo has not finished yet',
  'too-old': 'the ledger no longer holds all that was undone, so make the calls again',
  'not-undone': ({ id }: { id: string }) =>
    `${excerpt(id, 80)} was not undone at the user's request, or has been redone`,
  'may-stay': ({ id }: { id: string }) => `${id} may still have its effect, and would then have it twice`,
  'made-again': ({ step }: { step: Step }) => `the call to ${actionPhrase(step)} has been made again since the undo`,
} satisfies Texts;

const why = (step: Step): string =>
  `the step to ${actionPhrase(step)} ${step.reason === undefined ? 'did not stay done' : `was stopped (${reasonPhrase(step)})`}`;

/** Each is one sentence, fit to be spoken. */
const MESSAGES = {
  redone: ({ steps }: { steps: Step[] }) => `Done again: ${fewOf(steps.map(actionPhrase))}.`,
  refused: ({ refusal }: { refusal: string }) => `Nothing was redone: ${refusal}.`,
  failed: ({ step }: { step: Step }) => `Nothing was redone: ${why(step)}.`,
  partly: ({ step }: { step: Step }) => `A part of the redo stays, or may, although ${why(step)}.`,
  'already-answered': 'That redo was already answered, and nothing more was redone.',
} satisfies Texts;

export type RedoRefusal = Coded<typeof REFUSALS>;
export const redoRefusalText = renderer(REFUSALS);
export const redoMessage = renderer(MESSAGES);
export const redoTitle = (steps: Step[]): string => `Redo: ${fewOf(steps.map(actionPhrase))}`;
