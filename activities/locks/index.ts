// Writes to overlapping resources exclude each other, across sagas and workers. The call that asked first goes first.
import { groupBy } from '../../contract/common/group-by.js';
import { shortHash } from '../../contract/common/hash.js';
import { overlap } from '../../contract/ledger/resources.js';
import { SEGMENT_LENGTH } from '../../platform/locks/store.js';
import type { Change } from '../../platform/locks/table.js';
import type { Ports } from '../ports.js';
import { LockQueue } from './queue.js';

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
  /** The tool has no idempotency, so it also takes turns with such calls of its own saga on the same resource. */
  once: boolean;
  /** Earlier attempts that it need not take turns with, since their requests can no longer land. */
  over?: { key: string; attempt: number }[];
}

export interface Hold {
  /** Ends this attempt's hold and no other. With `keepPlace`, a next attempt that comes soon is first in line. */
  release(options?: { keepPlace?: boolean }): Promise<void>;
  /** Lets the saga's own later writes through, which `once` would stop. Other sagas still wait. */
  shareWithSaga(): Promise<unknown>;
}

/** A release never fails: a lock that is not released lapses. */
export interface Locks {
  /** Takes every resource, or none. `busy` is one that was still held at `giveUpAt`. */
  acquire(claim: Claim): Promise<Hold | { busy: string }>;
  /** Ends the holds that unanswered attempts under the same key, scheduled before this one, have left. */
  releaseEarlier(claim: Claim): Promise<void>;
}

/** Resources can overlap only if they have the same first part, such as `db:orders` or `https://example.com`. */
const prefixOf = (resource: string): string => /^[^/]*(\/\/[^/]*)?/.exec(resource)?.[0] ?? '';

const hashed = (text: string): string => shortHash(text).slice(0, 12);

/** Hashes each segment, since a resource may hold a secret. Two paths overlap exactly when their resources do. */
function pathOf(resource: string): string {
  let path = '';
  return resource
    .replace(/\/$/, '')
    .split('/')
    .map((part) => (path = hashed(`${path}/${part}`)))
    .join('/');
}

/** Everyone takes the prefixes in the same order, and all of one prefix at once, so no two calls can deadlock. */
function byPrefix({ resources }: Claim): [prefix: string, resources: string[]][] {
  return [...groupBy(resources, prefixOf)].sort(([one], [other]) => (one < other ? -1 : 1));
}

export function createLocks(ports: Pick<Ports, 'clock' | 'lockStore'>): Locks {
  const { clock, lockStore } = ports;
  const queues = new Map<string, LockQueue>();
  let sweptAt = clock.now();

  function queueOf(prefix: string): LockQueue {
    if (clock.now() - sweptAt > SEGMENT_LENGTH) {
      for (const [name, queue] of queues) if (queue.isIdle) queues.delete(name);
      sweptAt = clock.now();
    }
    const queue = queues.get(prefix) ?? new LockQueue(lockStore.log(prefix), clock);
    queues.set(prefix, queue);
    return queue;
  }

  async function acquire(claim: Claim): Promise<Hold | { busy: string }> {
    const { key, attempt, since, giveUpAt, until, once } = claim;
    const [saga, call] = [hashed(claim.saga), hashed(key)];
    const asked: string[] = [];
    async function tell(change: Change): Promise<void> {
      await Promise.allSettled(asked.map((prefix) => queueOf(prefix).append(change)));
    }
    const release: Hold['release'] = ({ keepPlace } = {}) =>
      tell(keepPlace ? { kind: 'step-back', call, attempt } : { kind: 'release', call, from: attempt, to: attempt });
    const shareWithSaga = async (): Promise<unknown> => once && tell({ kind: 'share', call, attempt });

    /** Returns the resource that it did not get, if any. */
    async function takeAll(): Promise<string | undefined> {
      for (const [prefix, resources] of byPrefix(claim)) {
        asked.push(prefix);
        // Releasing them would let another saga in first.
        for (const earlier of claim.over ?? [])
          await queueOf(prefix).append({ kind: 'share', call: hashed(earlier.key), attempt: earlier.attempt });
        const paths = resources.map(pathOf);
        const entry = { saga, call, attempt, since, paths, giveUpAt, until, once, holds: false };
        const taken = await queueOf(prefix).take(entry);
        if (taken) return resources.find((resource) => overlap([pathOf(resource)], taken)) ?? resources[0];
      }
      return undefined;
    }

    const busy = await takeAll().catch(async (error: unknown) => {
      await release();
      throw error;
    });
    if (busy === undefined) return { release, shareWithSaga };
    await release({ keepPlace: true });
    return { busy };
  }

  async function releaseEarlier(claim: Claim): Promise<void> {
    const change: Change = { kind: 'release', call: hashed(claim.key), from: 0, to: claim.attempt - 1 };
    await Promise.allSettled(byPrefix(claim).map(([prefix]) => queueOf(prefix).append(change)));
  }

  return { acquire, releaseEarlier };
}
