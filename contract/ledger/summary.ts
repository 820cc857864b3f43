import { isSetAside, originOf, subAgentsOf } from './origin.js';
import { type Ledger, type Origin, type SagaSummary, type Stuck, type StuckSummary, waitsForPerson } from './ledger.js';
import { scrubberOf } from '../secrets/redact.js';
import { clip } from '../common/text.js';
import { countNotDone } from './gate-context.js';
import { deferredSteps } from './awaited.js';

export function summarize(ledger: Ledger): SagaSummary {
  const { id, status, reason, goal, agent, startedAt, endedAt, steps, gates, stuck, paused } = ledger;
  const secrets = scrubberOf(ledger);
  return {
    id,
    status,
    reason: reason && clip(secrets.text(reason), 300),
    goal: goal && clip(secrets.text(goal), 300),
    agent,
    subAgents: subAgentsOf(ledger),
    startedAt,
    endedAt,
    steps: ledger.live?.calls ?? steps.length,
    live: ledger.live && true,
    tools: [...new Set(steps.map((step) => step.tool))],
    gates: gates.map((gate) => {
      const { code, step, tool, kind, tier, needs, approvals, openedAt, deadline, roles, owner } = gate;
      const brief = { summary: clip(gate.summary, 300), ...countNotDone(ledger, gate), ...briefOrigin(ledger, step) };
      return { code, step, tool, kind, tier, ...brief, needs, approvals, openedAt, deadline, roles, owner };
    }),
    stuck: stuck && briefly(ledger, stuck),
    paused: paused && { ...paused, reason: paused.reason && clip(secrets.text(paused.reason), 300) },
    ...whileWaiting(ledger),
    ...firstDeferred(ledger),
  };
}

function firstDeferred(ledger: Ledger): Pick<SagaSummary, 'deferred'> {
  const all = deferredSteps(ledger);
  if (!all[0]) return {};
  const { step, of: on, until } = all[0];
  return { deferred: { step: step.id, tool: step.tool, on, until, count: all.length } };
}

function briefOrigin(ledger: Ledger, step: string | undefined): Origin {
  const origin = originOf(ledger, step);
  return origin.plan ? { ...origin, plan: clip(scrubberOf(ledger).text(origin.plan), 100) } : origin;
}

function briefly(ledger: Ledger, { cause, step, tool, discrepancy, owner, roles, since }: Stuck): StuckSummary {
  const more = { ...briefOrigin(ledger, step), ...(isSetAside(ledger, step) && { setAside: true as const }) };
  return { cause, step, tool, discrepancy: clip(discrepancy, 300), owner, roles, since, ...more };
}

/** What can change in a live saga's summary while its status does not. */
export function whileWaiting(ledger: Ledger): Pick<SagaSummary, 'alsoStuck' | 'undoWindow'> {
  const { status, steps, stuck, stop } = ledger;
  if (!waitsForPerson(status)) return {};
  const others = steps.flatMap(({ id, live }) => (live?.stuck && !stop && id !== stuck?.step ? [live.stuck] : []));
  const [undoWindow] = steps
    .flatMap(({ id, tool, state, terms, undoableUntil }) =>
      undoableUntil && terms.undoWindow !== undefined && (state === 'confirmed' || state === 'undoing')
        ? [{ step: id, tool, owner: terms.owner, closesAt: undoableUntil }]
        : [],
    )
    .sort((a, b) => Date.parse(a.closesAt) - Date.parse(b.closesAt));
  return { alsoStuck: others.length > 0 ? others.map((each) => briefly(ledger, each)) : undefined, undoWindow };
}
