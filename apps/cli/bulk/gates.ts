// The open gates that `inbox` lists, and that `--all` decides.
import type { SagaSummary } from '../../../contract/ledger/ledger.js';
import { belongsTo } from '../../../contract/ledger/origin.js';
import { oneLine } from '../../../contract/common/text.js';
import { approvalCount, hasExpired } from '../render/gate.js';
import { brief, red, relativeTime } from '../render/style.js';
import type { GATE_ORDERS } from '../usage/flags.js';

export interface GateFilter {
  agent?: string;
  tool?: string;
  tier?: string;
  owner?: string;
  role?: string;
}

export type GateOrder = (typeof GATE_ORDERS)[number];

interface OpenGate {
  saga: SagaSummary;
  gate: SagaSummary['gates'][number];
}

const SORT_KEYS: Record<GateOrder, (open: OpenGate) => string> = {
  deadline: ({ gate }) => gate.deadline,
  age: ({ gate }) => gate.openedAt,
  tier: ({ gate }) => String(3 - gate.tier),
  agent: ({ saga, gate }) => gate.agent ?? saga.agent ?? '',
  tool: ({ gate }) => gate.tool,
};

export function selectGates(sagas: SagaSummary[], filter: GateFilter, order: GateOrder = 'deadline'): OpenGate[] {
  const fits = (wanted: string | undefined, ...values: (string | undefined)[]): boolean =>
    wanted === undefined || values.includes(wanted);
  const key = SORT_KEYS[order];
  return sagas
    .flatMap((saga) => saga.gates.map((gate) => ({ saga, gate })))
    .filter(
      ({ saga, gate }) =>
        belongsTo(saga, gate, filter.agent) &&
        fits(filter.tool, gate.tool) &&
        fits(filter.tier, String(gate.tier)) &&
        fits(filter.owner, gate.owner) &&
        fits(filter.role, ...(gate.roles ?? [])),
    )
    .sort((a, b) => key(a).localeCompare(key(b)) || a.gate.deadline.localeCompare(b.gate.deadline));
}

/** The default summary starts with the tool's name. */
function callOf({ tool, summary }: { tool: string; summary: string }): string {
  return summary === tool || summary.startsWith(`${tool} (`) ? summary : `${tool}: ${summary}`;
}

export const GATE_HEADS = ['SAGA', 'GATE', 'TIER', 'APPROVALS', 'EXPIRES', 'AGENT', 'CALL'];

export function gateRow({ saga, gate }: OpenGate, length?: number): string[] {
  return [
    oneLine(saga.id),
    oneLine(gate.code),
    String(gate.tier),
    brief(approvalCount(gate), 30),
    hasExpired(gate) ? red('expired') : relativeTime(gate.deadline),
    brief(gate.agent ?? saga.agent, 30),
    brief(`${gate.kind === 'undo' ? 'undo of ' : ''}${callOf(gate)}`, length) +
      (gate.plan ? ` (plan: ${brief(gate.plan, 40)})` : '') +
      (gate.earlierNotDone ? red(' (earlier call not done)') : ''),
  ];
}
