// The ids of the workflows that carry a saga on after its first workflow has closed.
import { FOLLOW_UP_MARK, MEMO_KEY, WORKFLOWS } from './names.js';

const FOLLOW_UP = new RegExp(`^(?<saga>.*)${FOLLOW_UP_MARK}(?<number>\\d+)-(?<origin>[0-9a-f]+)$`, 's');

export interface FollowUp {
  saga: string;
  /** The saga's first workflow is 0. */
  number: number;
  /** The end of the first workflow's first run id. A saga's id can be used again after retention has deleted it. */
  origin: string;
}

export function parseFollowUpId(workflowId: string): FollowUp | undefined {
  const { saga, number, origin = '' } = FOLLOW_UP.exec(workflowId)?.groups ?? {};
  return saga === undefined ? undefined : { saga, number: Number(number), origin };
}

export const followUpId = ({ saga, number, origin }: FollowUp): string => `${saga}${FOLLOW_UP_MARK}${number}-${origin}`;

export const pointerId = (saga: string): string => `takeback-pointer/${saga}`;

/**
 * How to start a saga's pointer: a workflow that never runs, and whose memo names the saga's latest follow-up. It lets a
 * client find the follow-up by the saga's id, with no visibility query, after retention has deleted the first workflow.
 */
export function pointerOptions(
  saga: string,
  followUp: string,
): { workflowId: string; taskQueue: string; memo: Record<string, unknown>; staticSummary: string } {
  return {
    workflowId: pointerId(saga),
    // Nothing polls this queue.
    taskQueue: WORKFLOWS.pointer,
    memo: { [MEMO_KEY]: { followUp } },
    staticSummary: 'Names the workflow that carries a saga on. It needs no worker.',
  };
}
