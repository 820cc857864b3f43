// A saga's summary as Temporal's memo holds it. The server terminates a workflow whose memo is too large: 40 KB on Cloud.
import { jsonBytes } from '../common/json.js';
import type { SagaSummary } from '../ledger/ledger.js';

/** Far below the server's limit, since one workflow task can write the memo hundreds of times, in a message of 4 MiB. */
const WHOLE_BYTES = 8 * 1024;
const CUT_BYTES = 2 * 1024;

export interface Memo extends SagaSummary {
  /** Some of the summary is left out, and must be read from the ledger. */
  cut?: true;
}

/** The first items that together take at most `bytes` as JSON. */
export function firstThatFit<T>(items: readonly T[], bytes: number): T[] {
  let used = 0;
  const over = items.findIndex((item) => (used += jsonBytes(item) + 1) > bytes);
  return over < 0 ? [...items] : items.slice(0, over);
}

/** Ends a list of tools that was cut to fit its search attribute, so that a search for any tool looks at the saga. */
export const MORE_TOOLS = '(more)';
/** Starts the list of tools of a conversation that has sub-agents, so that a search for any agent looks at it. */
export const SUB_AGENTS = '(sub-agents)';
/** Temporal refuses a search attribute past 2 KiB. */
const TOOL_LIST_BYTES = 1800;

export function indexedTools(tools: readonly string[]): string[] {
  const first = firstThatFit(tools, TOOL_LIST_BYTES);
  return first.length < tools.length ? [...first, MORE_TOOLS] : first;
}

export function memoFor(summary: SagaSummary): Memo {
  if (jsonBytes(summary) <= WHOLE_BYTES) return summary;
  const { id, status, agent, startedAt, endedAt, steps, live, gates } = summary;
  return {
    id,
    status,
    agent,
    subAgents: summary.subAgents && [],
    startedAt,
    endedAt,
    steps,
    live,
    tools: [],
    gates: firstThatFit(gates, CUT_BYTES),
    cut: true,
  };
}
