import { randomUUID } from 'node:crypto';
import { createLocks } from '../../dist/activities/locks/index.js';
import { realClock } from '../../dist/activities/timers.js';
import { folderLockStore } from '../../dist/platform/locks/folder.js';

/** One worker's locks. */
export const locksIn = (folder) => createLocks({ clock: realClock, lockStore: folderLockStore(folder) });

/** The first attempt of a call, in a saga of its own unless one is given. */
export function claim(resources, { wait = 60_000, lease = 120_000, saga = randomUUID(), ...more } = {}) {
  const now = Date.now();
  const times = { attempt: now, since: now, giveUpAt: now + wait, until: now + lease };
  return { saga, key: saga, resources, ...times, once: false, ...more };
}
