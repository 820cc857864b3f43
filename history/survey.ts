// One queue's sagas, for those who look again and again. A closed history is read once; the rest comes from visibility.
import type { Client, WorkflowExecutionInfo as Row } from '@temporalio/client';
import { hasEnded, type SagaSummary, type Status, STATUSES } from '../contract/ledger.js';
import type { RunRef } from '../contract/messages.js';
import { unlessGone } from './fetch.js';
import { readLedger } from './ledger.js';
import { describe, literal, nextFollowUpId, unlessNoSaga } from './locate.js';
import { IS_SAGA, memoOf, rowsOf, runsOf, withAttributes } from './rows.js';

/** A run that was ended from outside, so that its memo is out of date. */
interface CutOff {
  row: Row;
  /** Absent if a reset has replaced the run. */
  status?: Status;
  /** While it is abandoned: the id of the follow-up that would undo it. */
  awaits?: string;
}

/** Its answers can lag a moment behind the ledgers. */
export class Survey {
  readonly #sagas: string;
  #cutOff = new Map<string, CutOff>();

  constructor(
    readonly client: Client,
    taskQueue: string,
  ) {
    this.#sagas = `${IS_SAGA} AND TaskQueue = ${literal(taskQueue)}`;
  }

  /** The open sagas that are not simply `running`. */
  async held(): Promise<{ run: RunRef; saga: SagaSummary }[]> {
    const open = `${this.#sagas} AND ExecutionStatus = 'Running'`;
    const rows = await withAttributes(
      () => rowsOf(this.client, `${open} AND (TakebackStatus != 'running' OR TakebackStatus IS NULL)`),
      () => rowsOf(this.client, open),
    );
    return rows.flatMap((row) => {
      const saga = memoOf(row);
      return saga && saga.status !== 'running' && !hasEnded(saga.status) ? [{ run: row, saga }] : [];
    });
  }

  async countOpen(): Promise<number> {
    return (await this.client.workflow.count(`${this.#sagas} AND ExecutionStatus = 'Running'`)).count;
  }

  /** The runs that were cut off with effects outstanding, and that nobody has begun to undo. */
  async abandoned(): Promise<Required<RunRef>[]> {
    const waiting = (await this.#readCutOff()).filter(({ awaits }) => awaits);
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

  /** How many times a saga has ended since `since`, by outcome. One that completes and is then undone ends twice. */
  async endings(since: Date): Promise<Map<Status, number>> {
    const { client } = this;
    const counts = new Map(STATUSES.filter(hasEnded).map((status) => [status, 0]));
    const add = (status: Status | undefined, count = 1): void => {
      if (status && counts.has(status)) counts.set(status, (counts.get(status) ?? 0) + count);
    };
    const closed = `${this.#sagas} AND ExecutionStatus = 'Completed' AND CloseTime > ${literal(since.toISOString())}`;
    const unmarked = await withAttributes(
      async () => {
        const rows = await rowsOf(client, `${closed} AND TakebackStatus IS NULL`);
        for (const status of counts.keys())
          add(status, (await client.workflow.count(`${closed} AND TakebackStatus = ${literal(status)}`)).count);
        return rows;
      },
      () => rowsOf(client, closed),
    );
    for (const row of unmarked) add(memoOf(row)?.status);
    for (const { row, status } of await this.#readCutOff()) if (row.closeTime && row.closeTime > since) add(status);
    return counts;
  }

  async #readCutOff(): Promise<CutOff[]> {
    const query = `${this.#sagas} AND ExecutionStatus IN ('Terminated', 'TimedOut', 'Failed', 'Canceled')`;
    const found = new Map<string, CutOff>();
    for (const row of await rowsOf(this.client, query)) {
      const cutOff = this.#cutOff.get(row.runId) ?? (await this.#examine(row));
      // Kept at once, so that a look which runs out of time still spares the next one some work.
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
