// What the provider promises, and the retry budget that both engines get. Durations are in milliseconds.

/** `keys` deduplicates by key and can look a key up; `lookup` can only look one up; `neither` can do neither. */
export const KINDS = ['keys', 'lookup', 'neither'];

export const TIMEOUT = 1500;
/** The provider drops a write that it has not committed this long after the write's own `notAfter`. */
export const SETTLE_WITHIN = 1500;
export const RETRY = { attempts: 12, initial: 100, max: 2000 };
export const TASK_QUEUE = 'chaos';
