// What someone with access to Temporal can do to a saga's workflow. Each returns a task that is safe to run again
// after a failure, and resolves to whether it struck.
import { randomUUID } from 'node:crypto';
import { WorkflowNotFoundError } from '@temporalio/client';

const statusOf = async (handle) => (await handle.describe()).status.name;

function unlessClosed(error) {
  if (!(error instanceof WorkflowNotFoundError)) throw error;
}

export function cancel(temporal, { id }) {
  const handle = temporal.workflow.getHandle(id);
  return async () => (await statusOf(handle)) === 'RUNNING' && Boolean(await handle.cancel().catch(unlessClosed));
}

export function terminate(temporal, { id }) {
  const handle = temporal.workflow.getHandle(id);
  return async () => {
    await handle.terminate('chaos').catch(unlessClosed);
    return (await statusOf(handle)) === 'TERMINATED';
  };
}

export function reset(temporal, { id, dice }) {
  let request;
  async function choosePoint() {
    const { runId } = await temporal.workflow.getHandle(id).describe();
    const { events } = await temporal.workflow.getHandle(id, runId).fetchHistory();
    const points = events.filter((event) => event.workflowTaskCompletedEventAttributes);
    if (points.length === 0) throw new Error('the run has no point to reset to yet');
    return {
      namespace: temporal.options.namespace,
      workflowExecution: { workflowId: id, runId },
      workflowTaskFinishEventId: points[Math.floor(dice * points.length)].eventId,
      requestId: randomUUID(),
      reason: 'chaos',
    };
  }
  return async () => {
    request ??= await choosePoint();
    await temporal.workflowService.resetWorkflowExecution(request);
    return true;
  };
}
