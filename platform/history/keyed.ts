// On a private embedded server anyone can start a workflow, with any memo and input. Only the project's key makes them true.
import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import { MEMO_KEY } from '../../contract/protocol/names.js';
import { keysOf, projectKeyOf } from '../codec/codec.js';
import { decrypt, type Place } from '../codec/envelope.js';
import type { Head } from './locate.js';

export type Listed = WorkflowExecutionInfo | Head;

const needsKey = (client: Client, { startTime }: Listed): boolean =>
  startTime.getTime() >= (projectKeyOf(client)?.since ?? Infinity);

function sealOf(client: Client, run: Listed, payload?: Parameters<typeof decrypt>[0]): Place['seal'] {
  const { place } = decrypt(payload ?? {}, keysOf(client));
  return place?.workflowId === run.workflowId ? place.seal : undefined;
}

/** False for a memo that is plain, or was copied from another workflow or from an earlier run. */
export function hasOwnMemo(client: Client, run: Listed): boolean {
  if (!needsKey(client, run)) return true;
  const { workflowExecutionInfo } = run.raw as Head['raw'];
  const { memo } = workflowExecutionInfo ?? (run.raw as WorkflowExecutionInfo['raw']);
  const seal = sealOf(client, run, memo?.fields?.[MEMO_KEY]);
  return seal !== undefined && seal.at >= run.startTime.getTime();
}

/** Such a run does nothing, but its input could name a real saga's ledger as its own. */
export async function startedWithoutKey(client: Client, run: Listed): Promise<boolean> {
  if (!needsKey(client, run)) return false;
  const { history } = await client.workflowService.getWorkflowExecutionHistory({
    namespace: client.options.namespace,
    execution: { workflowId: run.workflowId, runId: run.runId },
    maximumPageSize: 1,
  });
  const [first] = history?.events ?? [];
  // A reset copies the first event, which may be from before the key.
  if (Number(first?.eventTime?.seconds) * 1000 < (projectKeyOf(client)?.since ?? 0) - 1000) return false;
  return !sealOf(client, run, first?.workflowExecutionStartedEventAttributes?.input?.payloads?.[0]);
}
