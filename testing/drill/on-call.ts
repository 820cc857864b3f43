// The drill stands in for the on-call engineer. It resolves a stuck step by what it observed.
import type { Step, Stuck, Track } from '../../contract/ledger/ledger.js';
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

/** The drill knows that the first request worked, so this is how the provider answers a repeat. */
function aboutRefusal(track: Track | undefined): string {
  const wasRefused = track?.attempts.some(({ outcome }) => outcome === 'refused' || outcome === 'conflict');
  return wasRefused ? ' The resend was refused: if that answer means "already done", throw AlreadyDone for it.' : '';
}

export async function answer(stuck: Stuck, step: Step, observer: StepObserver): Promise<Answer> {
  const [effect] = observer.effects;
  const advice = stuck.advice ? ` ${stuck.advice}` : '';
  const isUnknown = stuck.cause === 'unknown-outcome' && !observer.unanswered;
  const [part, isWhole] =
    stuck.on === 'undo' ? [observer.undonePart, observer.undos.length > 0] : [observer.part?.result, effect];
  if (isUnknown && part !== undefined && !isWhole && !(stuck.on === 'undo' ? step.undo : step)?.part) {
    return {
      command: { ...SENDER, action: 'resolve', as: 'partly', result: part },
      needsPerson: `The engine cannot tell how much of the ${stuck.on} happened.${advice}`,
    };
  }
  if (isUnknown && stuck.on === 'call' && effect) {
    return {
      command: { ...SENDER, action: 'resolve', as: 'happened', result: effect.result },
      needsPerson: `The engine cannot tell whether the call happened.${advice}${aboutRefusal(step)}`,
    };
  }
  if (isUnknown && stuck.on === 'undo' && observer.undos.length > 0) {
    return {
      command: { ...SENDER, action: 'resolve', as: 'undone' },
      needsPerson: `The engine cannot tell whether the undo happened.${advice}${aboutRefusal(step.undo)}`,
    };
  }
  if (!step.undo?.forced && stuck.repairs.some(({ force }) => force)) {
    const command: Command = { ...SENDER, action: 'undo', force: true };
    if (step.part?.byHand) return { command, needsPerson: 'Only a person has said which part is to be undone.' };
    if (stuck.cause === 'undo-objected') return { command, needsPerson: 'One of the undo guards objects to the undo.' };
    if (stuck.cause === 'undo-expired')
      return { command, needsPerson: 'The undo window closes before the engine can send the undo.' };
    if (stuck.cause === 'conflict' && (await observer.isUntouched()))
      return { command, needsPerson: `The engine cannot tell the call's change from someone else's.${advice}` };
  }
  observer.abandoned = withoutTimes(stuck.discrepancy, step);
  return { command: { ...SENDER, action: 'resolve', as: 'kept' } };
}
