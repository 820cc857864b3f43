// Writes take turns on resources that overlap, across sagas and workers. The call that asked first goes first.
import type { Client } from '@temporalio/client';
import { groupBy } from '../contract/group-by.js';
import { shortHash } from '../contract/hash.js';
import { overlap } from '../contract/resources.js';
import { NamedLocks } from './locks/named.js';
import { LockQueue, RUN_LENGTH } from './locks/queue.js';
import type { Change } from '../platform/locks/table.js';

/** What one attempt wants to hold. Times are the server's, in milliseconds. */
export interface Claim {
  saga: string;
  key: string;
  /** When this attempt was scheduled. */
  attempt: number;
  /** When the first attempt under `key` was. */
  since: number;
  resources: string[];
  giveUpAt: number;
  /** The lock lapses then, if it has not been released. */
  until: number;
  /** The tool has no idempotency. */
  once: boolean;
}

export interface Hold {
  /** Ends this attempt's hold and no other. With `keepPlace`, a next attempt that comes soon is first in line. */
  release(options?: { keepPlace?: boolean }): Promise<void>;
}

/** A release never fails: a lock that is not released lapses. */
export interface Locks {
  /** Takes every resource, or none. `busy` is one that was still held at `giveUpAt`. */
  acquire(claim: Claim, shown: (resource: string) => string): Promise<Hold | { busy: string }>;
  /** Ends the holds that unanswered attempts under the same key, scheduled before this one, have left. */
  releaseEarlier(claim: Claim): Promise<void>;
}

/** Resources can overlap only if they have the same first part, such as `db:orders` or `https://example.com`. */
const familyOf = (resource: string): string => /^[^/]*(\/\/[^/]*)?/.exec(resource)?.[0] ?? '';

const hashed = (text: string): string => shortHash(text).slice(0, 12);

/** Overlaps others as the resource does, and shows nothing of it: a resource may hold a secret. */
function pathOf(resource: string): string {
  let path = '';
  return resource
    .replace(/\/$/, '')
    .split('/')
    .map((part) => (path = hashed(`${path}/${part}`)))
    .join('/');
}

/** Everyone takes the families in the same order, and all of one family at once, so no two calls can deadlock. */
function familiesOf({ resources }: Claim): [family: string, resources: string[]][] {
  return [...groupBy(resources, familyOf)].sort(([one], [other]) => (one < other ? -1 : 1));
}

export function temporalLocks(client: Client, taskQueue: string): Locks {
  const named = new NamedLocks(client, taskQueue);
  const queues = new Map<string, LockQueue>();
  let sweptAt = Date.now();

  function queueOf(family: string): LockQueue {
    if (Date.now() - sweptAt > RUN_LENGTH) {
      for (const [name, queue] of queues) if (queue.isIdle) queues.delete(name);
      sweptAt = Date.now();
    }
    const queue = queues.get(family) ?? new LockQueue(client, `takeback-lock-queue-${shortHash(family)}`);
    queues.set(family, queue);
    return queue;
  }

  async function acquire(claim: Claim, shown: (resource: string) => string): Promise<Hold | { busy: string }> {
    const { key, attempt, since, giveUpAt, until } = claim;
    const [saga, call] = [hashed(claim.saga), hashed(key)];
    const asked: string[] = [];
    const runs = new Map<string, string>();
    const release: Hold['release'] = async ({ keepPlace } = {}) => {
      const change: Change = keepPlace
        ? { kind: 'step-back', call, attempt }
        : { kind: 'release', call, from: attempt, to: attempt };
      await Promise.allSettled([
        ...[...runs].map(([resource, runId]) => named.release(resource, key, runId)),
        ...asked.map((family) => queueOf(family).post(change)),
      ]);
    };

    /** Returns the resource that it did not get, if any. */
    async function takeAll(): Promise<string | undefined> {
      for (const [family, resources] of familiesOf(claim)) {
        asked.push(family);
        const entry = { saga, call, attempt, since, paths: resources.map(pathOf), giveUpAt, until, holds: false };
        const taken = await queueOf(family).take(entry);
        if (taken) return resources.find((resource) => overlap([pathOf(resource)], taken)) ?? resources[0];
      }
      for (const resource of claim.once ? claim.resources.toSorted() : []) {
        const runId = await named.take(resource, shown(resource), claim);
        if (runId === undefined) return resource;
        runs.set(resource, runId);
      }
      return undefined;
    }

    const busy = await takeAll().catch(async (error: unknown) => {
      await release();
      throw error;
    });
    if (busy === undefined) return { release };
    await release({ keepPlace: true });
    return { busy };
  }

  async function releaseEarlier(claim: Claim): Promise<void> {
    const change: Change = { kind: 'release', call: hashed(claim.key), from: 0, to: claim.attempt - 1 };
    await Promise.allSettled([
      ...(claim.once ? claim.resources.map((resource) => named.release(resource, claim.key)) : []),
      ...familiesOf(claim).map(([family]) => queueOf(family).post(change)),
    ]);
  }

  return { acquire, releaseEarlier };
}
