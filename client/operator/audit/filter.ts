import { z } from 'zod';
import { type Duration, parseDuration } from '../../../contract/common/duration.js';
import { TakebackError } from '../../../contract/errors.js';
import type { Time } from '../../../contract/ledger/ledger.js';
import { didYouMean } from '../../../contract/common/suggest.js';
import { excerpt } from '../../../contract/common/text.js';
import type { EndRecord } from './records.js';

export interface AuditFilter {
  /** One id, or several. */
  saga?: string | string[];
  agent?: string;
  /** A Date, a time with its zone, a day in UTC, or how long ago, such as `'2h'`. */
  since?: Date | string;
  /** The same. A day includes all of itself. */
  until?: Date | string;
  /** Adds each call's `before` and `after`. */
  snapshots?: boolean;
}

export type Selection = EndRecord['filter'];

const FIELDS = ['saga', 'agent', 'since', 'until', 'snapshots'];
const instant = z.union([z.date(), z.iso.datetime({ offset: true }), z.iso.datetime({ offset: true, precision: -1 })]);

function readTime(field: 'since' | 'until', given: Date | Duration | undefined, now: number): Time | undefined {
  if (given === undefined) return undefined;
  if (instant.safeParse(given).success) return new Date(given).toISOString();
  if (z.iso.date().safeParse(given).success)
    return `${String(given)}T${field === 'since' ? '00:00:00.000' : '23:59:59.999'}Z`;
  const ago = typeof given === 'string' ? parseDuration(given) : undefined;
  if (ago !== undefined) return new Date(now - ago).toISOString();
  const forms = 'how long ago (2h), a day in UTC (2030-01-31), or a time with its zone (2030-01-31T18:00:00Z)';
  throw new TakebackError('usage', `${field}: expected ${forms}, got ${excerpt(given, 60)}.`);
}

export function readFilter(filter: AuditFilter, now = Date.now()): Selection {
  const refuse = (problem: string): TakebackError => new TakebackError('usage', problem);
  const unknown = Object.keys(filter).find((field) => !FIELDS.includes(field));
  if (unknown) throw refuse(`An audit has no filter ${excerpt(unknown)}${didYouMean(unknown, FIELDS) || '.'}`);
  const { saga, agent } = filter;
  const sagas = saga === undefined ? undefined : [...new Set([saga].flat())];
  const isName = (name: unknown): boolean => typeof name === 'string' && name !== '';
  if (sagas && !sagas.every(isName)) throw refuse(`saga: expected a saga's id, got ${excerpt(saga, 60)}.`);
  if (agent !== undefined && !isName(agent)) throw refuse(`agent: expected a name, got ${excerpt(agent, 60)}.`);
  const [since, until] = [readTime('since', filter.since, now), readTime('until', filter.until, now)];
  if (since && until && since > until) throw refuse(`since (${since}) is after until (${until}). Swap them.`);
  return { sagas, agent, since, until };
}

/** Whether any of the time from `start` to `end` is selected. Without an `end`, it still goes on. */
export function overlaps({ since, until }: Selection, start: Time, end: Time | undefined): boolean {
  return !(until && start > until) && !(since && end && end < since);
}
