import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import { startChild, workflowInfo } from '@temporalio/workflow';
import { MARKER_OPTIONS, resetMarkerId } from '../../contract/protocol/markers.js';
import { WORKFLOWS } from '../../contract/protocol/names.js';

/**
 * Lets a later reset find this run. If that one goes back to an earlier run, its history does not name this one, and
 * Temporal's list may not show it yet.
 */
export async function markRunAfterReset(): Promise<void> {
  for (let number = 0; ; number++) {
    const workflowId = resetMarkerId(workflowInfo().firstExecutionRunId, number);
    try {
      return void (await startChild(WORKFLOWS.marker, { ...MARKER_OPTIONS, workflowId, parentClosePolicy: 'ABANDON' }));
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    }
  }
}
