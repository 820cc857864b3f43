// What each correction of a `resolve` says.
import type { Step } from '../ledger/step.js';
import { renderer, type Texts } from './coded.js';
import { type Sender, withSender } from './phrases.js';

const CORRECTIONS = {
  'still-there': 'The call happened, and its effect is still there. An undo will include it',
  'part-still-there':
    'The part that was done is still there, and an undo will include it. Give a result only if all of the call happened',
  'other-result': 'The call happened, but with another result',
  partly: 'Only a part of the call happened. Give that part, and an undo will include it',
  never: 'The call never happened, so there is nothing to undo',
  undone: 'The call happened, and someone has taken it back by hand',
  kept: 'Its effect is there, and stays. Only a forced undo will include it',
  'plan-stops': 'The plan then stops. It undoes its other steps, unless it is past the point of no return',
  /** Why a plan stopped, once the answer about the step that stopped it has been corrected. */
  'stopped-here': ({ step, as, ...sender }: Sender & { step: Step; as: string }) =>
    `${step.id} (${step.tool}): the plan stopped at this step, which was later ${withSender(`corrected to "${as}"`, sender)}`,
} satisfies Texts;

export const correctionText = renderer(CORRECTIONS);
