import ms from 'ms';

/** Milliseconds, or a string such as `'500ms'`, `'30s'`, `'24h'` or `'7d'`. */
export type Duration = number | string;

/** In milliseconds. Node fires a longer timer at once. */
export const LONGEST_TIMER = 2 ** 31 - 1;

const TEN_YEARS = 10 * 365 * 24 * 3_600_000;

/** Whole milliseconds, or `undefined` for anything that is not a duration from zero to ten years. */
export function parseDuration(value: unknown): number | undefined {
  // A string without a unit is refused: '30' could mean seconds as well as milliseconds.
  const hasUnit = typeof value === 'string' && value.length < 100 && /[a-z]$/i.test(value.trim());
  const millis: unknown = hasUnit ? ms(value.trim() as ms.StringValue) : value;
  return typeof millis === 'number' && millis >= 0 && millis <= TEN_YEARS ? Math.ceil(millis) : undefined;
}

export function formatDuration(millis: number): string {
  return ms(millis, { long: true });
}
