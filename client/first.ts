import { WorkflowExecutionAlreadyStartedError, type WorkflowStartOptions } from '@temporalio/client';
import { pointedAt } from '../platform/history/locate.js';
import { type Link, reach } from './link.js';

/** Starts a saga's first workflow, and returns its run id. Returns nothing if the saga's id is taken. */
export async function startFirst(
  link: Link,
  type: string,
  options: WorkflowStartOptions,
  { isNewId = false } = {},
): Promise<string | undefined> {
  const { client } = link;
  // Temporal forgets the id when retention deletes the first workflow, although a follow-up may still be running.
  if (!isNewId && (await reach(link, () => pointedAt(client, options.workflowId)))) return undefined;
  try {
    return (await reach(link, () => client.workflow.start(type, options))).firstExecutionRunId;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return undefined;
    throw error;
  }
}
