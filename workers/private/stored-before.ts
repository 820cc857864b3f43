// Tells the payloads that a saga stored before its project had a key from those that someone has sent without it since.
import { createHash } from 'node:crypto';
import type { Client } from '@temporalio/client';
import type { Payload } from '@temporalio/common';
import { bytesOf } from '../../platform/codec/envelope.js';
import { unlessGone } from '../../platform/history/fetch.js';
import { millisOf } from '../../platform/history/run-log.js';

const REMEMBERED_WORKFLOWS = 500;

const digestOf = ({ metadata, data }: Payload): string =>
  createHash('sha256').update(bytesOf(metadata?.encoding)).update('\n').update(bytesOf(data)).digest('base64');

function collect(node: unknown, digests: Set<string>): void {
  if (typeof node !== 'object' || node === null || node instanceof Uint8Array) return;
  if ((node as Payload).metadata?.encoding) digests.add(digestOf(node));
  else for (const child of Object.values(node)) collect(child, digests);
}

async function digestsBefore(client: Client, workflowId: string, since: number): Promise<Set<string>> {
  const digests = new Set<string>();
  const request = { namespace: client.options.namespace, execution: { workflowId } };
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await unlessGone(client.workflowService.getWorkflowExecutionHistory({ ...request, nextPageToken }));
    for (const event of page?.history?.events ?? []) {
      if (millisOf(event.eventTime) >= since) return digests;
      collect(event, digests);
    }
    nextPageToken = page?.nextPageToken;
  } while (nextPageToken?.length);
  return digests;
}

export function storedBefore(
  client: Client,
  since: number,
): (workflowId: string, payload: Payload) => Promise<boolean> {
  const known = new Map<string, Promise<Set<string>>>();
  return async (workflowId, payload) => {
    let digests = known.get(workflowId);
    if (!digests) {
      known.set(workflowId, (digests = digestsBefore(client, workflowId, since)));
      digests.catch(() => known.delete(workflowId));
      for (const oldest of [...known.keys()].slice(0, -REMEMBERED_WORKFLOWS)) known.delete(oldest);
    }
    return (await digests).has(digestOf(payload));
  };
}
