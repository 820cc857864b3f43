// The summary of a saga whose memo had to be cut comes from its ledger.
import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import type { SagaSummary } from '../../contract/ledger/ledger.js';
import type { Memo } from '../../contract/protocol/memo.js';
import { summarize } from '../../contract/ledger/summary.js';
import { unlessGone } from './fetch.js';
import { readLedger } from './ledger.js';

const KEPT = 1000;

/** For each client, by run id. A run whose history has not grown is not read again. */
const read = new WeakMap<Client, Map<string, { events: number; summary: SagaSummary }>>();

/** All of the summary that `memo` stands for, or nothing if the run has been deleted. */
export async function wholeSummary(
  client: Client,
  { workflowId, runId }: Pick<WorkflowExecutionInfo, 'workflowId' | 'runId'>,
  memo: Memo,
): Promise<SagaSummary | undefined> {
  if (!memo.cut) return memo;
  const known = read.get(client) ?? new Map<string, { events: number; summary: SagaSummary }>();
  read.set(client, known);
  const run = await unlessGone(client.workflow.getHandle(workflowId, runId).describe());
  if (!run) return undefined;
  const last = known.get(runId);
  if (last?.events === run.historyLength) return last.summary;

  const ledger = await unlessGone(readLedger(client, { workflowId, runId }));
  if (!ledger) return undefined;
  const summary = summarize(ledger);
  known.delete(runId);
  known.set(runId, { events: run.historyLength, summary });
  for (const oldest of known.keys()) {
    if (known.size <= KEPT) break;
    known.delete(oldest);
  }
  return summary;
}
