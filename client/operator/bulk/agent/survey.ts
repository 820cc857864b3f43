// Reads the ledger of each saga in which the agent may have acted. It needs no worker.
import pLimit from 'p-limit';
import { GRPC, grpcCode } from '../../../../platform/temporal/connect.js';
import { formatDuration } from '../../../../contract/duration.js';
import { messageOf, TakebackError } from '../../../../contract/errors.js';
import type { Ledger, SagaSummary } from '../../../../contract/ledger.js';
import { MEMO_KEY } from '../../../../contract/names.js';
import { nearest } from '../../../../contract/suggest.js';
import { excerpt } from '../../../../contract/text.js';
import { listCatchesUp } from '../../../../platform/history/caught-up.js';
import { findSagas, mayBeOf } from '../../../../platform/history/list.js';
import { sagaIdOf } from '../../../../platform/history/locate.js';
import { memoOf } from '../../../../platform/history/rows.js';
import { type Link, reach } from '../../../link.js';
import { retentionOf, runsSince } from '../../../list.js';
import { ledgerNow } from '../../../saga.js';
import type { Window } from './window.js';

export interface Survey {
  ledgers: Ledger[];
  /** What could not be read. */
  gaps: string[];
}

const READ_AT_ONCE = 8;
const LIST_LAG = 15_000;
/** How many of the window's sagas are searched for a name like a misspelt one. */
const NAMES_SEARCHED = 1000;

async function sagaIds({ client }: Link, { agent, since }: Window): Promise<Set<string>> {
  const recent = runsSince(since);
  const ids = new Set<string>();
  const collect = async (query: string): Promise<void> => {
    for await (const { workflowId, memo } of client.workflow.list({ query, pageSize: 1000 })) {
      const summary = memo?.[MEMO_KEY] as SagaSummary | undefined;
      if (!summary || summary.agent === agent) ids.add(sagaIdOf(workflowId));
    }
  };
  await collect(`${recent} AND ${mayBeOf(agent)}`).catch((error) => {
    // The namespace may lack the search attributes.
    if (grpcCode(error) !== GRPC.invalidArgument) throw error;
    return collect(recent);
  });
  return ids;
}

async function pastRetention({ client }: Link, { since }: Window): Promise<string[]> {
  const retention = await retentionOf(client);
  const edge = new Date(Date.now() - retention).toISOString();
  if (retention === 0 || since >= edge) return [];
  const kept = `The namespace retains a saga for ${formatDuration(retention)}`;
  return [`${kept}. Any that ended before ${edge} is past retention: its effects cannot be listed or undone.`];
}

/** Waits for Temporal's list to show the sagas that have just started. */
async function listLag({ client }: Link): Promise<string[]> {
  const caughtUp = await listCatchesUp(client, LIST_LAG).catch((error: unknown) => {
    // Credentials that only read are enough for a dry run, which cannot wait then.
    if (grpcCode(error) !== GRPC.permissionDenied) throw error;
    return true;
  });
  const behind = `Temporal's list is more than ${formatDuration(LIST_LAG)} behind`;
  return caughtUp ? [] : [`${behind}, so it may lack the agent's latest sagas. Run this again.`];
}

/** A name that no saga has, beside a similar one that some have, is probably a slip. */
async function misspelling(link: Link, { agent, since }: Window): Promise<string[]> {
  const names = new Set<string>();
  let rows = 0;
  for await (const row of link.client.workflow.list({ query: runsSince(since), pageSize: NAMES_SEARCHED })) {
    const name = memoOf(row)?.agent;
    if (name !== undefined) names.add(name);
    if (++rows === NAMES_SEARCHED) break;
  }
  const meant = nearest(agent, names);
  if (meant === undefined || (await findSagas(link.client, { agent, limit: 1 })).length > 0) return [];
  return [`No saga is of an agent named ${excerpt(agent)}. Did you mean ${excerpt(meant)}?`];
}

/** `known` sagas are read even if Temporal's list, which can lag, leaves them out. */
export async function survey(link: Link, window: Window, known: Ledger[] = []): Promise<Survey> {
  const gaps = await reach(link, () => listLag(link), 300_000);
  const ids = await reach(link, () => sagaIds(link, window), 300_000);
  for (const { id } of known) ids.add(id);
  gaps.push(...(await reach(link, () => pastRetention(link, window))));
  const read = await pLimit(READ_AT_ONCE).map(ids, (id) =>
    ledgerNow(link, id).catch((error: unknown) => {
      if (error instanceof TakebackError && error.code === 'no-server') throw error;
      return void gaps.push(`Saga ${id} could not be read: ${messageOf(error)}`);
    }),
  );
  const ledgers = read.flatMap((ledger) => (ledger?.agent === window.agent ? [ledger] : []));
  if (ledgers.length === 0) gaps.push(...(await reach(link, () => misspelling(link, window), 300_000)));
  return { ledgers, gaps };
}
