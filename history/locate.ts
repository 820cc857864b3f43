// A saga is its plan's workflow, then each follow-up that undoes it after it has closed. The last of these is its head.
import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { TakebackError } from '../contract/errors.js';
import { FOLLOW_UP_MARK, SAGA_WORKFLOWS, WORKFLOWS } from '../contract/names.js';
import { excerpt } from '../contract/text.js';
import { unlessGone } from './fetch.js';

export type Head = WorkflowExecutionDescription;

const FOLLOW_UP = new RegExp(`^(?<saga>.*)${FOLLOW_UP_MARK}(?<number>\\d+)-(?<origin>[0-9a-f]+)$`, 's');

/** A string in a visibility query. */
export function literal(text: string): string {
  return `'${text.replace(/['\\]/g, '\\$&')}'`;
}

export function sagaIdOf(workflowId: string): string {
  return FOLLOW_UP.exec(workflowId)?.groups?.saga ?? workflowId;
}

/**
 * The one id that the next follow-up can have, so that Temporal lets only one start however many ask. It holds
 * part of the plan's first run id, since a plan's id can be used again once retention has forgotten it.
 */
export function nextFollowUpId({ workflowId, raw }: Head): string {
  const origin = (raw.workflowExecutionInfo?.firstRunId ?? '').slice(-8);
  const last = FOLLOW_UP.exec(workflowId)?.groups ?? { saga: workflowId, number: '0', origin };
  return `${last.saga}${FOLLOW_UP_MARK}${Number(last.number) + 1}-${last.origin}`;
}

export function describe(client: Client, workflowId: string): Promise<Head | undefined> {
  return unlessGone(client.workflow.getHandle(workflowId).describe());
}

export async function locate(client: Client, id: string): Promise<Head> {
  let head = id ? ((await describe(client, id)) ?? (await survivingFollowUp(client, id))) : undefined;
  if (!head || !SAGA_WORKFLOWS.includes(head.type)) {
    const where = `namespace ${client.options.namespace}`;
    throw new TakebackError(
      'not-found',
      `There is no saga ${excerpt(id)} in ${where}. \`takeback list\` shows the sagas there.`,
    );
  }
  for (;;) {
    const next: Head | undefined = await describe(client, nextFollowUpId(head));
    if (!next) return head;
    head = next;
  }
}

/** Resolves to nothing for a saga that does not exist, or whose ledger is past the namespace's retention. */
export function unlessNoSaga<T>(request: Promise<T>): Promise<T | undefined> {
  return request.catch((error: unknown) => {
    if (error instanceof TakebackError && error.code === 'not-found') return undefined;
    throw error;
  });
}

/** A follow-up can outlive the plan's own workflow. */
async function survivingFollowUp(client: Client, id: string): Promise<Head | undefined> {
  const query = `WorkflowType = '${WORKFLOWS.resume}' AND WorkflowId STARTS_WITH ${literal(id + FOLLOW_UP_MARK)}`;
  for await (const { workflowId } of client.workflow.list({ query })) {
    const found = sagaIdOf(workflowId) === id ? await describe(client, workflowId) : undefined;
    if (found) return found;
  }
  return undefined;
}
