// One outage makes many sagas stuck in one way.
import type { SagaSummary, StuckCause, StuckSummary, Time } from '../../../contract/ledger/ledger.js';
import { belongsTo } from '../../../contract/ledger/origin.js';

export interface StuckMember extends StuckSummary {
  /** The saga's. */
  id: string;
  /** The agent that made the call. */
  agent?: string;
}

export interface StuckGroup {
  /** Absent when no single step is at fault, as after a reset. */
  tool?: string;
  cause: StuckCause;
  /** The newest member's, if the tool's owner has changed. */
  owner?: string;
  /** When its oldest member got stuck. */
  since: Time;
  /** Whether a retry only tries the same thing again. Past the point of no return, it would restart a stopped plan. */
  retryable: boolean;
  /** The oldest first. `retryAll` takes them as they are. */
  members: StuckMember[];
}

export interface StuckFilter {
  agent?: string;
  tool?: string;
  cause?: StuckCause;
  owner?: string;
}

const RETRYABLE: StuckCause[] = ['unknown-outcome', 'undo-failed', 'conflict'];

export function groupStuck(sagas: SagaSummary[], filter: StuckFilter = {}): StuckGroup[] {
  const members = sagas
    .flatMap(({ id, agent, stuck, alsoStuck = [] }) =>
      (stuck ? [stuck, ...alsoStuck] : [])
        .filter((each) => belongsTo({ agent }, each, filter.agent))
        .map((each): StuckMember => ({ id, agent, ...each })),
    )
    .filter((member) =>
      (['tool', 'cause', 'owner'] as const).every((field) => (filter[field] ?? member[field]) === member[field]),
    )
    .sort((a, b) => a.since.localeCompare(b.since));

  const groups = new Map<string, StuckGroup>();
  for (const member of members) {
    const { tool, cause, since, owner } = member;
    const key = `${cause} ${tool ?? ''}`;
    const group = groups.get(key) ?? { tool, cause, owner, since, retryable: RETRYABLE.includes(cause), members: [] };
    group.owner = owner ?? group.owner;
    group.members.push(member);
    groups.set(key, group);
  }
  return [...groups.values()];
}
