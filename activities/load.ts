import type { Client } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import { changesBetween, paginate } from '../contract/journal.js';
import type { Loaded, LoadRequest, RunRef } from '../contract/messages.js';
import { unlessGone } from '../platform/history/fetch.js';
import { readLedger } from '../platform/history/ledger.js';
import { describe, type Head, nextFollowUpId } from '../platform/history/locate.js';
import { type Basis, carryOverTo, type Storage } from './archive.js';

const PAGE_BYTES = 1_000_000;

/**
 * One page of the ledger that the workflow `self` carries on.
 *
 * A reset can reopen a workflow that already has a follow-up, and only one of the two may act. Each looks for the
 * other after it has itself started, so at least one sees the other: the older yields, or the newer ends it.
 */
export async function loadPage(
  client: Client,
  self: string,
  { from, page }: LoadRequest,
  storage: Storage,
): Promise<Loaded> {
  if (page === 0) {
    const own = await client.workflow.getHandle(self).describe();
    const successor = nextFollowUpId(own);
    if (await describe(client, successor)) return { continuedIn: successor };
    if (!(await isHeir(client, own, from)))
      throw ApplicationFailure.nonRetryable(`${self} does not follow ${from.workflowId}, so it may not carry it on.`);
  }
  const source = from.runId ? from : await lastRunOf(client, from.workflowId, self);
  // The workflow sends `from` back for the next page, so each page is cut from the same ledger.
  const earlier = page > 0 ? (from as RunRef & { basis?: Basis }).basis : undefined;
  const { ledger, basis } = await carryOverTo(storage, await readLedger(client, source), earlier);
  const pages = paginate(changesBetween(undefined, ledger), PAGE_BYTES);
  const wanted = pages[page];
  if (!wanted) throw new Error(`The ledger of ${from.workflowId} has no page ${page}.`);
  const next = { ...source, basis };
  return { page: wanted, from: next };
}

/**
 * A ledger passes only to a later run of its own workflow, or from its last run to its one follow-up. Anyone with a
 * connection can start a resume, and a copy of an open gate would take the same signature each time that it was loaded.
 */
async function isHeir(client: Client, own: Head, { workflowId, runId }: RunRef): Promise<boolean> {
  const source = await client.workflow.getHandle(workflowId, runId).describe();
  if (!runId) return nextFollowUpId(source) === own.workflowId;
  const firstRunOf = ({ raw }: Head): unknown => raw.workflowExecutionInfo?.firstRunId;
  return workflowId === own.workflowId && firstRunOf(source) === firstRunOf(own);
}

async function lastRunOf(client: Client, workflowId: string, self: string): Promise<RunRef> {
  const handle = client.workflow.getHandle(workflowId);
  for (;;) {
    const { runId, status } = await handle.describe();
    if (status.name !== 'RUNNING') return { workflowId, runId };
    await unlessGone(handle.terminate(`${self} has taken over`));
  }
}
