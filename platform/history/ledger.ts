// What a run's history says of its saga, with no help from a worker.
import type { Client } from '@temporalio/client';
import { isStored } from '../../contract/blobs.js';
import { TakebackError } from '../../contract/errors.js';
import { isObject } from '../../contract/common/json.js';
import type { Ledger } from '../../contract/ledger/ledger.js';
import { resetMarkerId } from '../../contract/protocol/markers.js';
import type { RunRef } from '../../contract/protocol/messages.js';
import { clip } from '../../contract/common/text.js';
import { emptyLedger, markReset, markTerminated, withLiveRemaining } from '../../workflows/machine/index.js';
import { readRun, unlessGone } from './fetch.js';
import { describe } from './locate.js';
import { runsOf } from './rows.js';
import type { RunLog } from './run-log.js';

export async function readLedger(client: Client, { workflowId, runId }: RunRef): Promise<Ledger> {
  runId ??= (await client.workflow.getHandle(workflowId).describe()).runId;
  return ledgerOf(client, await readRun(client, { workflowId, runId }));
}

export async function ledgerOf(client: Client, log: RunLog): Promise<Ledger> {
  const lastReset = log.resets.at(-1);
  let ledger = lastReset ? markReset(await supersededLedger(client, log), lastReset.at) : log.ledger;
  ledger ??= await inherited(client, log);
  if (log.closed?.how) ledger = markTerminated(ledger, clip(log.closed.how, 500), log.closed.at);
  return withLiveRemaining(ledger);
}

function inherited(client: Client, log: RunLog): Promise<Ledger> {
  return log.from ? readLedger(client, log.from) : Promise.resolve(queued(log));
}

/** The ledger of a saga that no worker has begun. It names the agent, so that `undo --agent` does not miss the saga. */
function queued({ workflowId, startedAt, plan }: RunLog): Ledger {
  const given = isStored(plan?.value) ? plan.value.preview : plan?.value;
  const [agent] = [plan?.options, given].flatMap((each) =>
    isObject(each) && typeof each.agent === 'string' ? each.agent : [],
  );
  return { ...emptyLedger(workflowId, startedAt), ...(agent !== undefined && { agent }) };
}

/** A reset can go back past later runs and earlier resets, so this takes the highest revision that any run of the workflow reached. */
async function supersededLedger(client: Client, log: RunLog): Promise<Ledger> {
  const { workflowId } = log;
  const runIds = new Set(log.resets.flatMap((each) => each.runIds));
  for (const { runId } of await runsOf(client, [workflowId])) runIds.add(runId);
  // The list can lag, and these markers cannot.
  for (let number = 0, marker; (marker = await describe(client, resetMarkerId(log.firstRunId, number))); number++)
    if (marker.parentExecution?.runId) runIds.add(marker.parentExecution.runId);
  runIds.delete(log.runId);

  let furthest: Ledger | undefined;
  let original: RunLog | undefined;
  for (const runId of runIds) {
    const other = await unlessGone(readRun(client, { workflowId, runId }));
    if (other?.firstRunId !== log.firstRunId) continue;
    if (other.closed?.next && other.closed.next !== log.runId) runIds.add(other.closed.next);
    if (other.resets.length === 0 && other.from?.workflowId !== workflowId) original = other;
    const { ledger } = other;
    if (ledger && ledger.revision > (furthest?.revision ?? -1)) furthest = ledger;
  }
  if (furthest) return furthest;
  if (original) return inherited(client, original);
  throw new TakebackError(
    'not-found',
    `Workflow ${workflowId} was reset, and the run that it replaced is past the namespace's retention.`,
  );
}
