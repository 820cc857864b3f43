// One Update, and what became of it.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, WorkflowUpdateRPCTimeoutOrCancelledError } from '@temporalio/client';
import { TakebackError } from '../../contract/errors.js';
import { COMMAND_REFUSED, RUN_CLOSING } from '../../contract/protocol/names.js';
import { isNotFound } from '../../platform/history/fetch.js';
import { GRPC, grpcCode, grpcReason } from '../../platform/temporal/connect.js';
import type { UpdateOutcome } from '../backend.js';
import { type Connection, request } from './request.js';

const UPDATE_TIMEOUT = 30_000;

/** The server drops a workflow's open Updates when it refuses one as too many. Only its text tells that from an outage. */
const wasAborted = (error: unknown): boolean =>
  grpcCode(error) === GRPC.unavailable && /update was aborted/i.test(grpcReason((error as Error).cause ?? error));

export async function sendUpdate<Answer>(
  connection: Connection,
  workflowId: string,
  name: string,
  data: unknown,
): Promise<UpdateOutcome<Answer>> {
  const deadline = Date.now() + UPDATE_TIMEOUT;
  // The same for each try, so that the run takes the Update at most once.
  const updateId = randomUUID();
  const send = async (): Promise<UpdateOutcome<Answer> | 'not-ready'> => {
    try {
      const handle = connection.client.workflow.getHandle(workflowId);
      return { answer: await handle.executeUpdate<Answer, [unknown]>(name, { args: [data], updateId }) };
    } catch (error) {
      if (error instanceof WorkflowUpdateRPCTimeoutOrCancelledError) return { missed: 'timeout' };
      const { cause } = error as Error;
      const type = cause instanceof ApplicationFailure ? cause.type : undefined;
      if (type === COMMAND_REFUSED) return { refused: (cause as Error).message };
      if (type === RUN_CLOSING) return { missed: 'closing' };
      if (isNotFound(error) || type === 'AcceptedUpdateCompletedWorkflow') return { missed: 'closed' };
      // Temporal takes no Update while a workflow task is being retried, as it is when a worker is cold or busy.
      if (grpcCode(error) === GRPC.failedPrecondition || wasAborted(error)) return 'not-ready';
      throw error;
    }
  };
  for (let pause = 100; Date.now() < deadline; pause = Math.min(pause * 2, 2000)) {
    const sent = await request(connection, send, deadline - Date.now());
    if (sent !== 'not-ready') return sent;
    await sleep(pause * (0.5 + Math.random()));
  }
  throw new TakebackError(
    'stalled',
    `Workflow ${workflowId} takes no requests, because its workflow task keeps failing or timing out. The worker's log says why. Check with \`takeback show\` before you send this again.`,
  );
}
