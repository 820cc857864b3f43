// Calls to a tool without idempotency take turns on each resource, across sagas and workers.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { GRPC, grpcCode } from '../contract/connect.js';
import { shortHash } from '../contract/hash.js';
import { RELEASE_SIGNAL, WORKFLOWS } from '../contract/names.js';
import { codeSpan } from '../contract/text.js';

export interface Locks {
  /** Takes every resource until `until`, or none. Returns the one that was still held at `giveUpAt`, if any. */
  acquire(
    resources: string[],
    holder: string,
    until: number,
    giveUpAt: number,
    shown?: (resource: string) => string,
  ): Promise<string | undefined>;
  /** Never fails: a lock that is not released lapses. */
  release(resources: string[], holder: string): Promise<void>;
}

const lockId = (resource: string): string => `takeback-lock-${shortHash(resource)}`;

export function temporalLocks(client: Client, taskQueue: string): Locks {
  async function take(resource: string, label: string, holder: string, until: number): Promise<boolean> {
    try {
      await client.workflow.start(WORKFLOWS.lock, {
        workflowId: lockId(resource),
        taskQueue,
        args: [{ holder }],
        workflowExecutionTimeout: Math.max(until - Date.now(), 1000),
        staticSummary: codeSpan(`Lock on ${label}`),
      });
      return true;
    } catch (error) {
      if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
      // Temporal Cloud limits how often one id is started, so this too is a wait for a turn.
      if (grpcCode(error) === GRPC.resourceExhausted) return false;
      throw error;
    }
  }

  async function release(resources: string[], holder: string): Promise<void> {
    await Promise.allSettled(
      resources.map((resource) => client.workflow.getHandle(lockId(resource)).signal(RELEASE_SIGNAL, holder)),
    );
  }

  async function acquire(
    resources: string[],
    holder: string,
    until: number,
    giveUpAt: number,
    shown = (resource: string): string => resource,
  ): Promise<string | undefined> {
    // Everyone takes resources in the same order, and holds them for one attempt only, so no two can deadlock.
    const ordered = resources.toSorted();
    for (const [index, resource] of ordered.entries()) {
      for (let pause = 25; !(await take(resource, shown(resource), holder, until)); pause = Math.min(pause * 2, 500)) {
        if (Date.now() + pause >= giveUpAt) {
          await release(ordered.slice(0, index), holder);
          return resource;
        }
        await sleep(pause * (0.5 + Math.random() / 2));
      }
    }
    return undefined;
  }

  return { acquire, release };
}
