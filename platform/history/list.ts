// Lists sagas from Temporal's visibility store and their memos, with no help from a worker.
import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import { hasEnded, type SagaSummary, type Status } from '../../contract/ledger/ledger.js';
import { summarize } from '../../contract/ledger/summary.js';
import { unlessGone } from './fetch.js';
import { readLedger } from './ledger.js';
import { locate, sagaIdOf, unlessNoSaga } from './locate.js';
import { literal, mayEqual } from './query.js';
import { IS_SAGA, memoOf, withAttributes } from './rows.js';
import { wholeSummary } from './summaries.js';
import { IS_HELD, IS_OPEN } from './survey.js';

export interface ListFilter {
  status?: Status;
  agent?: string;
  tool?: string;
  /** The default is 100. `Infinity` lists all. */
  limit?: number;
}

const SAGAS = `${IS_SAGA} AND ExecutionStatus != 'ContinuedAsNew'`;

/** A condition that holds for each of the agent's sagas. It may hold for others too: check each row. */
export const mayBeOf = (agent: string): string => `(${mayEqual('TakebackAgent', agent)} OR TakebackStatus IS NULL)`;

/** The sagas that are `wanted`; the filter only narrows the query. Open sagas first, then the most recently closed. The list can lag a moment behind the ledgers. */
export async function findSagas(
  client: Client,
  { status, agent, limit = Infinity }: ListFilter,
  wanted: (saga: SagaSummary) => boolean,
): Promise<SagaSummary[]> {
  const open = status !== undefined && !hasEnded(status);
  const plain = open ? `${SAGAS} AND ExecutionStatus = 'Running'` : SAGAS;
  // A terminated workflow's attribute is out of date, and a saga that ran
  // before the attributes were registered has none.
  const unsure = `TakebackStatus IS NULL${open ? '' : " OR ExecutionStatus != 'Completed'"}`;
  const narrowed = [
    plain,
    ...(status ? [`(TakebackStatus = ${literal(status)} OR ${unsure})`] : []),
    ...(agent ? [mayBeOf(agent)] : []),
  ].join(' AND ');
  return withAttributes(
    () => collect(client, narrowed, wanted, limit),
    () => collect(client, plain, wanted, limit),
  );
}

/** Every open saga that is not simply `running`, with one query. */
export function findHeld(client: Client): Promise<SagaSummary[]> {
  const isHeld = ({ status }: SagaSummary): boolean => status !== 'running' && !hasEnded(status);
  return withAttributes(
    () => collect(client, `${IS_SAGA} AND ${IS_HELD}`, isHeld, Infinity),
    () => collect(client, `${IS_SAGA} AND ${IS_OPEN}`, isHeld, Infinity),
  );
}

async function collect(
  client: Client,
  query: string,
  wanted: (saga: SagaSummary) => boolean,
  limit: number,
): Promise<SagaSummary[]> {
  const seen = new Set<string>();
  const sagas: SagaSummary[] = [];
  for await (const row of client.workflow.list({ query, pageSize: Math.min(Math.max(limit, 50), 1000) })) {
    const id = sagaIdOf(row.workflowId);
    if (seen.has(id)) continue;
    seen.add(id);
    const saga = await unlessNoSaga(unlessGone(summaryOf(client, id, row)));
    if (saga && wanted(saga) && sagas.push(saga) >= limit) break;
  }
  return sagas;
}

async function summaryOf(client: Client, id: string, row: WorkflowExecutionInfo): Promise<SagaSummary | undefined> {
  // A closed workflow may have a follow-up, whose ledger is newer.
  const head = row.status.name === 'RUNNING' && row.workflowId === id ? row : await locate(client, id);
  const memo = memoOf(head);
  // Whoever starts a workflow sets its id and first memo, so a follow-up's memo could describe a real gate falsely.
  const current = head.status.name === 'COMPLETED' || (head.status.name === 'RUNNING' && head.workflowId === id);
  const summary = memo && current ? await wholeSummary(client, head, memo) : summarize(await readLedger(client, head));
  return summary && { ...summary, id };
}
