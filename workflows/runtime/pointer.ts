import { log, patched, startChild, workflowInfo } from '@temporalio/workflow';
import { messageOf } from '../../contract/errors.js';
import { parseFollowUpId, pointerOptions } from '../../contract/protocol/follow-up.js';
import { WORKFLOWS } from '../../contract/protocol/names.js';

/**
 * Makes the saga's pointer name this follow-up. The pointer is a child, so the server closes it when this run closes,
 * and retention keeps it for as long as it keeps this run.
 */
export async function startPointer(): Promise<void> {
  const { workflowId } = workflowInfo();
  const saga = parseFollowUpId(workflowId)?.saga;
  // Older histories start no pointer.
  if (saga === undefined || !patched('pointer')) return;
  await startChild(WORKFLOWS.pointer, {
    ...pointerOptions(saga, workflowId),
    parentClosePolicy: 'TERMINATE',
    // The pointer of the run before may not have been closed yet.
    workflowIdReusePolicy: 'TERMINATE_IF_RUNNING',
  }).catch((error: unknown) => log.warn("The saga's pointer could not be started", { reason: messageOf(error) }));
}
