import type { Client } from '@temporalio/client';
import type { SagaSummary } from '../../contract/ledger.js';
import { MEMO_KEY, SAGA_WORKFLOWS } from '../../contract/names.js';
import { literal, sagaIdOf } from '../../history/locate.js';
import type { Selection } from './filter.js';

/**
 * The sagas that may have records in the selection, the oldest first. Runs that continued as new count too: a saga
 * that does so while the pages are read would otherwise be on none of them.
 */
export async function candidates(client: Client, { agent, since, until }: Selection): Promise<string[]> {
  const types = `WorkflowType IN (${SAGA_WORKFLOWS.map(literal).join(', ')})`;
  const query = since ? `${types} AND (ExecutionStatus = 'Running' OR CloseTime >= ${literal(since)})` : types;
  const starts = new Map<string, string>();
  for await (const { workflowId, startTime, memo } of client.workflow.list({ query, pageSize: 1000 })) {
    const summary = memo?.[MEMO_KEY] as SagaSummary | undefined;
    if (summary && ((agent && summary.agent !== agent) || (until && summary.startedAt > until))) continue;
    const [id, start] = [sagaIdOf(workflowId), summary?.startedAt ?? startTime.toISOString()];
    if (start <= (starts.get(id) ?? start)) starts.set(id, start);
  }
  return [...starts].sort(([, a], [, b]) => a.localeCompare(b)).map(([id]) => id);
}
