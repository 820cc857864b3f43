// Temporal takes 10 Updates at a time for a workflow. Refusing an 11th also aborts the others, so a client stays below that.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Link } from './link.js';

/** As many as a saga keeps open. It answers any more with "read it from history", which is slower. */
const KEPT_OPEN = 6;
/** After this, a slow request lets the next one go, so that it holds up no other. */
const SLOW = 2000;
const MOST = 9;

interface Slots {
  prompt: LimitFunction;
  all: LimitFunction;
  users: number;
}

const slotsByLink = new WeakMap<Link, Map<string, Slots>>();

/** Runs `send` when the saga has room for another Update from this client, through any of its handles. */
export async function withUpdateSlot<T>(link: Link, saga: string, send: () => Promise<T>): Promise<T> {
  const sagas = slotsByLink.get(link) ?? new Map<string, Slots>();
  const slots = sagas.get(saga) ?? { prompt: pLimit(KEPT_OPEN), all: pLimit(MOST), users: 0 };
  slotsByLink.set(link, sagas.set(saga, slots));
  slots.users++;
  const answered = new AbortController();
  try {
    const { sent } = await slots.prompt(async () => {
      const sent = slots.all(send);
      await Promise.race([sent, sleep(SLOW, undefined, { signal: answered.signal })]);
      return { sent };
    });
    return await sent;
  } finally {
    answered.abort();
    if (--slots.users === 0) sagas.delete(saga);
  }
}
