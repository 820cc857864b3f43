import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { MARKER_OPTIONS, MARKER_PREFIX } from '../../contract/protocol/markers.js';
import { WORKFLOWS } from '../../contract/protocol/names.js';
import { literal } from './query.js';

/** Waits until Temporal's list shows a workflow that starts now. False if it does not within `timeoutMs`. */
export async function listCatchesUp(client: Client, timeoutMs: number): Promise<boolean> {
  const deadline = Date.now() + timeoutMs;
  const workflowId = `${MARKER_PREFIX}list-${randomUUID()}`;
  await client.workflow.start(WORKFLOWS.marker, { ...MARKER_OPTIONS, workflowId });
  for (let pause = 100; Date.now() < deadline; pause = Math.min(pause * 2, 2000)) {
    await sleep(pause);
    if ((await client.workflow.count(`WorkflowId = ${literal(workflowId)}`)).count > 0) return true;
  }
  return false;
}
