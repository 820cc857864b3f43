// Sends a command as a validated Update, so that its sender hears a refusal.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ApplicationFailure,
  WorkflowExecutionAlreadyStartedError,
  WorkflowUpdateFailedError,
  WorkflowUpdateRPCTimeoutOrCancelledError,
} from '@temporalio/client';
import { TakebackError } from '../contract/errors.js';
import type { Ledger } from '../contract/ledger.js';
import type { Command, ResumeRequest } from '../contract/messages.js';
import { COMMAND_REFUSED, COMMAND_UPDATE, RUN_CLOSING, WORKFLOWS } from '../contract/names.js';
import { codeSpan } from '../contract/text.js';
import { isNotFound } from '../history/fetch.js';
import { readLedger } from '../history/ledger.js';
import { type Head, locate, nextFollowUpId } from '../history/locate.js';
import { decide, previewUnwind } from '../workflows/machine/index.js';
import { hasWorker, noWorker } from './health.js';
import { type Link, reach } from './link.js';
import { START_OPTIONS } from './start.js';
import { watch } from './watch.js';

const UPDATE_TIMEOUT = 30_000;

function refused(id: string, { action }: Command, why: string): TakebackError {
  return new TakebackError('refused', `Saga ${id} did not take the ${action}: ${why}.`);
}

/** The ledger as the command would leave it. Throws what the saga would answer to one that does not count. */
export function rehearse(ledger: Ledger, command: Command): Ledger {
  const decided = decide(ledger, command, 'update', { now: Date.now(), random: Math.random });
  if ('refusal' in decided) throw refused(ledger.id, command, decided.refusal);
  return decided.ledger;
}

/** Resolves to the ledger once it holds the decision. */
export async function send(link: Link, id: string, command: Command): Promise<Ledger> {
  for (;;) {
    const head = await reach(link, () => locate(link.client, id));
    if (head.status.name === 'RUNNING') {
      const revision = await update(link, id, head, command);
      if (revision !== undefined) return stored(link, id, command, revision);
    } else if (head.status.name !== 'CONTINUED_AS_NEW') {
      const ledger = await reach(link, () => readLedger(link.client, head));
      // A closed saga takes one command, `undo`; for any other this throws.
      const { undo, kept } = previewUnwind(rehearse(ledger, command), Date.now());
      if (undo.length === 0 && ledger.status === 'completed' && kept.length > 0) {
        throw refused(id, command, `nothing in it can be undone; ${kept[0]?.step} stays because ${kept[0]?.reason}`);
      }
      if (undo.length === 0 && ledger.status !== 'abandoned') return ledger;
      if (await followUp(link, id, head, command)) return stored(link, id, command, ledger.revision + 1);
    }
    await sleep(50);
  }
}

async function requireWorker(link: Link, taskQueue: string): Promise<void> {
  // A worker that has only just started takes a moment to be listed.
  for (let tries = 0; !(await hasWorker(link, taskQueue)); tries++) {
    if (tries === 10) throw noWorker(taskQueue, 'Nothing was sent.');
    await sleep(200);
  }
}

/** The revision that will hold the command, or nothing if the run closed first. */
async function update(link: Link, id: string, head: Head, command: Command): Promise<number | undefined> {
  await requireWorker(link, head.taskQueue);
  const handle = link.client.workflow.getHandle(head.workflowId);
  const request = async (): Promise<number | undefined> => {
    try {
      return await handle.executeUpdate<number, [Command]>(COMMAND_UPDATE, { args: [command] });
    } catch (error) {
      if (error instanceof WorkflowUpdateRPCTimeoutOrCancelledError) {
        throw noWorker(
          head.taskQueue,
          `The ${command.action} got no answer, and may still count when there is one: check with \`takeback show\`.`,
        );
      }
      const { cause } = error as Error;
      if (cause instanceof ApplicationFailure && cause.type === COMMAND_REFUSED)
        throw refused(id, command, cause.message);
      const closing =
        cause instanceof ApplicationFailure &&
        [RUN_CLOSING, 'AcceptedUpdateCompletedWorkflow'].includes(cause.type ?? '');
      if (isNotFound(error) || (error instanceof WorkflowUpdateFailedError && closing)) return undefined;
      throw error;
    }
  };
  return reach(link, request, UPDATE_TIMEOUT);
}

/** False if someone else's follow-up started first. */
async function followUp(link: Link, id: string, head: Head, command: Command): Promise<boolean> {
  await requireWorker(link, head.taskQueue);
  const request: ResumeRequest = { from: { workflowId: head.workflowId }, command };
  const options = {
    workflowId: nextFollowUpId(head),
    taskQueue: head.taskQueue,
    staticSummary: codeSpan(`Undo of ${id}`),
  };
  try {
    await reach(link, () =>
      link.client.workflow.start(WORKFLOWS.resume, { ...START_OPTIONS, ...options, args: [request] }),
    );
    return true;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw error;
  }
}

async function stored(link: Link, id: string, command: Command, revision: number): Promise<Ledger> {
  for await (const ledger of watch(link, id, { until: 'end' })) {
    if (ledger.revision >= revision) return ledger;
  }
  throw refused(id, command, 'its workflow was terminated before the decision was stored');
}
