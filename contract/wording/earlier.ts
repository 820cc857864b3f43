// What a gate says of the calls before it.
import { plural } from '../common/text.js';
import type { EarlierAtGate, Gate } from '../ledger/step.js';

const STATES: Record<EarlierAtGate['state'], string> = {
  pending: 'has not run yet',
  'awaiting-approval': 'still waits for approval',
  submitted: 'is not known to have happened yet',
  rejected: 'was rejected',
  failed: 'failed',
  skipped: 'was not made',
  undoing: 'is being undone',
  'undo-blocked': 'was to be undone, but its undo was blocked',
  'undo-stuck': 'was to be undone, but its undo is stuck',
  undone: 'was undone',
  confirmed: 'is done',
  kept: 'is done',
};

/** One line for each, such as "step-1 was rejected: Refund $600". */
export function earlierLines({ earlier = [], moreEarlier }: Gate): string[] {
  const lines = earlier.map(({ step, state, summary }) => `${step} ${STATES[state]}: ${summary}`);
  return moreEarlier ? [...lines, `and ${plural(moreEarlier, 'older call')}`] : lines;
}
