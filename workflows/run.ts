// This run of the workflow: its clock, its length, and whether it is the run that it believes it is.
import { makeContinueAsNewFunc, patched, workflowInfo } from '@temporalio/workflow';
import type { Ledger } from '../contract/ledger.js';
import type { ResumeRequest } from '../contract/messages.js';
import { WORKFLOWS } from '../contract/names.js';
import type { Env } from './machine/index.js';

const HISTORY_BYTES = 8 * 1024 * 1024;

export function env(): Env {
  return { now: Date.now(), random: Math.random };
}

export function isResetRun(): boolean {
  const { runId, originalExecutionRunId } = workflowInfo();
  return runId !== originalExecutionRunId;
}

let resetChecks = 0;

/**
 * A reset run replays the old history under a new run id, so the ids alone would differ during that replay too.
 * A patch marker that is new at each check is absent there, and true only from the reset point on.
 */
export function wasReset(): boolean {
  return isResetRun() && patched(`reset-${resetChecks++}`);
}

/** The digests of the calls whose answers a parent workflow waits for. */
export const awaited = new Set<string>();

export interface Resume extends ResumeRequest {
  /** The run before this one was made by a reset. */
  afterReset?: true;
}

/** Starts a run that reads its ledger from history, so that no payload has to hold all of it. */
export function continueFrom(runId = workflowInfo().runId): Promise<never> {
  const request: Resume = { from: { workflowId: workflowInfo().workflowId, runId } };
  if (isResetRun()) request.afterReset = true;
  if (awaited.size > 0) request.awaited = [...awaited];
  return makeContinueAsNewFunc({ workflowType: WORKFLOWS.resume })(request);
}

/** Measures growth since the ledger was loaded. Temporal's own hint would count the loaded ledger too, and never clear. */
export class HistoryGauge {
  readonly #start = { events: workflowInfo().historyLength, bytes: workflowInfo().historySize };
  readonly #events: number;

  constructor({ setup }: Ledger) {
    this.#events = setup?.historyEvents ?? Infinity;
  }

  /** Past 1, the run continues as new as soon as it is idle; past 2, it starts no more work until it is. */
  fullness(): number {
    const { historyLength, historySize } = workflowInfo();
    return Math.max(
      (historyLength - this.#start.events) / this.#events,
      (historySize - this.#start.bytes) / HISTORY_BYTES,
    );
  }
}
