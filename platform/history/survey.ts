// Lists one queue's sagas for callers that poll. A closed history is read once; the rest comes from visibility.
import type { Client, WorkflowExecutionInfo as Row } from '@temporalio/client';
import { hasEnded, type SagaSummary, type Status } from '../../contract/ledger/ledger.js';
import type { RunRef } from '../../contract/protocol/messages.js';
import { unlessGone } from './fetch.js';
import { hasOwnMemo, startedWithoutKey } from './keyed.js';
import { readLedger } from './ledger.js';
import { describe, nextFollowUpId, unlessNoSaga } from './locate.js';
import { mayEqual } from './query.js';
import { IS_SAGA, memoOf, rowsOf, runsOf, withAttributes } from './rows.js';
import { wholeSummary } from './summaries.js';

export const IS_OPEN = "ExecutionStatus = 'Running'";
export const IS_HELD = `${IS_OPEN} AND (TakebackStatus != 'running' OR TakebackStatus IS NULL)`;
export const IS_CUT_OFF = "ExecutionStatus IN ('Terminated', 'TimedOut', 'Failed', 'Canceled')";
const CUT_OFF: string[] = ['TERMINATED', 'TIMED_OUT', 'FAILED', 'CANCELLED'];

/** A run that was ended from outside, so that its memo is out of date. */
interface CutOff {
  row: Row;
  /** Absent if a reset has replaced the run. */
  status?: Status;
  /** While it is abandoned: the id of the follow-up that would undo it. */
  awaits?: string;
}

/** Its answers can lag a moment behind the ledgers. A method that is given `rows` picks from those, and lists nothing. */
export class Survey {
  /** A query for the queue's sagas. */
  readonly sagas: string;
  #cutOff = new Map<string, CutOff>();

  constructor(
    readonly client: Client,
    readonly taskQueue: string,
  ) {
    this.sagas = `${IS_SAGA} AND ${mayEqual('TaskQueue', taskQueue)}`;
  }

  async rows(condition: string): Promise<Row[]> {
    const rows = await rowsOf(this.client, `${this.sagas} AND (${condition})`);
    return rows.filter(({ taskQueue }) => taskQueue === this.taskQueue);
  }

  /** The open sagas that are not simply `running`. */
  async held(rows?: Row[]): Promise<{ run: RunRef; saga: SagaSummary }[]> {
    rows ??= await withAttributes(
      () => this.rows(IS_HELD),
      () => this.rows(IS_OPEN),
    );
    const isHeld = (saga?: SagaSummary): saga is SagaSummary =>
      saga !== undefined && saga.status !== 'running' && !hasEnded(saga.status);
    const held: { run: RunRef; saga: SagaSummary }[] = [];
    for (const run of rows.filter(({ status }) => status.name === 'RUNNING')) {
      const memo = memoOf(run);
      if (!memo || !isHeld(memo)) continue;
      // A run that has continued as new begins with the memo of the one before, so its ledger is read.
      const isOwn = hasOwnMemo(this.client, run);
      if (!isOwn && (await unlessGone(startedWithoutKey(this.client, run)))) continue;
      const saga = await unlessNoSaga(wholeSummary(this.client, run, isOwn ? memo : { ...memo, cut: true }));
      if (isHeld(saga)) held.push({ run, saga });
    }
    return held;
  }

  /** The runs that were cut off with effects outstanding, and that nobody has begun to undo. */
  async abandoned(rows?: Row[]): Promise<Required<RunRef>[]> {
    const waiting = (await this.cutOff(rows)).filter(({ awaits }) => awaits);
    const ids = waiting.flatMap(({ row, awaits = '' }) => [row.workflowId, awaits]);
    const lastClosed = new Map<string, number>();
    for (const { workflowId, closeTime } of await runsOf(this.client, ids))
      lastClosed.set(workflowId, Math.max(lastClosed.get(workflowId) ?? 0, closeTime?.getTime() ?? Infinity));
    for (const each of waiting) {
      const wasReset = (lastClosed.get(each.row.workflowId) ?? 0) > (each.row.closeTime?.getTime() ?? Infinity);
      if (wasReset || lastClosed.has(each.awaits ?? '')) delete each.awaits;
    }
    return waiting.filter(({ awaits }) => awaits).map(({ row }) => row);
  }

  async cutOff(rows?: Row[]): Promise<CutOff[]> {
    const found = new Map<string, CutOff>();
    for (const row of rows?.filter(({ status }) => CUT_OFF.includes(status.name)) ?? (await this.rows(IS_CUT_OFF))) {
      const cutOff = this.#cutOff.get(row.runId) ?? (await this.#examine(row));
      // Cached at once, so that a poll which times out still saves the next one some work.
      this.#cutOff.set(row.runId, cutOff);
      found.set(row.runId, cutOff);
    }
    this.#cutOff = found;
    return [...found.values()];
  }

  async #examine(row: Row): Promise<CutOff> {
    const latest = await describe(this.client, row.workflowId);
    if (latest?.runId !== row.runId) return { row };
    const ledger = await unlessNoSaga(unlessGone(readLedger(this.client, row)));
    const status = ledger?.status;
    return { row, status, awaits: status === 'abandoned' ? nextFollowUpId(latest) : undefined };
  }
}
