// What an HTTP answer's headers say about asking again later.

/** `Headers`, or anything else that gives a header by its lower-case name. */
export interface HeaderSource {
  get: (name: string) => string | null | undefined;
}

const SECONDS = /^\d+(\.\d+)?$/;
/** A reset this large is a Unix time, as GitHub sends. A smaller one is the seconds left. */
const UNIX_TIME = 1e9;

const valueOf = (headers: HeaderSource, name: string): string => headers.get(name)?.trim() ?? '';

/** The start of the names of the rate-limit headers, if they say that no request is left. */
const spentLimit = (headers: HeaderSource): string | undefined =>
  ['x-ratelimit', 'x-rate-limit', 'ratelimit'].find((prefix) => valueOf(headers, `${prefix}-remaining`) === '0');

/** GitHub, among others, throttles with a 403. Only the headers tell that from a lack of permission. */
export function isThrottled(status: number, headers: HeaderSource): boolean {
  return status === 429 || (status === 403 && Boolean(valueOf(headers, 'retry-after') || spentLimit(headers)));
}

/** In milliseconds. A point in time counts from the server's own clock, where it gives one. */
export function retryAfterOf(headers: HeaderSource): number | undefined {
  const now = Date.parse(valueOf(headers, 'date')) || Date.now();
  const limit = spentLimit(headers);
  const value = valueOf(headers, 'retry-after') || (limit ? valueOf(headers, `${limit}-reset`) : '');
  if (!SECONDS.test(value)) return Number.isNaN(Date.parse(value)) ? undefined : Math.max(Date.parse(value) - now, 0);
  const seconds = Number(value);
  if (seconds < UNIX_TIME) return seconds * 1000;
  // Some providers count their Unix time in milliseconds.
  return Math.max((seconds < UNIX_TIME * 1000 ? seconds * 1000 : seconds) - now, 0);
}
