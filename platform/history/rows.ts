import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import { GRPC, grpcCode } from '../temporal/connect.js';
import type { Memo } from '../../contract/protocol/memo.js';
import { MEMO_KEY, SAGA_WORKFLOWS } from '../../contract/protocol/names.js';
import { literal, mayEqual } from './query.js';

/** Decoding a page holds the event loop, which a worker shares with its sagas. */
const PAGE_SIZE = 250;
const IDS_IN_A_QUERY = 200;

export const IS_SAGA = `WorkflowType IN (${SAGA_WORKFLOWS.map(literal).join(', ')})`;

export function memoOf({ memo }: Pick<WorkflowExecutionInfo, 'memo'>): Memo | undefined {
  return (memo?.[MEMO_KEY] ?? undefined) as Memo | undefined;
}

export async function rowsOf(client: Client, query: string): Promise<WorkflowExecutionInfo[]> {
  const rows: WorkflowExecutionInfo[] = [];
  for await (const row of client.workflow.list({ query, pageSize: PAGE_SIZE })) rows.push(row);
  return rows;
}

/** Every run that visibility knows of these workflows. */
export async function runsOf(client: Client, workflowIds: string[]): Promise<WorkflowExecutionInfo[]> {
  const rows: WorkflowExecutionInfo[] = [];
  for (let at = 0; at < workflowIds.length; at += IDS_IN_A_QUERY) {
    const ids = workflowIds.slice(at, at + IDS_IN_A_QUERY);
    for (const row of await rowsOf(client, mayEqual('WorkflowId', ...ids)))
      if (ids.includes(row.workflowId)) rows.push(row);
  }
  return rows;
}

/** A namespace without takeback's search attributes refuses a query that names one. */
export function withAttributes<T>(narrow: () => Promise<T>, plain: () => Promise<T>): Promise<T> {
  return narrow().catch((error: unknown) => {
    if (grpcCode(error) === GRPC.invalidArgument) return plain();
    throw error;
  });
}
