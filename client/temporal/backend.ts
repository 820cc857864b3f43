// The back end on a Temporal server.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, WorkflowExecutionAlreadyStartedError, type WorkflowExecutionInfo } from '@temporalio/client';
import { MEMO_KEY, WORKFLOWS } from '../../contract/protocol/names.js';
import type { Disabled } from '../../contract/protocol/switches.js';
import { projectKeyOf } from '../../platform/codec/codec.js';
import { listCatchesUp } from '../../platform/history/caught-up.js';
import { readLedgers, readRun, unlessGone } from '../../platform/history/fetch.js';
import { ledgerOf } from '../../platform/history/ledger.js';
import { findHeld, findSagas, mayBeOf } from '../../platform/history/list.js';
import { describe, locate, nextFollowUpId, pointedAt, sagaIdOf } from '../../platform/history/locate.js';
import { literal, mayStartWith } from '../../platform/history/query.js';
import { IS_SAGA, memoOf, withAttributes } from '../../platform/history/rows.js';
import { holdSwitch, releaseSwitch } from '../../platform/project/switches.js';
import { listSwitches, readSwitch } from '../../platform/temporal/switches.js';
import { GRPC } from '../../platform/temporal/connect.js';
import type { Backend, Execution, ListedRun, RunFilter } from '../backend.js';
import { compare } from './compare.js';
import { follow } from './follow.js';
import { type Connection, onStatus, request, translate } from './request.js';
import { sendUpdate } from './update.js';
import { isPolled } from './workers.js';

const LIST_TIMEOUT = 300_000;

function executionOf(
  run: Pick<WorkflowExecutionInfo, Exclude<keyof WorkflowExecutionInfo, 'raw'>>,
  firstRunId?: string | null,
): Execution {
  const { workflowId, runId, type, taskQueue, status, startTime, closeTime } = run;
  return {
    workflowId,
    runId,
    firstRunId: firstRunId ?? '',
    type,
    taskQueue,
    status: status.name === 'RUNNING' ? 'running' : status.name === 'CONTINUED_AS_NEW' ? 'continued-as-new' : 'closed',
    startedAt: startTime.getTime(),
    closedAt: closeTime?.getTime(),
    memo: memoOf(run),
  };
}

function listRuns(client: Client, { since, open, agent, idPrefix, limit = Infinity }: RunFilter): Promise<ListedRun[]> {
  const conditions = [
    IS_SAGA,
    open && "ExecutionStatus = 'Running'",
    since && `(ExecutionStatus = 'Running' OR CloseTime >= ${literal(since)})`,
    idPrefix && mayStartWith('WorkflowId', idPrefix),
  ];
  async function collect(more?: string): Promise<ListedRun[]> {
    const query = [...conditions, more].filter(Boolean).join(' AND ');
    const runs: ListedRun[] = [];
    for await (const row of client.workflow.list({ query, pageSize: 1000 })) {
      const memo = memoOf(row);
      const summary = memo && {
        agent: memo.agent,
        subAgents: memo.subAgents,
        startedAt: memo.startedAt,
        tools: memo.tools,
      };
      const startedAt = row.startTime.toISOString();
      if (runs.push({ saga: sagaIdOf(row.workflowId), taskQueue: row.taskQueue, startedAt, summary }) >= limit) break;
    }
    return runs;
  }
  return agent === undefined ? collect() : withAttributes(() => collect(mayBeOf(agent)), collect);
}

export function temporalBackend(connection: Connection): Backend {
  const { client } = connection;
  const { workflow, workflowService, options } = client;
  const home = projectKeyOf(client)?.home;
  const send = <T>(task: () => Promise<T>, timeout?: number): Promise<T> => request(connection, task, timeout);
  return {
    now: () => Date.now(),
    sleep,
    async namespace() {
      const { namespaceInfo, config } = await send(() =>
        workflowService.describeNamespace({ namespace: options.namespace }),
      );
      const retention = Number(config?.workflowExecutionRetentionTtl?.seconds ?? 0) * 1000;
      return { id: namespaceInfo?.id ?? '', retention };
    },
    isPolled: (queue) => isPolled(connection, queue),

    start(type, start) {
      // A plan's first task then comes to this process's worker in the server's answer, and skips the task queue.
      const eager = type === WORKFLOWS.plan && start.taskQueue === connection.ownQueue ? connection.eager : undefined;
      const starter = eager ?? client;
      return request({ ...connection, client: starter }, async () => {
        if (home && type === WORKFLOWS.switch)
          holdSwitch(home, { ...(start.memo?.[MEMO_KEY] as Disabled), since: new Date().toISOString() });
        try {
          return (await starter.workflow.start(type, { ...start, requestEagerStart: Boolean(eager) }))
            .firstExecutionRunId;
        } catch (error) {
          if (error instanceof WorkflowExecutionAlreadyStartedError) return undefined;
          throw error;
        }
      });
    },
    update: (workflowId, name, data) => sendUpdate(connection, workflowId, name, data),
    signal: (workflowId, name, data) => send(() => unlessGone(workflow.getHandle(workflowId).signal(name, data))),
    async terminate({ workflowId, runId }, reason) {
      await send(() => unlessGone(workflow.getHandle(workflowId, runId).terminate(reason)));
      if (home) releaseSwitch(home, workflowId);
    },
    async describe(workflowId) {
      const run = await send(() => describe(client, workflowId));
      return run && executionOf(run, run.raw.workflowExecutionInfo?.firstRunId);
    },

    compare: (asked, taskQueue) => send(() => compare(client, asked, taskQueue)),

    async locate(id) {
      const head = await send(() => locate(client, id));
      return { ...executionOf(head, head.raw.workflowExecutionInfo?.firstRunId), nextFollowUpId: nextFollowUpId(head) };
    },
    hasFollowUp: async (id) => (await send(() => pointedAt(client, id))) !== undefined,
    async readRun({ workflowId, runId }, timeout) {
      const log = await send(() => readRun(client, { workflowId, runId }), timeout);
      return Object.assign(log, { sagaLedger: () => send(() => ledgerOf(client, log), timeout) });
    },
    async *follow(id, following) {
      try {
        yield* follow(connection, id, following);
      } catch (error) {
        throw translate(connection, error);
      }
    },
    async *replay({ workflowId, runId }, signal) {
      try {
        yield* readLedgers(client, { workflowId, runId }, signal);
      } catch (error) {
        throw translate(connection, error);
      }
    },

    listSagas: (filter, wanted) => send(() => findSagas(client, filter, wanted), LIST_TIMEOUT),
    listHeld: () => send(() => findHeld(client), LIST_TIMEOUT),
    listRuns: (filter) => send(() => listRuns(client, filter), 2 * LIST_TIMEOUT),
    // Read-only credentials are enough for a dry run, but cannot start the marker that this waits for.
    awaitLists: (timeout) =>
      send(() => listCatchesUp(client, timeout).catch(onStatus(GRPC.permissionDenied, true)), LIST_TIMEOUT),

    readSwitch: (target) => send(() => readSwitch(client, target)),
    listSwitches: () => send(() => listSwitches(client)),
  };
}
