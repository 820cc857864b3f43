// Reads a scrape's figures with three visibility calls. A cluster allows 10 a second, for the whole namespace.
import type { Client, WorkflowExecutionInfo as Row } from '@temporalio/client';
import { hasEnded, type SagaSummary, type Status, STATUSES } from '../../contract/ledger/ledger.js';
import { noticeQueue } from '../../contract/protocol/names.js';
import { isPortable, literal, mayEqual } from '../../platform/history/query.js';
import { memoOf, rowsOf, withAttributes } from '../../platform/history/rows.js';
import { IS_CUT_OFF, IS_HELD, IS_OPEN, type Survey } from '../../platform/history/survey.js';

const MINUTE = 60_000;
/** The outcomes that are common. Temporal counts these; the others are listed. */
const COMMON = "('completed', 'undone')";

export interface Figures {
  held: SagaSummary[];
  open: number;
  abandoned: number;
  /** In the last hour. A saga that completes and is then undone ends twice. */
  endings: Map<Status, number>;
  overdueNotices: number;
}

/** The sagas that had to be listed, and the counts of the rest. */
interface Reading {
  rows: Row[];
  open: number;
  completed: number;
  undone: number;
  overdueNotices: number;
}

interface Conditions {
  endedRecently: string;
  overdue: string;
}

/** Counts the open workflows of one query and the completed ones of another, in one call. */
async function countBoth(client: Client, open: string, completed: string): Promise<[number, number]> {
  const { groups } = await client.workflow.count(`(${open}) OR (${completed}) GROUP BY ExecutionStatus`);
  const countOf = (status: string): number =>
    groups.find(({ groupValues }) => String(groupValues[0]) === status)?.count ?? 0;
  return [countOf('Running'), countOf('Completed')];
}

async function byCounting(survey: Survey, { endedRecently, overdue }: Conditions): Promise<Reading> {
  const { client, sagas } = survey;
  const rarely = `${endedRecently} AND (TakebackStatus NOT IN ${COMMON} OR TakebackStatus IS NULL)`;
  const endedAs = (status: Status): string => `${sagas} AND ${endedRecently} AND TakebackStatus = '${status}'`;
  const rows = await survey.rows(`(${IS_HELD}) OR ${IS_CUT_OFF} OR (${rarely})`);
  const [[open, completed], [overdueNotices, undone]] = await Promise.all([
    countBoth(client, `${sagas} AND ${IS_OPEN}`, endedAs('completed')),
    countBoth(client, overdue, endedAs('undone')),
  ]);
  return { rows, open, completed, undone, overdueNotices };
}

/** For a namespace with no search attributes, or a queue whose name a query cannot match exactly. */
async function byListing(survey: Survey, { endedRecently, overdue }: Conditions): Promise<Reading> {
  const rows = await survey.rows(`${IS_OPEN} OR ${IS_CUT_OFF} OR (${endedRecently})`);
  const notices = await rowsOf(survey.client, overdue);
  return {
    rows,
    open: rows.filter(({ status }) => status.name === 'RUNNING').length,
    completed: 0,
    undone: 0,
    overdueNotices: notices.filter(({ taskQueue }) => taskQueue === noticeQueue(survey.taskQueue)).length,
  };
}

export async function readFigures(survey: Survey): Promise<Figures> {
  const ago = (minutes: number): Date => new Date(Date.now() - minutes * MINUTE);
  const since = ago(60);
  const notices = mayEqual('TaskQueue', noticeQueue(survey.taskQueue));
  const conditions = {
    endedRecently: `ExecutionStatus = 'Completed' AND CloseTime > ${literal(since.toISOString())}`,
    overdue: `${notices} AND ${IS_OPEN} AND StartTime < ${literal(ago(5).toISOString())}`,
  };
  const list = (): Promise<Reading> => byListing(survey, conditions);
  const { rows, open, completed, undone, overdueNotices } = await (isPortable(survey.taskQueue)
    ? withAttributes(() => byCounting(survey, conditions), list)
    : list());

  const endings = new Map(STATUSES.filter(hasEnded).map((status) => [status, 0]));
  endings.set('completed', completed).set('undone', undone);
  const add = (status: Status | undefined): void => {
    if (status && endings.has(status)) endings.set(status, (endings.get(status) ?? 0) + 1);
  };
  for (const row of rows) if (row.status.name === 'COMPLETED') add(memoOf(row)?.status);
  for (const { row, status } of await survey.cutOff(rows)) if (row.closeTime && row.closeTime > since) add(status);
  return {
    held: (await survey.held(rows)).map(({ saga }) => saga),
    abandoned: (await survey.abandoned(rows)).length,
    open,
    endings,
    overdueNotices,
  };
}
