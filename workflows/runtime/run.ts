// What Temporal says of this run: its ids, its clock, the size of its history, and whether a reset made it.
import { makeContinueAsNewFunc, patched, workflowInfo } from '@temporalio/workflow';
import type { ResumeRequest } from '../../contract/protocol/messages.js';
import { WORKFLOWS } from '../../contract/protocol/names.js';
import type { RunEnv, RunInfo } from '../machine/index.js';
import { hasOpenActivity } from './open-activities.js';

export interface Resume extends ResumeRequest {
  /** The run before this one was made by a reset. */
  afterReset?: true;
}

export function runInfo(): RunInfo {
  const {
    workflowId,
    originalExecutionRunId: runId,
    firstExecutionRunId: firstRunId,
    taskQueue,
    parent,
  } = workflowInfo();
  return { workflowId, runId, firstRunId, taskQueue, hasParent: parent !== undefined };
}

export function runEnv(): RunEnv {
  const { historyLength: events, historySize: bytes } = workflowInfo();
  const reset = isResetRun() ? isPastReset : undefined;
  return {
    now: Date.now(),
    random: Math.random,
    history: { events, bytes },
    reset,
    patched,
    staysOpen: hasOpenActivity(),
  };
}

export function isResetRun(): boolean {
  const { runId, originalExecutionRunId } = workflowInfo();
  return runId !== originalExecutionRunId;
}

let resetChecks = 0;

/**
 * A reset run replays the old history under a new run id, so the ids alone would differ during that replay too.
 * A patch marker that is new at each call is absent there, and true only from the reset point on.
 */
export function isPastReset(): boolean {
  return isResetRun() && patched(`reset-${resetChecks++}`);
}

/** Starts a run that reads its ledger from history, so that no payload has to hold all of it. */
export function continueAsNew(awaited: string[], runId = workflowInfo().runId): Promise<never> {
  const request: Resume = { from: { workflowId: workflowInfo().workflowId, runId } };
  if (isResetRun()) request.afterReset = true;
  if (awaited.length > 0) request.awaited = awaited;
  return makeContinueAsNewFunc({ workflowType: WORKFLOWS.resume })(request);
}
