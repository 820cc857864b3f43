import type { Client } from '@temporalio/client';
import type { SagaSummary, Time } from '../contract/ledger.js';
import { SAGA_WORKFLOWS } from '../contract/names.js';
import { findHeld, findSagas, type ListFilter } from '../platform/history/list.js';
import { literal } from '../platform/history/query.js';
import { type Link, reach } from './link.js';

export type { ListFilter };

/** A visibility query for the runs of every saga. */
export const SAGA_RUNS = `WorkflowType IN (${SAGA_WORKFLOWS.map(literal).join(', ')})`;

/** A saga that began long before `since` can have acted after it, so runs are chosen by when they closed. */
export function runsSince(since: Time): string {
  return `${SAGA_RUNS} AND (ExecutionStatus = 'Running' OR CloseTime >= ${literal(since)})`;
}

export function listSagas(
  link: Link,
  filter: ListFilter,
  test?: (saga: SagaSummary) => boolean,
): Promise<SagaSummary[]> {
  return reach(link, () => findSagas(link.client, filter, test), 300_000);
}

export function listHeld(link: Link): Promise<SagaSummary[]> {
  return reach(link, () => findHeld(link.client), 300_000);
}

/** For how many milliseconds the namespace keeps a closed workflow; 0 if it does not say. */
export async function retentionOf(client: Client): Promise<number> {
  const { config } = await client.workflowService.describeNamespace({ namespace: client.options.namespace });
  return Number(config?.workflowExecutionRetentionTtl?.seconds ?? 0) * 1000;
}
