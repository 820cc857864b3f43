// Starts the workflow that runs another worker's activity, and reads the answer from its history.
import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import type { temporal } from '@temporalio/proto';
import { LONGEST_TIMER } from '../../contract/common/duration.js';
import { codeSpan } from '../../contract/common/text.js';
import { messageOf } from '../../contract/errors.js';
import { START_OPTIONS } from '../../contract/protocol/names.js';
import {
  ACTIVITY_WORKFLOW,
  type ActivityEnd,
  type ActivityFailure,
  type OtherWorkers,
} from '../../contract/protocol/other-workers.js';
import { configuredKeysOf, projectKeyOf } from '../codec/codec.js';
import { unlessGone } from '../history/fetch.js';
import { decode, messageIn, millisOf } from '../history/run-log.js';
import { abortable } from './abortable.js';

type HistoryEvent = temporal.api.history.v1.IHistoryEvent;

const TIMEOUT_TYPE = { startToClose: 1, scheduleToStart: 2, heartbeat: 4 };
/** How long the workflow stays open after the activity's last moment, for a worker to tell the saga. */
const TIME_TO_TELL = 5 * 60_000;

/** `taskQueue` is one whose workers have takeback's workflows. */
export function temporalOtherWorkers(client: Client, taskQueue: string): OtherWorkers {
  return {
    async start(request) {
      const { id, activity, startBy, timeout, hasSecrets } = request;
      // The project's own key is on no other worker.
      const plaintext = request.plaintext === true || !configuredKeysOf(client);
      if (plaintext && hasSecrets && !request.plaintext && projectKeyOf(client))
        return 'its arguments or result hold secrets, which Temporal would store unencrypted. Set `plaintext: true` on the tool, or set encryption keys and give that worker the same codec';
      try {
        await client.workflow.start(ACTIVITY_WORKFLOW, {
          ...START_OPTIONS,
          workflowId: id,
          taskQueue,
          args: [{ ...request, plaintext }],
          workflowExecutionTimeout: Math.max(startBy - Date.now(), 0) + timeout + TIME_TO_TELL,
          staticSummary: codeSpan(`${activity} on ${request.taskQueue}`),
        });
      } catch (error) {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      }
      return undefined;
    },

    async read(workflowId, wait) {
      const { namespace } = client.options;
      const service = client.workflowService;
      const found = await unlessGone(service.describeWorkflowExecution({ namespace, execution: { workflowId } }));
      if (!found) return undefined;
      // After a reset, the latest run would say that nothing was scheduled.
      const execution = { workflowId, runId: found.workflowExecutionInfo?.firstRunId };
      const enough = AbortSignal.timeout(Math.min(Math.max(Math.ceil(wait), 0), LONGEST_TIMER));
      let nextPageToken: Uint8Array | undefined;
      let wasScheduled = false;
      do {
        const request = { namespace, execution, nextPageToken, waitNewEvent: true };
        // The first page comes at once, and is read however short the wait.
        const page = await abortable(client, nextPageToken && enough, () =>
          service.getWorkflowExecutionHistory(request),
        ).catch((error: unknown) => {
          if (!enough.aborted || !nextPageToken) throw error;
        });
        if (!page) return { state: 'open' };
        for (const event of page.history?.events ?? []) {
          wasScheduled ||= Boolean(event.activityTaskScheduledEventAttributes);
          const end = await endIn(event, client);
          if (end) return end;
        }
        nextPageToken = page.nextPageToken;
      } while (nextPageToken?.length);
      if (!wasScheduled) return { state: 'not-started' };
      return { state: 'no-answer', message: `the workflow ${workflowId} was ended before it` };
    },
  };
}

async function endIn(event: HistoryEvent, client: Client): Promise<ActivityEnd | undefined> {
  const at = millisOf(event.eventTime);
  const { activityTaskCompletedEventAttributes: completed, activityTaskFailedEventAttributes: failed } = event;
  if (completed) {
    return decode(completed.result?.payloads ?? [], client.options.loadedDataConverter).then(
      ([value]): ActivityEnd => ({ state: 'returned', at, value }),
      (error: unknown): ActivityEnd => ({ state: 'returned', at, value: undefined, unreadable: messageOf(error) }),
    );
  }
  if (failed) return { state: 'failed', at, failure: await failureOf(failed.failure, client) };
  if (!event.activityTaskTimedOutEventAttributes) return undefined;
  const { failure, startedEventId } = event.activityTaskTimedOutEventAttributes;
  const type: number | null | undefined = failure?.timeoutFailureInfo?.timeoutType;
  if (type === TIMEOUT_TYPE.scheduleToStart && !Number(startedEventId)) return { state: 'not-started' };
  // An activity that only missed a heartbeat still has the rest of its time.
  if (type === TIMEOUT_TYPE.heartbeat) return { state: 'no-answer', message: 'its heartbeats stopped' };
  return { state: 'no-answer', at: type === TIMEOUT_TYPE.startToClose ? at : undefined, message: 'it timed out' };
}

async function failureOf(
  failure: temporal.api.failure.v1.IFailure | null | undefined,
  client: Client,
): Promise<ActivityFailure> {
  const converter = client.options.loadedDataConverter;
  const { type, nonRetryable, details } = failure?.applicationFailureInfo ?? {};
  return {
    message: (await messageIn(failure, converter)) || 'the activity failed',
    type: type || undefined,
    nonRetryable: nonRetryable === true,
    details: await decode(details?.payloads ?? [], converter).catch(() => []),
  };
}
