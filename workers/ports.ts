// Runs the activities on a Temporal worker: their ports, their heartbeats and the server's clock.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { z } from 'zod';
import { createActivities, type Ports, type Task, type Workflows } from '../activities/index.js';
import { realClock } from '../activities/timers.js';
import { projectKeyOf } from '../platform/codec/codec.js';
import { credentialsIn } from '../platform/environment/credentials.js';
import { SENDING, LATE_ANSWER_SIGNAL } from '../contract/protocol/names.js';
import { activityCallsQueue } from '../contract/protocol/other-workers.js';
import { unlessGone } from '../platform/history/fetch.js';
import { readLedger } from '../platform/history/ledger.js';
import { locate, nextFollowUpId } from '../platform/history/locate.js';
import { folderLockStore } from '../platform/locks/folder.js';
import { temporalLockStore } from '../platform/locks/temporal.js';
import { clockBehind, measureClock } from '../platform/temporal/clock.js';
import { temporalOtherWorkers } from '../platform/temporal/other-workers.js';
import { readSwitch } from '../platform/temporal/switches.js';
import { leaveOpen } from './leave-open.js';
import { admitActivity } from './private/starts.js';

const SWITCH_TIMEOUT = 5000;
const HEARTBEAT_INTERVAL = 1000;
/** Temporal times an activity out after 5 s without a heartbeat, and the SDK may hold one back for a second. */
const SUSPECT_GAP = 2500;

/** Twice the most is still short of Temporal's limits of 51,200 events and 2,000 Updates a run. */
const historyEvents = z.coerce.number().int().min(20).max(4000).catch(3000);

export function temporalActivities(
  client: Client,
  given: Pick<Ports, 'catalog' | 'logger' | 'store' | 'namespaceId' | 'searchAttributes'>,
): Record<string, (input: never) => Promise<unknown>> {
  const project = projectKeyOf(client);
  const activities = createActivities({
    ...given,
    clock: { ...realClock, behind: clockBehind },
    workflows: workflowsOf(client),
    lockStore: project ? folderLockStore(join(project.home, 'locks')) : temporalLockStore(client),
    otherWorkers: temporalOtherWorkers(client, activityCallsQueue(given.catalog.taskQueue)),
    readSwitch: (target) => client.withDeadline(Date.now() + SWITCH_TIMEOUT, () => readSwitch(client, target)),
    credentials: credentialsIn,
    historyEvents: () => historyEvents.parse(process.env.TAKEBACK_HISTORY_EVENTS),
    uuid: randomUUID,
  });
  return Object.fromEntries(
    Object.entries(activities).map(([name, activity]) => [
      name,
      (input: never) =>
        withTask(client, async (task) => {
          if (project) await admitActivity(client, project, name);
          if (name === 'default' && !task.isLocal) {
            await measureClock(client, Context.current().info).catch((err: unknown) =>
              given.logger.debug({ err }, "the server's time could not be read"),
            );
          }
          return activity(input, { ...task, leaveOpen: (left) => leaveOpen(client, left, given.logger) });
        }),
    ]),
  );
}

function workflowsOf(client: Client): Workflows {
  return {
    async describe({ workflowId, runId }) {
      const found = await unlessGone(client.workflow.getHandle(workflowId, runId).describe());
      if (!found) return undefined;
      return {
        runId: found.runId,
        firstRunId: found.raw.workflowExecutionInfo?.firstRunId ?? '',
        running: found.status.name === 'RUNNING',
        nextFollowUpId: nextFollowUpId(found),
      };
    },
    async terminate(workflowId, reason) {
      await unlessGone(client.workflow.getHandle(workflowId).terminate(reason));
    },
    readLedger: (run) => readLedger(client, run),
    async signalLateAnswer(saga, about) {
      const { workflowId, status } = await locate(client, saga);
      if (status.name === 'RUNNING') await client.workflow.getHandle(workflowId).signal(LATE_ANSWER_SIGNAL, about);
    },
  };
}

/** Sends heartbeats while `run` runs. Temporal keeps the last one, and gives it to the workflow if the worker dies. */
async function withTask<T>(client: Client, run: (task: Task) => Promise<T>): Promise<T> {
  const context = Context.current();
  const { info } = context;
  let details: string | undefined;
  let [lastBeat, hasBeaten, missed] = [Date.now(), false, false];
  const missedHeartbeats = (): boolean => (missed ||= Date.now() - lastBeat > SUSPECT_GAP);
  const beat = (): void => {
    missedHeartbeats();
    [lastBeat, hasBeaten] = [Date.now(), true];
    context.heartbeat(details);
  };
  const timer = info.isLocal ? undefined : setInterval(beat, HEARTBEAT_INTERVAL);
  try {
    return await run({
      activityType: info.activityType,
      workflowId: info.workflowExecution?.workflowId ?? '',
      runId: info.workflowExecution?.runId ?? '',
      taskQueue: info.taskQueue,
      isLocal: info.isLocal,
      retryingFor: info.currentAttemptScheduledTimestampMs - info.scheduledTimestampMs,
      missedHeartbeats,
      async markSending() {
        details = SENDING;
        // The SDK may be holding an earlier heartbeat back, which would erase the mark.
        if (hasBeaten) context.heartbeat(SENDING);
        await client.activity.heartbeat(info.taskToken, SENDING);
      },
    });
  } finally {
    clearInterval(timer);
  }
}
