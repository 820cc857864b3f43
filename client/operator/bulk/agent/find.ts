// Reads the ledger of each saga in which the agent may have acted. It needs no worker.
import pLimit from 'p-limit';
import { formatDuration } from '../../../../contract/common/duration.js';
import { messageOf } from '../../../../contract/errors.js';
import type { Ledger } from '../../../../contract/ledger/ledger.js';
import { mayHaveAgent } from '../../../../contract/ledger/origin.js';
import { nearest } from '../../../../contract/common/suggest.js';
import { hasCode, type Link } from '../../../link.js';
import { listSagas } from '../../../list.js';
import { ledgerNow } from '../../../read.js';
import { agentsIn, misspelt } from '../../names.js';
import { type Part, partOfAgent } from './part.js';
import type { Window } from './window.js';

export interface AgentSagas {
  ledgers: Part[];
  /** What could not be read. */
  gaps: string[];
}

const READ_AT_ONCE = 8;
const LIST_LAG = 15_000;
/** How many of the window's sagas are searched for a name like a misspelt one. */
const NAMES_SEARCHED = 1000;

async function pastRetention({ backend }: Link, { since }: Window): Promise<string[]> {
  const { retention } = await backend.namespace();
  const edge = new Date(backend.now() - retention).toISOString();
  if (retention === 0 || since >= edge) return [];
  const kept = `The namespace retains a saga for ${formatDuration(retention)}`;
  return [`${kept}. Any that ended before ${edge} is past retention: its effects cannot be listed or undone.`];
}

/** Waits for Temporal's list to show the sagas that have just started. */
async function listLag({ backend }: Link): Promise<string[]> {
  const caughtUp = await backend.awaitLists(LIST_LAG);
  const behind = `Temporal's list is more than ${formatDuration(LIST_LAG)} behind`;
  return caughtUp ? [] : [`${behind}, so it may lack the agent's latest sagas. Run this again.`];
}

/** A name that no saga has, beside a similar one that some have, is probably a typo. */
async function similarAgent(link: Link, { agent, since }: Window): Promise<string[]> {
  const runs = await link.backend.listRuns({ since, limit: NAMES_SEARCHED });
  const meant = nearest(agent, new Set(runs.flatMap(({ summary }) => agentsIn(summary))));
  if (meant === undefined || (await listSagas(link, { agent, limit: 1 })).length > 0) return [];
  return [misspelt({ agent }, meant)];
}

/** `known` sagas are read even if Temporal's list, which can lag, leaves them out. */
export async function findAgentSagas(link: Link, window: Window, known: Ledger[] = []): Promise<AgentSagas> {
  const { agent, since } = window;
  const gaps = [...(await listLag(link)), ...(await pastRetention(link, window))];
  const runs = await link.backend.listRuns({ agent, since });
  const listed = runs.flatMap(({ saga, summary }) => (!summary || mayHaveAgent(summary, agent) ? [saga] : []));
  const ids = new Set([...listed, ...known.map(({ id }) => id)]);
  const read = await pLimit(READ_AT_ONCE).map(ids, (id) =>
    ledgerNow(link, id).catch((error: unknown) => {
      if (hasCode(error, 'no-server')) throw error;
      return void gaps.push(`Saga ${id} could not be read: ${messageOf(error)}`);
    }),
  );
  const ledgers = read.flatMap((ledger) => (ledger && partOfAgent(ledger, agent)) ?? []);
  if (ledgers.length === 0) gaps.push(...(await similarAgent(link, window)));
  return { ledgers, gaps };
}
