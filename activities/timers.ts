import pTimeout, { type Options } from 'p-timeout';
import { LONGEST_TIMER } from '../contract/common/duration.js';
import type { Clock } from './ports.js';

export const realClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  behind: () => 0,
  setTimeout: (callback, delay) => setTimeout(callback, delay),
  clearTimeout: (timer) => clearTimeout(timer as NodeJS.Timeout),
};

export function sleep(clock: Clock, delay: number): Promise<void> {
  return new Promise((resolve) => clock.setTimeout(resolve, delay));
}

/** Settles as `promise` does, or after `delay` as `onTimeout` does. */
export function withTimeout<T, Late>(
  clock: Clock,
  promise: PromiseLike<T>,
  delay: number,
  onTimeout: () => Late,
): Promise<T | Late> {
  return pTimeout(promise, {
    milliseconds: Math.min(Math.max(delay, 1), LONGEST_TIMER),
    fallback: onTimeout,
    customTimers: clock as unknown as Options<Late>['customTimers'],
  });
}
