// What a saga in a user's workflow does for each step, whether it stands alone or is nested.
import { ApplicationFailure, defineSignal, setHandler } from '@temporalio/workflow';
import { type Json, jsonBytes } from '../../contract/common/json.js';
import type { ParentAnswer } from '../../contract/ledger/live.js';
import { formatBytes, LIMITS } from '../../contract/limits.js';
import { PARENT_SIGNALS } from '../../contract/protocol/names.js';

export type StepFunction = <Result = Json>(tool: string, args?: object) => Promise<Result>;

export const failure = (type: string, message: string, ...details: unknown[]): ApplicationFailure =>
  ApplicationFailure.nonRetryable(message, type, ...details);

/** The answers to the saga `id`, by their digests, as they come. */
export function answersFor(id: string): Map<string, ParentAnswer> {
  const answers = new Map<string, ParentAnswer>();
  setHandler(defineSignal<[ParentAnswer | undefined]>(`${PARENT_SIGNALS.answer} ${id}`), (answer) => {
    // Nothing protects a signal's name, so a copy of another saga's answer could come under this one's.
    if (answer && (answer.saga ?? id) === id) answers.set(answer.digest, answer);
  });
  return answers;
}

/** `count` includes this step. */
export function checkStep(count: number, tool: string, args: object): void {
  if (count > LIMITS.undoDepth)
    throw failure('TakebackStepFailed', `A saga in a workflow takes at most ${LIMITS.undoDepth} steps.`);
  if (jsonBytes(args) > LIMITS.valueBytes)
    throw failure('TakebackStepFailed', `${tool}: its arguments are larger than ${formatBytes(LIMITS.valueBytes)}.`);
}
