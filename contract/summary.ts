import type { Ledger, SagaSummary } from './ledger.js';
import { clip } from './text.js';

export function summarize(ledger: Ledger): SagaSummary {
  const { id, status, reason, goal, agent, startedAt, endedAt, steps, gates, stuck } = ledger;
  return {
    id,
    status,
    reason: reason && clip(reason, 300),
    goal: goal && clip(goal, 300),
    agent,
    startedAt,
    endedAt,
    steps: ledger.live?.calls ?? steps.length,
    live: ledger.live && true,
    tools: [...new Set(steps.map((step) => step.tool))],
    gates: gates.map(({ code, step, tool, kind, tier, summary, needs, approvals, openedAt, deadline }) => {
      return { code, step, tool, kind, tier, summary: clip(summary, 300), needs, approvals, openedAt, deadline };
    }),
    stuck: stuck && {
      cause: stuck.cause,
      step: stuck.step,
      tool: stuck.tool,
      discrepancy: clip(stuck.discrepancy, 300),
      owner: stuck.owner,
      since: stuck.since,
    },
  };
}
