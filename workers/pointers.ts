// A follow-up that an earlier release started has no pointer. Without one, its id looks free once retention has deleted
// the saga's first workflow.
import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import type { Logger } from 'pino';
import { grpcReason } from '../platform/temporal/connect.js';
import { parseFollowUpId, pointerOptions } from '../contract/protocol/follow-up.js';
import { WORKFLOWS } from '../contract/protocol/names.js';
import { rowsOf } from '../platform/history/rows.js';
import { requestWithin } from './timeouts.js';

const TIME = 5000;
/** Nothing else closes these pointers. If the follow-up is still open after this, the next worker to start adds another. */
const LIFETIME = '90 days';

async function add(client: Client): Promise<void> {
  const types = `WorkflowType IN ('${WORKFLOWS.resume}', '${WORKFLOWS.pointer}')`;
  const open = (await rowsOf(client, `${types} AND ExecutionStatus = 'Running'`)).map(({ workflowId }) => workflowId);
  const ids = new Set(open);
  for (const workflowId of open) {
    const saga = parseFollowUpId(workflowId)?.saga;
    const options = saga === undefined ? undefined : pointerOptions(saga, workflowId);
    if (!options || ids.has(options.workflowId)) continue;
    await client.workflow
      .start(WORKFLOWS.pointer, { ...options, workflowExecutionTimeout: LIFETIME })
      .catch((error: unknown) => {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      });
  }
}

/** Gives a pointer to each open follow-up that lacks one. Never throws. */
export function addMissingPointers(client: Client, logger: Logger): Promise<void> {
  return requestWithin(client, TIME, new AbortController().signal, () => add(client)).catch((error: unknown) =>
    logger.warn({ reason: grpcReason(error) }, 'Could not check that each reopened saga has its pointer'),
  );
}
