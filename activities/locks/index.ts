// Writes to overlapping resources exclude each other, across sagas and workers. The call that asked first goes first.
import { groupBy } from '../../contract/common/group-by.js';
import { shortHash } from '../../contract/common/hash.js';
import { overlap } from '../../contract/ledger/resources.js';
import { SEGMENT_LENGTH } from '../../platform/locks/store.js';
import type { Change } from '../../platform/locks/table.js';
import type { Ports } from '../ports.js';
import { sleep } from '../timers.js';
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
  /** The tool has no idempotency. */
  once: boolean;
}

export interface Hold {
  /** Ends this attempt's hold and no other. With `keepPlace`, a next attempt that comes soon is first in line. */
  release(options?: { keepPlace?: boolean }): Promise<void>;
  /** Lets the saga's own later writes through, which a lock on an exact name would stop. Other sagas still wait. */
  shareWithSaga(): Promise<unknown>;
}

/** A release never fails: a lock that is not released lapses. */
export interface Locks {
  /** Takes every resource, or none. `busy` is one that was still held at `giveUpAt`. */
  acquire(claim: Claim, redact: (resource: string) => string): Promise<Hold | { busy: string }>;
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

export function createLocks(ports: Pick<Ports, 'clock' | 'lockStore' | 'random'>): Locks {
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

  /**
   * Calls without idempotency also lock each exact name. That is the only lock that the first release knows, so it keeps
   * them apart from that release's workers during an upgrade. Resolves to nothing if it is still held at `giveUpAt`.
   */
  async function takeNamed(resource: string, label: string, claim: Claim): Promise<string | undefined> {
    for (let pause = 25; ; pause = Math.min(pause * 2, 500)) {
      const lease = Math.max(claim.until - clock.now(), 1000);
      const holdId = await lockStore.takeNamed(resource, { holder: claim.key, label, lease });
      if (holdId !== undefined || clock.now() + pause >= claim.giveUpAt) return holdId;
      await sleep(clock, pause * (0.5 + ports.random() / 2));
    }
  }

  async function acquire(claim: Claim, redact: (resource: string) => string): Promise<Hold | { busy: string }> {
    const { key, attempt, since, giveUpAt, until } = claim;
    const [saga, call] = [hashed(claim.saga), hashed(key)];
    const asked: string[] = [];
    const named = new Map<string, string>();
    const releaseNamed = (): Promise<unknown> =>
      Promise.allSettled([...named].map(([resource, holdId]) => lockStore.releaseNamed(resource, key, holdId)));
    const release: Hold['release'] = async ({ keepPlace } = {}) => {
      const change: Change = keepPlace
        ? { kind: 'step-back', call, attempt }
        : { kind: 'release', call, from: attempt, to: attempt };
      await Promise.allSettled([releaseNamed(), ...asked.map((prefix) => queueOf(prefix).append(change))]);
    };

    /** Returns the resource that it did not get, if any. */
    async function takeAll(): Promise<string | undefined> {
      for (const [prefix, resources] of byPrefix(claim)) {
        asked.push(prefix);
        const entry = { saga, call, attempt, since, paths: resources.map(pathOf), giveUpAt, until, holds: false };
        const taken = await queueOf(prefix).take(entry);
        if (taken) return resources.find((resource) => overlap([pathOf(resource)], taken)) ?? resources[0];
      }
      for (const resource of claim.once ? claim.resources.toSorted() : []) {
        const holdId = await takeNamed(resource, redact(resource), claim);
        if (holdId === undefined) return resource;
        named.set(resource, holdId);
      }
      return undefined;
    }

    const busy = await takeAll().catch(async (error: unknown) => {
      await release();
      throw error;
    });
    if (busy === undefined) return { release, shareWithSaga: releaseNamed };
    await release({ keepPlace: true });
    return { busy };
  }

  async function releaseEarlier(claim: Claim): Promise<void> {
    const change: Change = { kind: 'release', call: hashed(claim.key), from: 0, to: claim.attempt - 1 };
    await Promise.allSettled([
      ...(claim.once ? claim.resources.map((resource) => lockStore.releaseNamed(resource, claim.key)) : []),
      ...byPrefix(claim).map(([prefix]) => queueOf(prefix).append(change)),
    ]);
  }

  return { acquire, releaseEarlier };
}
