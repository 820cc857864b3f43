// Keeps the current activity open with no worker, so that its task token stays good.
import { ApplicationFailure, CompleteAsyncError, Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import type { Logger } from 'pino';
import { LEFT_OPEN, type LeftOpen } from '../contract/protocol/open-activity.js';
import { GRPC, grpcCode, grpcReason } from '../platform/temporal/connect.js';

/** An answer that comes after the step's deadline still settles it, so the activity outlasts any deadline. */
const OPEN_FOR = '730 days';

/** It always throws: once the saga may have had the signal, it takes any result of this activity for the provider's. */
export async function leaveOpen(client: Client, left: LeftOpen, logger: Logger): Promise<never> {
  const { workflowExecution: execution, activityId: id } = Context.current().info;
  const { workflowId = '', runId } = execution ?? {};
  try {
    // In the other order, a worker that died in between would leave its saga waiting with no deadline.
    await client.workflow.getHandle(workflowId, runId).signal(LEFT_OPEN, left);
    await client.workflowService.updateActivityOptions({
      namespace: client.options.namespace,
      execution,
      id,
      activityOptions: { heartbeatTimeout: {}, scheduleToCloseTimeout: {}, startToCloseTimeout: msToTs(OPEN_FOR) },
      updateMask: { paths: ['heartbeat_timeout', 'schedule_to_close_timeout', 'start_to_close_timeout'] },
    });
  } catch (error) {
    const message = `Temporal did not keep the activity open (${grpcReason(error)}), so its task token is no longer valid. The step waits all the same: answer it with its completionToken, or with \`takeback resolve\`.`;
    // An activity that is not found has been answered already.
    if (grpcCode(error) !== GRPC.notFound) logger.error({ workflowId, key: left.key }, message);
    throw ApplicationFailure.nonRetryable(message, LEFT_OPEN, left);
  }
  throw new CompleteAsyncError();
}
