// The drill stands in for the on-call engineer. It resolves a stuck step by what it observed.
import type { Step, Stuck } from '../../contract/ledger/ledger.js';
import type { Command } from '../../contract/protocol/messages.js';
import type { StepObserver } from './observer.js';

export const SENDER = { by: 'the drill', reason: 'it saw what happened' };

interface Answer {
  command: Command;
  /** Set when the tool did no wrong: in production, this is where a person is called. */
  needsPerson?: string;
}

/** The saga's clock has skipped ahead, so the times that it gives would match nothing at the provider. */
function withoutTimes(discrepancy: string, { undo, undoableUntil }: Step): string {
  const times = [undoableUntil, ...(undo?.attempts ?? []).map(({ endedAt }) => endedAt)];
  return times
    .reduce<string>((text, time) => (time ? text.replace(` at ${time}`, '') : text), discrepancy)
    .replace(/it can land until \S+Z/, 'it may still land');
}

export async function answer(stuck: Stuck, step: Step, observer: StepObserver): Promise<Answer> {
  const [effect] = observer.effects;
  const advice = stuck.advice ? ` ${stuck.advice}` : '';
  if (stuck.cause === 'unknown-outcome' && stuck.on === 'call' && effect) {
    return {
      command: { ...SENDER, action: 'resolve', as: 'happened', result: effect.result },
      needsPerson: `The engine cannot tell whether the call happened.${advice}`,
    };
  }
  if (stuck.cause === 'unknown-outcome' && stuck.on === 'undo' && observer.undos.length > 0) {
    return {
      command: { ...SENDER, action: 'resolve', as: 'undone' },
      needsPerson: `The engine cannot tell whether the undo happened.${advice}`,
    };
  }
  if (!step.undo?.forced && stuck.repairs.some(({ force }) => force)) {
    const command: Command = { ...SENDER, action: 'undo', force: true };
    if (stuck.cause === 'undo-objected') return { command, needsPerson: 'One of the undo guards objects to the undo.' };
    if (stuck.cause === 'undo-expired')
      return { command, needsPerson: 'The undo window closes before the engine can send the undo.' };
    if (stuck.cause === 'conflict' && (await observer.isUntouched()))
      return { command, needsPerson: `The engine cannot tell the call's change from someone else's.${advice}` };
  }
  observer.abandoned = withoutTimes(stuck.discrepancy, step);
  return { command: { ...SENDER, action: 'resolve', as: 'kept' } };
}
