// Loads the ledger of the run or workflow that this one continues.
import { ApplicationFailure } from '@temporalio/common';
import { changesBetween, paginate } from '../contract/protocol/journal.js';
import type { Loaded, LoadRequest, RunRef } from '../contract/protocol/messages.js';
import { type Basis, carryOverTo } from './archive.js';
import type { Ports, RunInfo, Task, Workflows } from './ports.js';

const PAGE_BYTES = 1_000_000;

/**
 * A reset can reopen a workflow that already has a follow-up, and only one of the two may act. Each looks for the
 * other after it has itself started, so at least one sees the other: the older one ends, or the newer one terminates it.
 */
export async function loadPage({ from, page }: LoadRequest, ports: Ports, task: Task): Promise<Loaded> {
  const { workflows } = ports;
  const self = task.workflowId;
  if (page === 0) {
    const own = await describeExisting(workflows, { workflowId: self });
    if (await workflows.describe({ workflowId: own.nextFollowUpId })) return { continuedIn: own.nextFollowUpId };
    // A ledger passes only to a later run of its own workflow, or from its last run to its one follow-up. Anyone with a
    // connection can start a resume, and each copy of an open gate would accept the same signature again.
    const source = await describeExisting(workflows, from);
    const isSuccessor = from.runId
      ? from.workflowId === self && source.firstRunId === own.firstRunId
      : source.nextFollowUpId === self;
    if (!isSuccessor)
      throw ApplicationFailure.nonRetryable(`${self} does not follow ${from.workflowId}, so it may not carry it on.`);
  }
  const source = from.runId ? from : await closeLastRun(workflows, from.workflowId, self);
  const last = await workflows.readLedger(source);
  // The workflow sends `from` back for the next page, so each page is cut from the same ledger.
  const earlier = page > 0 ? (from as RunRef & { basis?: Basis }).basis : undefined;
  const { ledger, basis } = await (earlier
    ? carryOverTo(ports, last, earlier)
    : carryOverTo(ports, last, { now: ports.clock.now() }, task.retryingFor));
  const wanted = paginate(changesBetween(undefined, ledger), PAGE_BYTES)[page];
  if (!wanted) throw new Error(`The ledger of ${from.workflowId} has no page ${page}.`);
  const next = { ...source, basis };
  return { page: wanted, from: next };
}

async function describeExisting(workflows: Workflows, run: RunRef): Promise<RunInfo> {
  const info = await workflows.describe(run);
  if (!info) throw new Error(`The workflow ${run.workflowId} was not found.`);
  return info;
}

async function closeLastRun(workflows: Workflows, workflowId: string, self: string): Promise<RunRef> {
  for (;;) {
    const { runId, running } = await describeExisting(workflows, { workflowId });
    if (!running) return { workflowId, runId };
    await workflows.terminate(workflowId, `${self} has taken over`);
  }
}
