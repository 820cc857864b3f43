import { defaultPayloadConverter, RawValue } from '@temporalio/common';
import { scheduleActivity, scheduleLocalActivity, workflowInfo } from '@temporalio/workflow';
import { isObject, type Json } from '../contract/common/json.js';
import {
  ACTIVITY_TIMES,
  type ActivityRequest,
  ENDED_ACTIVITY,
  PLAIN_MARK,
} from '../contract/protocol/other-workers.js';

function unencrypted(value: Json): RawValue {
  const { metadata, data } = defaultPayloadConverter.toPayload(value);
  return RawValue.fromPayload({ metadata: { ...metadata, [PLAIN_MARK]: Uint8Array.of(49) }, data });
}

/**
 * Runs another worker's activity, at most once. The server writes the answer into this history with no help from
 * takeback's workers, and they read it from there.
 */
export async function takebackActivity(request: ActivityRequest): Promise<void> {
  const { runId, firstExecutionRunId, startTime } = workflowInfo();
  // A reset would run the activity again, and a start that was sent without the project's key has no request.
  if (runId !== firstExecutionRunId || !isObject(request)) return;
  const { activity, taskQueue, args, startBy, timeout, heartbeatTimeout, plaintext, tell } = request;
  if (Date.now() < startBy) {
    await scheduleActivity(activity, plaintext ? args.map(unencrypted) : args, {
      taskQueue,
      scheduleToStartTimeout: startBy - Date.now(),
      startToCloseTimeout: timeout,
      heartbeatTimeout,
      retry: { maximumAttempts: 1 },
    }).catch(() => undefined);
  }
  if (tell && Date.now() - startTime.getTime() >= ACTIVITY_TIMES.tellAfter)
    await scheduleLocalActivity(ENDED_ACTIVITY, [tell], { startToCloseTimeout: '30 seconds' });
}
