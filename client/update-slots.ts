// Temporal takes 10 Updates at a time for a workflow. Refusing an 11th also aborts the others, so a client stays below that.
import pLimit, { type LimitFunction } from 'p-limit';
import pTimeout from 'p-timeout';
import { MAX_OPEN_UPDATES } from '../contract/limits.js';
import type { Link } from './link.js';

/** After this, a slow request lets the next one go, so that it holds up no other. */
const SLOW = 2000;
const MOST = 9;

interface Slots {
  recent: LimitFunction;
  all: LimitFunction;
  users: number;
}

const slotsByLink = new WeakMap<Link, Map<string, Slots>>();

/** Runs `send` when the saga has room for another Update from this client, through any of its handles. */
export async function withUpdateSlot<T>(link: Link, saga: string, send: () => Promise<T>): Promise<T> {
  const sagas = slotsByLink.get(link) ?? new Map<string, Slots>();
  // Past the Updates that a saga keeps open, an answer has to be read from history, which is slower.
  const slots = sagas.get(saga) ?? { recent: pLimit(MAX_OPEN_UPDATES), all: pLimit(MOST), users: 0 };
  slotsByLink.set(link, sagas.set(saga, slots));
  slots.users++;
  try {
    const { sent } = await slots.recent(async () => {
      const sent = slots.all(send);
      await pTimeout(sent, { milliseconds: SLOW, message: false });
      return { sent };
    });
    return await sent;
  } finally {
    if (--slots.users === 0) sagas.delete(saga);
  }
}
