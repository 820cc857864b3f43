// One Update, and what became of it.
import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, WorkflowUpdateRPCTimeoutOrCancelledError } from '@temporalio/client';
import { GRPC, grpcCode } from '../contract/connect.js';
import { COMMAND_REFUSED, RUN_CLOSING } from '../contract/names.js';
import { isNotFound } from '../history/fetch.js';
import { hasWorker, noWorker } from './health.js';
import { type Link, reach } from './link.js';

const UPDATE_TIMEOUT = 30_000;

/** `closing` and `closed`: the run is not taking it, and its successor may. `timeout`: it may or may not have been taken. */
export type Sent<Answer> = { answer: Answer } | { refused: string } | { missed: 'closing' | 'closed' | 'timeout' };

export async function requireWorker(link: Link, taskQueue: string): Promise<void> {
  void link.wakeWorker?.();
  // The check only spares a caller a wait, so it stops nothing when Temporal Cloud throttles it, as it does lists.
  const isServed = (): Promise<boolean> =>
    hasWorker(link, taskQueue).catch((error: unknown) => {
      if (grpcCode(error) === GRPC.resourceExhausted) return true;
      throw error;
    });
  // A worker that has only just started takes a moment to be listed.
  for (let tries = 0; !(await isServed()); tries++) {
    if (tries === 10) throw noWorker(taskQueue, 'Nothing was sent.');
    await sleep(200);
  }
}

export function sendUpdate<Answer>(link: Link, workflowId: string, name: string, data: unknown): Promise<Sent<Answer>> {
  const request = async (): Promise<Sent<Answer>> => {
    try {
      return {
        answer: await link.client.workflow
          .getHandle(workflowId)
          .executeUpdate<Answer, [unknown]>(name, { args: [data] }),
      };
    } catch (error) {
      if (error instanceof WorkflowUpdateRPCTimeoutOrCancelledError) return { missed: 'timeout' };
      const { cause } = error as Error;
      const type = cause instanceof ApplicationFailure ? cause.type : undefined;
      if (type === COMMAND_REFUSED) return { refused: (cause as Error).message };
      if (type === RUN_CLOSING) return { missed: 'closing' };
      if (isNotFound(error) || type === 'AcceptedUpdateCompletedWorkflow') return { missed: 'closed' };
      throw error;
    }
  };
  return reach(link, request, UPDATE_TIMEOUT);
}
