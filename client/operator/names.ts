// The names that sagas have used, to suggest them and to catch one that is misspelt. It needs no worker.
import pTimeout from 'p-timeout';
import { nearest } from '../../contract/common/suggest.js';
import { excerpt } from '../../contract/common/text.js';
import type { SagaSummary } from '../../contract/ledger/ledger.js';
import { type Switchable, switchId } from '../../contract/protocol/switches.js';
import type { Link } from '../link.js';
import { listSagas } from '../list.js';

export interface Names {
  agents: string[];
  tools: string[];
}

export interface NameCheck {
  /** Whether any saga has the name. Absent if Temporal's list did not say in time. */
  known?: boolean;
  /** For a name that no saga has: a similar one that some have. */
  similar?: string;
}

const RUNS_SEARCHED = 1000;
/** A slow list must not hold up an operator who has to stop an agent. */
const CHECK_TIME = 5000;

export const agentsIn = ({ agent, subAgents = [] }: Pick<SagaSummary, 'agent' | 'subAgents'> = {}): string[] =>
  agent === undefined ? subAgents : [agent, ...subAgents];

export async function recentNames({ backend }: Link): Promise<Names> {
  const summaries = (await backend.listRuns({ limit: RUNS_SEARCHED })).flatMap(({ summary }) => summary ?? []);
  const sorted = (names: string[]): string[] => [...new Set(names)].sort();
  return {
    agents: sorted(summaries.flatMap(agentsIn)),
    tools: sorted(summaries.flatMap(({ tools }) => tools ?? [])),
  };
}

async function lookUp(link: Link, target: Switchable): Promise<NameCheck> {
  const isUsed = async (): Promise<boolean> => (await listSagas(link, { ...target, limit: 1 })).length > 0;
  if (await isUsed()) return { known: true };
  const { agents, tools } = await recentNames(link);
  if (target.tool !== undefined && tools.some((tool) => switchId({ tool }) === switchId(target)))
    return { known: true };
  const similar = target.tool === undefined ? nearest(target.agent, agents) : nearest(target.tool, tools);
  if (similar === undefined) return { known: false };
  // The name's first saga may have started just now.
  if (!(await link.backend.awaitLists(CHECK_TIME))) return {};
  return (await isUsed()) ? { known: true } : { known: false, similar };
}

/** It never fails: a check that cannot be made gives `{}`. */
export function checkName(link: Link, target: Switchable): Promise<NameCheck> {
  return pTimeout(lookUp(link, target), { milliseconds: CHECK_TIME }).catch(() => ({}));
}

export function misspelt({ tool, agent }: Switchable, similar: string): string {
  const what = tool === undefined ? `is of an agent named ${excerpt(agent)}` : `uses a tool named ${excerpt(tool)}`;
  return `No saga ${what}. Did you mean ${excerpt(similar)}?`;
}
