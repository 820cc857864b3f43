// Finds sagas, a page at a time. It needs no worker.
import { excerpt } from '../contract/common/text.js';
import { TakebackError } from '../contract/errors.js';
import { type SagaSummary, type Status, STATUSES } from '../contract/ledger/ledger.js';
import { hasAgent } from '../contract/ledger/origin.js';
import { summarize } from '../contract/ledger/summary.js';
import { redactWith } from '../contract/secrets/redact.js';
import type { Position } from '../platform/history/position.js';
import type { SagaQuery } from '../platform/history/search.js';
import { ledgerOfBranch, resolveId } from './branches.js';
import { type Link, unlessNotFound } from './link.js';
import { ledgerAt, wholeLedger } from './read.js';
import { overlaps, readSpan } from './span.js';

export interface ListFilter {
  /** An id, or the start of one. The saga with exactly this id comes first. `chat-7~~` lists the plans and children of `chat-7`. */
  id?: string;
  status?: Status;
  /** A sub-agent finds the conversations that it works in. */
  agent?: string;
  tool?: string;
  /** Leaves out the sagas that ended before this: a Date, a time with its zone, a day in UTC, or how long ago, such as `'2h'`. */
  since?: Date | string;
  /** Leaves out the sagas that started after this. A day includes all of itself. */
  until?: Date | string;
  /** The default is 100. `Infinity` lists all. */
  limit?: number;
}

export interface SearchFilter extends ListFilter {
  /** The `next` of the page before, which had the same filter. */
  after?: string;
}

export interface SagaPage {
  sagas: SagaSummary[];
  /** Give it as `after` to get the next page. The last page has none. */
  next?: string;
}

type Test = (saga: SagaSummary) => boolean;

/** Temporal's limit on a workflow's id. */
const MAX_TEXT = 1000;
const CURSOR = /^\d{1,16}-\d{1,16}-\d{1,16}$/;

function readQuery(filter: SearchFilter, now: number): SagaQuery {
  const { id, status, agent, tool, limit = 100, after } = filter;
  const refuse = (field: keyof SearchFilter, expected: string): TakebackError =>
    new TakebackError('usage', `${field}: expected ${expected}, got ${excerpt(filter[field])}.`);
  if (status !== undefined && !STATUSES.includes(status)) throw refuse('status', `one of ${STATUSES.join(', ')}`);
  if (!(limit >= 1)) throw refuse('limit', 'a number from 1 up');
  if (after !== undefined && !CURSOR.test(after)) throw refuse('after', 'the "next" of an earlier page');
  for (const field of ['id', 'agent', 'tool'] as const) {
    const text = filter[field] ?? '';
    if (typeof text !== 'string' || text.length > MAX_TEXT)
      throw refuse(field, `text of at most ${MAX_TEXT} characters`);
  }
  const from = after?.split('-').map(Number) as Position | undefined;
  return { idPrefix: id, status, agent, tool, ...readSpan(filter, now), from, limit: Math.ceil(limit) };
}

/** It is read from its history, so it is found even if the list lags. */
async function exactly(link: Link, id: string): Promise<SagaSummary[]> {
  const ledger = await unlessNotFound(link.backend.locate(id).then((head) => ledgerAt(link, head)));
  return ledger ? [summarize(ledger)] : [];
}

/** The branches whose ids start with `text`, the oldest first. Temporal's list has only their root. */
async function branchesLike(link: Link, text: string): Promise<SagaSummary[]> {
  const { root, branch } = await resolveId(link, text);
  if (branch === undefined) return [];
  const whole = await wholeLedger(link, root);
  const found = (whole.live?.branches ?? []).filter(({ id }) => id.startsWith(text));
  return found
    .sort((a, b) => Number(b.id === text) - Number(a.id === text))
    .map(({ id }) => summarize(redactWith(whole, ledgerOfBranch(whole, id))));
}

/** `ahead` is how many sagas to look for beyond the page. */
async function find(link: Link, filter: SearchFilter, test: Test, ahead: 0 | 1): Promise<SagaPage> {
  const { id, status, agent, tool } = filter;
  const query = readQuery(filter, link.backend.now());
  const wanted: Test = (saga) =>
    test(saga) &&
    (!id || saga.id.startsWith(id)) &&
    (!status || saga.status === status) &&
    (!agent || hasAgent(saga, agent)) &&
    (!tool || saga.tools.includes(tool)) &&
    overlaps(query, saga.startedAt, saga.endedAt);
  const branches = id ? await branchesLike(link, id) : [];
  if (branches.length > 0) {
    const [all, start] = [branches.filter(wanted), query.from?.[2] ?? 0];
    const end = start + query.limit;
    return { sagas: all.slice(start, end), ...(end < all.length && { next: `0-0-${end}` }) };
  }
  const first = id && !query.from ? (await exactly(link, id)).filter(wanted) : [];
  const room = query.limit - first.length;
  const limit = room + ahead;
  const rest = limit > 0 ? await link.backend.listSagas({ ...query, limit }, (it) => it.id !== id && wanted(it)) : [];
  const next = rest[room]?.position.join('-');
  return { sagas: [...first, ...rest.slice(0, room).map(({ saga }) => saga)], ...(next && { next }) };
}

export function searchSagas(link: Link, filter: SearchFilter): Promise<SagaPage> {
  return find(link, filter, () => true, 1);
}

export async function listSagas(link: Link, filter: ListFilter, test: Test = () => true): Promise<SagaSummary[]> {
  return (await find(link, filter, test, 0)).sagas;
}
