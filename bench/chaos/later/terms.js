// What this section's provider promises. Durations are in milliseconds.
export const TIMEOUT = 3000;
/** The provider drops a write that it has not begun this long after the write's own `notAfter`. */
export const SETTLE_WITHIN = 1500;
/** The same, for a call of `perCall` that says it is slow. */
export const SLOW_SETTLE_WITHIN = 7000;
/** How long a write of `slowRead` takes to show. */
export const READ_LAG = 25_000;

export const PLAIN_QUEUE = 'warehouse';
export const PLAIN_TIMEOUT = 10_000;
/** Longer than an activity's timeout, so the plain worker wakes after Temporal has given up on it. */
export const FREEZE = 12_000;
/** The plain worker checks no deadline, so this has to cover what is left of a freeze. */
export const PLAIN_SETTLE_WITHIN = 8000;
