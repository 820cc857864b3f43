// Virtual time. Timers fire in the order of their times, and those with equal times in the order that they were set.
import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate as afterPendingPromises } from 'node:timers/promises';
import { LONGEST_TIMER } from '../../contract/common/duration.js';

export interface Timer {
  at: number;
  /** A `deadline` ends a wait for a person, such as a gate. All other timers are `work`. */
  kind: 'work' | 'deadline';
  callback: (() => void) | undefined;
}

/** A hook that has not answered yet. */
interface Hold {
  /** How many of its waits are in `sleep`. With none, it waits for real I/O. */
  sleeps: number;
  limit?: NodeJS.Timeout;
}

export class VirtualClock {
  #now: number;
  /** The latest first, so that the next one is popped. */
  readonly #timers: Timer[] = [];
  readonly #holds = new Set<Hold>();
  readonly #currentHold = new AsyncLocalStorage<Hold>();
  readonly #onHoldChange: (() => void)[] = [];

  /** Before time moves, the event loop has `turns` turns to run what is pending. */
  constructor(
    now: number,
    private readonly turns = 1,
  ) {
    this.#now = now;
  }

  now(): number {
    return this.#now;
  }

  /** Moves on by 1 ms. The engine orders attempts by their times, and on a server no two workflow tasks of a run share one. */
  tick(): void {
    this.#now++;
  }

  /** Moves on towards `time`, but not as far as the next timer. Nothing fires. */
  nudge(time: number): void {
    this.#now = Math.max(this.#now, Math.min(time, (this.next()?.at ?? Infinity) - 1));
  }

  setTimeout(callback: () => void, delay: number, kind: Timer['kind'] = 'work'): Timer {
    const timer: Timer = { at: this.#now + Math.ceil(delay), kind, callback };
    if (delay <= 0) void Promise.resolve(timer).then(fire);
    else if (delay < Infinity) this.#timers.splice(this.#placeOf(timer.at), 0, timer);
    return timer;
  }

  clearTimeout(timer: Timer | undefined): void {
    if (!timer?.callback) return;
    timer.callback = undefined;
    const index = this.#timers.indexOf(timer, this.#placeOf(timer.at));
    if (index >= 0) this.#timers.splice(index, 1);
  }

  /** A wait in virtual time, for use inside a tool's hook. With `Infinity` it never ends. */
  sleep(time: number): Promise<void> {
    const hold: Hold = this.#currentHold.getStore() ?? { sleeps: 0 };
    hold.sleeps++;
    this.#noteChange(hold);
    return new Promise((resolve) => this.setTimeout(() => resolve(void hold.sleeps--), time));
  }

  /** Keeps virtual time still while `hook` waits for real I/O, for at most `limit` real milliseconds. */
  holdWhile<T>(hook: () => T, limit: number): T {
    const hold: Hold = { sleeps: 0 };
    const answer = this.#currentHold.run(hold, hook);
    const release = (): void => {
      this.#holds.delete(hold);
      this.#noteChange(hold);
    };
    this.#holds.add(hold);
    if (hold.sleeps === 0) hold.limit = setTimeout(release, Math.min(limit, LONGEST_TIMER));
    Promise.resolve(answer).then(release, release);
    return answer;
  }

  next(): Pick<Timer, 'at' | 'kind'> | undefined {
    return this.#timers.at(-1);
  }

  /** The time of the earliest timer that is no deadline. */
  nextWork(): number | undefined {
    return this.#timers.findLast(({ kind }) => kind === 'work')?.at;
  }

  /** Resolves once all that is due now has run. */
  idle(): Promise<void> {
    return this.advanceTo(this.#now);
  }

  /** Runs all that is due up to `time`. It stops early, at the time that it has reached, once `isDone` is true. */
  async advanceTo(time: number, isDone?: () => boolean): Promise<void> {
    for (;;) {
      for (let turn = 0; turn < this.turns; turn++) await afterPendingPromises();
      if (this.#holds.size > 0 && [...this.#holds].some(({ sleeps }) => sleeps === 0)) {
        await new Promise<void>((resolve) => this.#onHoldChange.push(resolve));
        continue;
      }
      if (isDone?.()) return;
      const timer = this.#timers.at(-1);
      if (!timer || timer.at > Math.max(time, this.#now)) break;
      this.#timers.pop();
      this.#now = Math.max(this.#now, timer.at);
      fire(timer);
    }
    if (time < Infinity) this.#now = Math.max(this.#now, time);
  }

  #noteChange({ limit }: Hold): void {
    clearTimeout(limit);
    for (const wake of this.#onHoldChange.splice(0)) wake();
  }

  /** The index of the first timer that is due by `at`. */
  #placeOf(at: number): number {
    let [low, high] = [0, this.#timers.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#timers[middle] as Timer).at > at) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

function fire(timer: Timer): void {
  const { callback } = timer;
  timer.callback = undefined;
  callback?.();
}
