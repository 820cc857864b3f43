import type { Client } from '@temporalio/client';
import type { SagaSummary } from '../../../contract/ledger.js';
import { MEMO_KEY } from '../../../contract/names.js';
import { sagaIdOf } from '../../../platform/history/locate.js';
import { runsSince, SAGA_RUNS } from '../../list.js';
import type { Selection } from './filter.js';

/**
 * The sagas that may have records in the selection, the oldest first. Runs that continued as new count too: a saga
 * that does so while the pages are read would otherwise be on none of them.
 */
export async function candidates(client: Client, { agent, since, until }: Selection): Promise<string[]> {
  const query = since ? runsSince(since) : SAGA_RUNS;
  const starts = new Map<string, string>();
  for await (const { workflowId, startTime, memo } of client.workflow.list({ query, pageSize: 1000 })) {
    const summary = memo?.[MEMO_KEY] as SagaSummary | undefined;
    if (summary && ((agent && summary.agent !== agent) || (until && summary.startedAt > until))) continue;
    const [id, start] = [sagaIdOf(workflowId), summary?.startedAt ?? startTime.toISOString()];
    if (start <= (starts.get(id) ?? start)) starts.set(id, start);
  }
  return [...starts].sort(([, a], [, b]) => a.localeCompare(b)).map(([id]) => id);
}
