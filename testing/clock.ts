// The machine's time, which jumps over needless waits. Tools only ever see the real time.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Outcome, Work } from '../contract/messages.js';

const timeOf = (millis: number): string => new Date(millis).toISOString();

export class Clock {
  #ahead = 0;
  readonly #firstSent = new Map<string, string>();

  now(): number {
    return Date.now() + this.#ahead;
  }

  skipTo(time: number): void {
    this.#ahead += Math.max(time - this.now(), 0);
  }

  async waitUntil(time: number): Promise<void> {
    if (time > this.now()) await sleep(Math.min(time - this.now(), 2 ** 31 - 1));
  }

  /** The work as if it were scheduled just now. `startedAt` stays the same for every request under one key. */
  toReal(work: Work): Work {
    const now = Date.now();
    const startedAt = this.#firstSent.get(work.key) ?? timeOf(now);
    if (work.kind !== 'prepare') this.#firstSent.set(work.key, startedAt);
    const allowed = Date.parse(work.notAfter) - Date.parse(work.scheduledAt);
    return { ...work, startedAt, scheduledAt: timeOf(now), notAfter: timeOf(now + allowed) };
  }

  toMachine(outcome: Outcome): Outcome {
    if (outcome.kind !== 'attempted' || outcome.attempt.notAfter === undefined) return outcome;
    const notAfter = timeOf(Date.parse(outcome.attempt.notAfter) + this.#ahead);
    return { ...outcome, attempt: { ...outcome.attempt, notAfter } };
  }
}
