// One worker's view of one lock table: it appends changes to the table's log, and follows the log while it waits.
import { EMPTY_VIEW, type LockLog, SEGMENT_LENGTH } from '../../platform/locks/store.js';
import { blockersOf, type Change, endOf, type Entry, isSame } from '../../platform/locks/table.js';
import type { Clock } from '../ports.js';
import { withTimeout } from '../timers.js';

const SHORTEST_WAIT = 250;

export class LockQueue {
  #view = EMPTY_VIEW;
  #readAt = 0;
  #appendedAt = 0;
  #waiters = 0;
  /** One long poll serves all of this worker's waiters. */
  #poll?: { done: Promise<true>; stop: AbortController };

  constructor(
    private readonly log: LockLog,
    private readonly clock: Clock,
  ) {}

  get isIdle(): boolean {
    return this.#waiters === 0 && this.clock.now() - this.#appendedAt > SEGMENT_LENGTH;
  }

  /** Resolves to nothing once the entry holds its paths, or else to the paths that blocked it at `giveUpAt`. */
  async take(entry: Entry): Promise<string[] | undefined> {
    if (this.#waiters === 0 && this.clock.now() - this.#readAt > SEGMENT_LENGTH) this.#view = EMPTY_VIEW;
    this.#waiters++;
    try {
      return (await this.append({ kind: 'ask', entry })) === 'first' ? undefined : await this.#wait(entry);
    } finally {
      if (--this.#waiters === 0) {
        this.#poll?.stop.abort();
        this.#poll = undefined;
      }
    }
  }

  append(change: Change): Promise<'first' | 'added'> {
    this.#appendedAt = this.clock.now();
    return this.log.append(change);
  }

  async #wait(entry: Entry): Promise<string[] | undefined> {
    for (let needsTick = false; ;) {
      const { table, now } = this.#view;
      const own = table.find((each) => isSame(entry, each));
      if (own?.holds) return undefined;
      if (now >= entry.giveUpAt) return own ? blockersOf(table, own).flatMap(({ paths }) => paths) : [];
      // A lease runs out only when a later change moves the table's time on.
      if (needsTick) await this.append({ kind: 'tick' });
      // Another waiter's poll may have ended during that request.
      if (this.#view.table !== table) {
        needsTick = false;
        continue;
      }
      const nextEnd = Math.min(entry.giveUpAt, ...table.map(endOf));
      const wait = Math.min(Math.max(nextEnd - now, SHORTEST_WAIT), SEGMENT_LENGTH);
      const hasNews = await withTimeout(this.clock, this.#nextChanges(), wait, () => false);
      needsTick = !hasNews || !this.#view.cursor;
    }
  }

  #nextChanges(): Promise<true> {
    if (this.#poll) return this.#poll.done;
    const stop = new AbortController();
    const done = this.log
      .read(this.#view, stop.signal)
      .then((view) => {
        if (!stop.signal.aborted) [this.#view, this.#readAt] = [view, this.clock.now()];
        return true as const;
      })
      .finally(() => {
        if (!stop.signal.aborted) this.#poll = undefined;
      });
    this.#poll = { done, stop };
    return done;
  }
}
