// Follows a saga through its history, across continue-as-new and follow-ups.
import type { Client } from '@temporalio/client';
import pTimeout from 'p-timeout';
import { hasEnded, type Ledger, waitsForPerson } from '../../contract/ledger/ledger.js';
import type { RunRef } from '../../contract/protocol/messages.js';
import { awaitResult, readPages } from '../../platform/history/fetch.js';
import { ledgerOf } from '../../platform/history/ledger.js';
import { locate } from '../../platform/history/locate.js';
import { memoOf } from '../../platform/history/rows.js';
import type { RunLog } from '../../platform/history/run-log.js';
import { abortable } from '../../platform/temporal/abortable.js';
import type { FollowOptions, Progress } from '../backend.js';
import { type Connection, request } from './request.js';
import { diagnose } from './workers.js';

const DIAGNOSE_EVERY = 1500;
/** The time between two `describe` calls, which grows with the wait. */
const POLL_EVERY = { least: 250, most: 1000 };
const POLL_TIMEOUT = 5000;
/** After this many polls with no new event, the history is read to find out why. */
const QUIET_POLLS = 2;

interface Run extends Required<RunRef> {
  historyLength: number;
  status: { name: string };
}

export async function* follow(
  connection: Connection,
  id: string,
  { signal, lastOnly, startedRun }: FollowOptions,
): AsyncGenerator<Progress, void, undefined> {
  const { client } = connection;
  const findHead = (): Promise<Run> => request(connection, () => locate(client, id));
  const first = startedRun && { workflowId: id, runId: startedRun, historyLength: 0, status: { name: 'RUNNING' } };
  for (let head = first || (await findHead()); ;) {
    signal.throwIfAborted();
    const run = { workflowId: head.workflowId, runId: head.runId };
    const pages = readPages(client, run, signal);
    const untilIdle = lastOnly && head.status.name === 'RUNNING' ? idleWaiter(client, run, signal) : undefined;
    let log: RunLog | undefined;
    for (let [isCurrent, length] = [head === first, head.historyLength]; ;) {
      const idle = isCurrent ? await untilIdle?.() : undefined;
      if (idle?.result) return yield { ledger: idle.result, caughtUp: true };
      signal.throwIfAborted();
      length = Math.max(length, idle?.length ?? 0);
      ({ value: log } = await awaitPage(connection, head, pages.next(), log?.failure));
      if (!log || log.closed) break;
      // An older page can show a gate that has long been closed.
      isCurrent = log.length >= length;
      if (!isCurrent) continue;
      const ledger = await ledgerOf(client, log);
      if (!hasEnded(ledger.status)) yield { ledger, caughtUp: log.caughtUp };
    }
    // A reset, a continue-as-new or a follow-up may have taken over from the run that closed.
    const justEnded = head.status.name === 'RUNNING' && log?.ledger && !log.closed?.how && !log.closed?.next;
    const next = justEnded ? head : await findHead();
    if (log && next.runId === head.runId) return yield { ledger: await ledgerOf(client, log), caughtUp: true };
    head = next;
  }
}

/** Waits for the next page, and throws if the workflow cannot go on by itself. */
async function awaitPage<T extends object>(
  connection: Connection,
  { workflowId }: Run,
  page: Promise<T>,
  failure?: string,
): Promise<T> {
  for (const since = Date.now(); ;) {
    const next = await pTimeout(page, { milliseconds: DIAGNOSE_EVERY + (Date.now() - since) / 10, message: false });
    if (next) return next;
    await diagnose(connection, workflowId, Date.now() - since, failure);
  }
}

/**
 * Returns a function that waits, without reading events, until the run is idle or closed. That gives the run's result
 * if it has one, and the history's length. The memo decides only when to read, never what is reported.
 */
function idleWaiter(
  client: Client,
  run: Required<RunRef>,
  signal: AbortSignal,
): () => Promise<{ result?: Ledger; length: number }> {
  const since = Date.now();
  let closed: Promise<{ result?: Ledger }> | undefined;
  let [length, quiet] = [0, 0];

  async function isBusy(): Promise<boolean> {
    const handle = client.workflow.getHandle(run.workflowId, run.runId);
    const described = await client.withDeadline(Date.now() + POLL_TIMEOUT, () =>
      abortable(client, signal, () => handle.describe()),
    );
    quiet = described.historyLength > length ? 0 : quiet + 1;
    length = described.historyLength;
    const summary = memoOf(described);
    return described.status.name === 'RUNNING' && quiet < QUIET_POLLS && !!summary && !waitsForPerson(summary.status);
  }

  // Errors are dropped here, because the next read of the history meets them too and reports them.
  return async () => {
    closed ??= awaitResult(client, run, signal).then(
      (result) => ({ result }),
      () => ({}),
    );
    for (;;) {
      const milliseconds = Math.min(Math.max(Date.now() - since, POLL_EVERY.least), POLL_EVERY.most);
      const end = await pTimeout(closed, { milliseconds, message: false });
      if (end || !(await isBusy().catch(() => false))) return { ...end, length };
    }
  };
}
