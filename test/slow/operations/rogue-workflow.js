// What someone with a connection can run on a worker of their own: it hands the real workers whatever work it likes.
import { scheduleActivity, workflowInfo } from '@temporalio/workflow';

export function rogue(taskQueue, work) {
  const input = { ...work, runId: workflowInfo().runId };
  return scheduleActivity(work.tool, [input], { taskQueue, startToCloseTimeout: '1 minute' });
}
