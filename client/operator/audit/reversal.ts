import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import { shellWord } from '../../../contract/common/text.js';
import { awaitedIn } from '../../../contract/ledger/awaited.js';
import { answerPhrase } from '../../../contract/wording/waits.js';
import { isUndoable, mayHaveEffect } from '../../../workflows/machine/index.js';
import type { Reversal } from './records.js';

function command(name: string, id: string, ...flags: string[]): string {
  const words = id.startsWith('-') ? [...flags, '--', id] : [id, ...flags];
  return ['takeback', name, ...words].map(shellWord).join(' ');
}

/** How the step's effect can be taken back now. `saga` is the latest ledger, which may have dropped the step. */
export function reversalOf(step: Step, saga: Ledger, now: number): Reversal | undefined {
  if (!mayHaveEffect(step))
    return step.undo?.residue ? { how: 'By hand: its undo ran, and left something.' } : undefined;
  const show = command('show', saga.id);
  if (saga.stuck?.step === step.id || step.live?.stuck)
    return { how: 'The saga is stuck on it. This lists the ways out.', command: show };
  if (!isUndoable(step)) {
    const { correction } = step.terms;
    return { how: `It cannot be undone${correction ? `, but ${correction} can correct it` : ''}.`, correction };
  }
  const awaited = awaitedIn(saga, step);
  if (awaited?.of === 'undo')
    return { how: `Its undo was submitted, and waits for ${answerPhrase(awaited)}.`, command: show };
  if (step.state === 'undoing' && !saga.endedAt) return { how: 'Its undo is under way.', command: show };

  const until = step.undoableUntil;
  const late = until !== undefined && now > Date.parse(until);
  const retired = saga.live && !saga.steps.some(({ id }) => id === step.id);
  if (step.expired || retired || (saga.live && late)) return { how: 'By hand: the saga no longer keeps its undo.' };
  if (saga.live && step.state === 'kept') return { how: 'By hand: it was kept, and a live saga passes over it.' };

  const undo = (...flags: string[]): string => command('undo', saga.id, '--to', step.id, ...flags);
  const needsForce =
    (late && 'Its undo window has closed. This tries anyway') ||
    (step.keptOnPurpose && 'It was kept on purpose. This undoes it anyway') ||
    (step.resultLost && 'Its result was not recorded. This tries without it');
  if (needsForce) return { how: `${needsForce}, with every later step.`, command: undo('--force'), until };
  if (awaited)
    return {
      how: `This waits for ${answerPhrase(awaited)}, and then undoes it, with every later step.`,
      command: undo(),
    };
  return { how: 'This undoes it, with every later step.', command: undo(), until };
}
