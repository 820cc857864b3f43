import { TakebackError } from '../../../contract/errors.js';
import { didYouMean } from '../../../contract/common/suggest.js';
import { excerpt } from '../../../contract/common/text.js';
import { readSpan } from '../../span.js';
import type { EndRecord } from './records.js';

export { overlaps } from '../../span.js';

export interface AuditFilter {
  /** One id, or several. A branch's id gives the records of that branch. */
  saga?: string | string[];
  /** A sub-agent gives its own records and its descendants'. */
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

export function readFilter(filter: AuditFilter, now = Date.now()): Selection {
  const refuse = (problem: string): TakebackError => new TakebackError('usage', problem);
  const unknown = Object.keys(filter).find((field) => !FIELDS.includes(field));
  if (unknown) throw refuse(`An audit has no filter ${excerpt(unknown)}${didYouMean(unknown, FIELDS) || '.'}`);
  const { saga, agent } = filter;
  const sagas = saga === undefined ? undefined : [...new Set([saga].flat())];
  const isName = (name: unknown): boolean => typeof name === 'string' && name !== '';
  if (sagas && !sagas.every(isName)) throw refuse(`saga: expected a saga's id, got ${excerpt(saga, 60)}.`);
  if (agent !== undefined && !isName(agent)) throw refuse(`agent: expected a name, got ${excerpt(agent, 60)}.`);
  return { sagas, agent, ...readSpan(filter, now) };
}
