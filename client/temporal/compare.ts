// Runs the workflow that has a worker read a stuck step's state.
import { randomUUID } from 'node:crypto';
import { type Client, TimeoutFailure, WorkflowFailedError } from '@temporalio/client';
import pTimeout from 'p-timeout';
import { COMPARE_WAIT, type CompareAnswer, type CompareRequest } from '../../contract/protocol/compare.js';
import { WORKFLOWS } from '../../contract/protocol/names.js';
import { unlessGone } from '../../platform/history/fetch.js';

/** The length of a history whose first workflow task has scheduled the activity. */
const BEGUN = 5;
/** The length of one whose first workflow task has failed. */
const FAILED = 4;

export async function compare(client: Client, request: CompareRequest, taskQueue: string): Promise<CompareAnswer> {
  const handle = await client.workflow.start<(request: CompareRequest) => Promise<CompareAnswer>>(WORKFLOWS.compare, {
    workflowId: `takeback-compare-${randomUUID()}`,
    taskQueue,
    args: [request],
    workflowExecutionTimeout: COMPARE_WAIT.total,
  });
  const answer = handle.result().catch((error: unknown): CompareAnswer => {
    if (error instanceof WorkflowFailedError && error.cause instanceof TimeoutFailure) return {};
    throw error;
  });
  const early = await pTimeout(answer, { milliseconds: COMPARE_WAIT.forWorker, message: false });
  if (early) return early;
  // Temporal still lists a worker for a while after it has stopped.
  const { historyLength } = await handle.describe();
  if (historyLength >= BEGUN) return answer;
  await unlessGone(handle.terminate('no worker began it'));
  if (historyLength < FAILED) return {};
  return { problem: `the worker could not run ${WORKFLOWS.compare}; a workflow bundle of your own must export it` };
}
