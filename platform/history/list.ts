// Lists sagas from Temporal's visibility store and their memos, with no help from a worker.
import type { Client, WorkflowExecutionInfo as Row } from '@temporalio/client';
import { hasEnded, type SagaSummary } from '../../contract/ledger/ledger.js';
import { summarize } from '../../contract/ledger/summary.js';
import type { Memo } from '../../contract/protocol/memo.js';
import { WORKFLOWS } from '../../contract/protocol/names.js';
import { unlessGone } from './fetch.js';
import { hasOwnMemo, startedWithoutKey } from './keyed.js';
import { readLedger } from './ledger.js';
import { type Head, locate, sagaIdOf, unlessNoSaga } from './locate.js';
import { inListOrder, type Position, positionOf } from './position.js';
import { IS_SAGA, memoOf, withAttributes } from './rows.js';
import { narrowQuery, plainQuery, type SagaQuery } from './search.js';
import { wholeSummary } from './summaries.js';
import { IS_HELD, IS_OPEN } from './survey.js';

export { mayBeOf } from './search.js';

export interface ListedSaga {
  saga: SagaSummary;
  position: Position;
}

type Wanted = (saga: SagaSummary) => boolean;

const READ_AT_ONCE = 8;

/** The sagas that are `wanted`; the query only narrows the search. The list can lag a moment behind the ledgers. */
export function findSagas(client: Client, query: SagaQuery, wanted: Wanted): Promise<ListedSaga[]> {
  const { limit, from, status, agent, tool } = query;
  // Without the attributes most rows may be passed over, and a cluster allows only 10 pages a second.
  const plainPage = (status ?? agent ?? tool) ? 1000 : limit;
  return withAttributes(
    () => collect(client, list(client, narrowQuery(query), limit), wanted, limit, from),
    () => collect(client, list(client, plainQuery(query), plainPage), wanted, limit, from),
  );
}

/** Every open saga that is not simply `running`, with one query. */
export async function findHeld(client: Client): Promise<SagaSummary[]> {
  const isHeld = ({ status }: SagaSummary): boolean => status !== 'running' && !hasEnded(status);
  const found = await withAttributes(
    () => collect(client, list(client, `${IS_SAGA} AND ${IS_HELD}`, Infinity), isHeld, Infinity),
    () => collect(client, list(client, `${IS_SAGA} AND ${IS_OPEN}`, Infinity), isHeld, Infinity),
  );
  return found.map(({ saga }) => saga);
}

/** A page has some room for rows that are passed over. */
function list(client: Client, query: string, expected: number): AsyncIterable<Row> {
  return client.workflow.list({ query, pageSize: Math.min(Math.max(expected + 10, 50), 1000) });
}

async function collect(
  client: Client,
  rows: AsyncIterable<Row>,
  wanted: Wanted,
  limit: number,
  from?: Position,
): Promise<ListedSaga[]> {
  const found = new Map<string, ListedSaga>();
  const batch: Row[] = [];
  async function readBatch(): Promise<void> {
    const read = batch.splice(0).map((row) => unlessNoSaga(unlessGone(listed(client, row, from))));
    for (const each of await Promise.all(read))
      if (each && wanted(each.saga) && !found.has(each.saga.id)) found.set(each.saga.id, each);
  }
  for await (const row of rows) {
    const id = sagaIdOf(row.workflowId);
    if (found.has(id) || (from && inListOrder(positionOf(row.raw), from) < 0)) continue;
    // If a follow-up has changed what this memo says, the follow-up has a row of its own.
    const memo = finalMemo(client, row);
    if (memo && !memo.cut && !wanted({ ...memo, id })) continue;
    if (batch.push(row) >= Math.min(READ_AT_ONCE, limit - found.size)) await readBatch();
    if (found.size >= limit) break;
  }
  await readBatch();
  return [...found.values()];
}

const isOpenFirst = ({ status, workflowId }: Row | Head): boolean =>
  status.name === 'RUNNING' && workflowId === sagaIdOf(workflowId);

/** Whoever starts a workflow sets its id and first memo, so an open follow-up's memo could describe a real gate falsely. */
const hasLastWord = (run: Row | Head): boolean => run.status.name === 'COMPLETED' || isOpenFirst(run);

const finalMemo = (client: Client, run: Row | Head): Memo | undefined =>
  hasLastWord(run) && hasOwnMemo(client, run) ? memoOf(run) : undefined;

/** The saga that a row belongs to, unless another of its rows stands for it. */
async function listed(client: Client, row: Row, from?: Position): Promise<ListedSaga | undefined> {
  const id = sagaIdOf(row.workflowId);
  // A closed workflow may have a follow-up, whose ledger is newer.
  const later = isOpenFirst(row) ? undefined : await locate(client, id);
  if (later && later.runId !== row.runId && isListedElsewhere(row, later, from)) return undefined;
  const head = later ?? row;
  const memo = finalMemo(client, head);
  if (!memo && head.workflowId === id && (await startedWithoutKey(client, head))) return undefined;
  const summary = memo ? await wholeSummary(client, head, memo) : summarize(await readLedger(client, head));
  return summary && { saga: { ...summary, id }, position: positionOf(row.raw) };
}

/** Whether the saga's head has a row that the query takes: on an earlier page or, for a run that continued as new, anywhere. */
function isListedElsewhere(row: Row, head: Head, from?: Position): boolean {
  if (row.status.name === 'CONTINUED_AS_NEW') return head.status.name === 'RUNNING' || head.type === WORKFLOWS.resume;
  return from !== undefined && inListOrder(positionOf(head.raw.workflowExecutionInfo ?? {}), from) < 0;
}
