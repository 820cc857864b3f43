// Everything that Temporal and a blob store hold, as text to search for a canary.
import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Connection } from '@temporalio/client';
import { inject } from 'vitest';
import { unique, until } from '../harness.js';

/** Each canary holds this, so one search finds any of them, and the start of one that was cut short. */
export const MARK = 'CANARY';
export const canary = (length = 12) => `${MARK}${randomBytes(length / 2).toString('hex')}`;
export const newKey = (id) => `${id}:${randomBytes(32).toString('base64')}`;

export function textOf(value) {
  if (value instanceof Uint8Array) return Buffer.from(value).toString('latin1');
  return typeof value === 'object' && value !== null ? Object.entries(value).flat().map(textOf).join(' ') : `${value}`;
}

/** Each canary in the value, with some of what is around it. */
export const leaks = (value) => textOf(value).match(new RegExp(`.{0,80}${MARK}.{0,20}`, 'g')) ?? [];

/** The events of every run of the workflows that the query finds, and their rows in the visibility store. */
export async function rawRecords({ workflowService, options: { namespace } }, query = '') {
  const { executions: rows } = await workflowService.listWorkflowExecutions({ namespace, query });
  const histories = await Promise.all(
    rows.map(({ execution }) => workflowService.getWorkflowExecutionHistory({ namespace, execution })),
  );
  return { rows, events: histories.flatMap(({ history }) => history.events) };
}

export function filesIn(folder) {
  const entries = existsSync(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : [];
  return entries.filter((each) => each.isFile()).map((each) => readFileSync(join(each.parentPath, each.name)));
}

/** Other tests list the shared namespace, and have none of these keys. */
export async function newNamespace() {
  const namespace = unique('sealed');
  const connection = await Connection.connect({ address: inject('temporal').address });
  const { workflowService } = connection;
  await workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod: { seconds: 86_400 } });
  await until(() => workflowService.listWorkflowExecutions({ namespace }).catch(() => false));
  await connection.close();
  return namespace;
}
