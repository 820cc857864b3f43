import type { Client } from '@temporalio/client';
import type { temporal } from '@temporalio/proto';
import { abortable } from '../temporal/abortable.js';
import { GRPC, grpcCode } from '../temporal/connect.js';
import type { Ledger } from '../../contract/ledger/ledger.js';
import type { RunRef } from '../../contract/protocol/messages.js';
import { ledgerInResult, RunLog } from './run-log.js';

type HistoryPage = temporal.api.workflowservice.v1.GetWorkflowExecutionHistoryResponse;

export function isNotFound(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  return error.name === 'WorkflowNotFoundError' || grpcCode(error) === GRPC.notFound || isNotFound(error.cause);
}

/** Resolves to nothing for a workflow that does not exist, or is past the namespace's retention. */
export function unlessGone<T>(request: Promise<T>): Promise<T | undefined> {
  return request.catch((error: unknown) => {
    if (isNotFound(error)) return undefined;
    throw error;
  });
}

/** Yields the log after each page of history. With `follow`, it waits for new events until the run closes. */
export async function* readPages(
  client: Client,
  run: Required<RunRef>,
  follow?: AbortSignal,
  afterEvent?: (log: RunLog) => void,
): AsyncGenerator<RunLog, undefined> {
  const log = new RunLog(run, client.options.loadedDataConverter);
  let nextPageToken: Uint8Array | undefined;
  do {
    const request = {
      namespace: client.options.namespace,
      execution: run,
      nextPageToken,
      waitNewEvent: follow !== undefined,
    };
    const page: HistoryPage = await abortable(client, follow, () =>
      client.workflowService.getWorkflowExecutionHistory(request),
    );
    for (const event of page.history?.events ?? []) {
      await log.add(event);
      afterEvent?.(log);
    }
    nextPageToken = page.nextPageToken;
    yield log;
  } while (nextPageToken?.length);
  return undefined;
}

/** Yields the run's ledger as it was after each event that changed it, and waits for more until the run closes. */
export async function* readLedgers(client: Client, run: Required<RunRef>, signal: AbortSignal): AsyncGenerator<Ledger> {
  const found: Ledger[] = [];
  let last: Ledger | undefined;
  const pages = readPages(client, run, signal, ({ ledger }) => {
    if (ledger && ledger !== last) found.push((last = ledger));
  });
  while (!(await pages.next()).done) yield* found.splice(0);
}

const CLOSE_EVENT = 2;

/** Waits for a run to close, and reads only that. Gives its last ledger if it completed with one. */
export async function awaitResult(
  client: Client,
  run: Required<RunRef>,
  signal: AbortSignal,
): Promise<Ledger | undefined> {
  const { namespace, loadedDataConverter } = client.options;
  const request = { namespace, execution: run, waitNewEvent: true, historyEventFilterType: CLOSE_EVENT };
  for (let nextPageToken: Uint8Array | undefined; ;) {
    const page: HistoryPage = await abortable(client, signal, () =>
      client.workflowService.getWorkflowExecutionHistory({ ...request, nextPageToken }),
    );
    const [event] = page.history?.events ?? [];
    if (event) return ledgerInResult(event, loadedDataConverter);
    ({ nextPageToken } = page);
  }
}

export async function readRun(client: Client, run: Required<RunRef>): Promise<RunLog> {
  let whole: RunLog | undefined;
  for await (const log of readPages(client, run)) whole = log;
  return whole as RunLog;
}
