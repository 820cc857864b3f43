// The span of time that a list or an audit covers.
import { z } from 'zod';
import { parseDuration } from '../contract/common/duration.js';
import { excerpt } from '../contract/common/text.js';
import { TakebackError } from '../contract/errors.js';
import type { Time } from '../contract/ledger/ledger.js';

export interface Span<T = Time> {
  since?: T;
  until?: T;
}

const instant = z.union([z.date(), z.iso.datetime({ offset: true }), z.iso.datetime({ offset: true, precision: -1 })]);

function readTime(field: keyof Span, given: Date | string | undefined, now: number): Time | undefined {
  if (given === undefined) return undefined;
  if (instant.safeParse(given).success) return new Date(given).toISOString();
  if (z.iso.date().safeParse(given).success)
    return `${String(given)}T${field === 'since' ? '00:00:00.000' : '23:59:59.999'}Z`;
  const ago = typeof given === 'string' ? parseDuration(given) : undefined;
  if (ago !== undefined) return new Date(Math.max(now - ago, 0)).toISOString();
  const forms = 'how long ago (2h), a day in UTC (2030-01-31), or a time with its zone (2030-01-31T18:00:00Z)';
  throw new TakebackError('usage', `${field}: expected ${forms}, got ${excerpt(given, 60)}.`);
}

export function readSpan(given: Span<Date | string>, now: number): Span {
  const [since, until] = [readTime('since', given.since, now), readTime('until', given.until, now)];
  if (since && until && since > until)
    throw new TakebackError('usage', `since (${since}) is after until (${until}). Swap them.`);
  return { since, until };
}

/** Whether any of the time from `start` to `end` is in the span. Without an `end`, it still goes on. */
export function overlaps({ since, until }: Span, start: Time, end: Time | undefined): boolean {
  return !(until && start > until) && !(since && end && end < since);
}
