// A saga is its first workflow, then each follow-up that undoes or reopens it after it has closed. The last is its head.
import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { TakebackError } from '../../contract/errors.js';
import { type FollowUp, followUpId, parseFollowUpId, pointerId } from '../../contract/protocol/follow-up.js';
import { FOLLOW_UP_MARK, MEMO_KEY, SAGA_WORKFLOWS, WORKFLOWS } from '../../contract/protocol/names.js';
import { excerpt } from '../../contract/common/text.js';
import { unlessGone } from './fetch.js';
import { mayStartWith } from './query.js';

export { literal } from './query.js';

export type Head = WorkflowExecutionDescription;

export function sagaIdOf(workflowId: string): string {
  return parseFollowUpId(workflowId)?.saga ?? workflowId;
}

function placeOf({ workflowId, raw }: Head): FollowUp {
  const origin = (raw.workflowExecutionInfo?.firstRunId ?? '').slice(-8);
  return parseFollowUpId(workflowId) ?? { saga: workflowId, number: 0, origin };
}

/** The one id that the next follow-up can have, so that Temporal lets only one start however many ask. */
export function nextFollowUpId(head: Head): string {
  const last = placeOf(head);
  return followUpId({ ...last, number: last.number + 1 });
}

export function describe(client: Client, workflowId: string): Promise<Head | undefined> {
  return unlessGone(client.workflow.getHandle(workflowId).describe());
}

/** The follow-up that the saga's pointer names, if both still exist. */
export async function pointedAt(client: Client, id: string): Promise<Head | undefined> {
  const pointer = await describe(client, pointerId(id));
  const { followUp } = Object(pointer?.memo?.[MEMO_KEY]) as { followUp?: unknown };
  return typeof followUp === 'string' && sagaIdOf(followUp) === id ? describe(client, followUp) : undefined;
}

async function lastAfter(client: Client, head: Head): Promise<Head> {
  const next = await describe(client, nextFollowUpId(head));
  return next ? lastAfter(client, next) : head;
}

/** The saga's head, or nothing if no saga has the id. It makes no visibility call. */
export async function findHead(client: Client, id: string): Promise<Head | undefined> {
  const first = id ? await describe(client, id) : undefined;
  if (!id || (first && !SAGA_WORKFLOWS.includes(first.type))) return undefined;
  // Retention does not delete in order, so a follow-up between the first workflow and the head may be gone too.
  const later = first?.status.name === 'RUNNING' ? undefined : await pointedAt(client, id);
  const from = later && (!first || placeOf(later).origin === placeOf(first).origin) ? later : first;
  return from && lastAfter(client, from);
}

export async function locate(client: Client, id: string): Promise<Head> {
  const head = (await findHead(client, id)) ?? (await withoutPointer(client, id));
  if (head) return head;
  const where = `namespace ${client.options.namespace}`;
  throw new TakebackError(
    'not-found',
    `There is no saga ${excerpt(id)} in ${where}. \`takeback list\` shows the sagas there.`,
  );
}

/** Resolves to nothing for a saga that does not exist, or whose ledger is past the namespace's retention. */
export function unlessNoSaga<T>(request: Promise<T>): Promise<T | undefined> {
  return request.catch((error: unknown) => {
    if (error instanceof TakebackError && error.code === 'not-found') return undefined;
    throw error;
  });
}

/** Searches for a follow-up that has outlived the saga's first workflow and has no pointer. */
async function withoutPointer(client: Client, id: string): Promise<Head | undefined> {
  if (!id) return undefined;
  const query = `WorkflowType = '${WORKFLOWS.resume}' AND ${mayStartWith('WorkflowId', id + FOLLOW_UP_MARK)}`;
  for await (const { workflowId } of client.workflow.list({ query })) {
    const found = parseFollowUpId(workflowId)?.saga === id ? await describe(client, workflowId) : undefined;
    if (found) return lastAfter(client, found);
  }
  return undefined;
}
