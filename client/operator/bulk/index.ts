// What an operator decides for many sagas at once.
import type { Decisions } from '../decisions.js';
import { linkOf, type Takeback } from '../../takeback.js';
import { gateAction, type GateRef, retryAction, type StepRef } from './actions.js';
import { previewUndoAgent } from './agent/preview.js';
import type { AgentScope, AgentUndoOptions, AgentUndoReport } from './agent/types.js';
import { undoAgent } from './agent/undo.js';
import { type BulkOptions, type BulkOutcome, decideEach } from './each.js';
import { groupStuck, type StuckFilter, type StuckGroup } from './groups.js';

/** Each item of a list gets its own decision and its own outcome, in the list's order. One that fails stops no other. */
export interface Bulk {
  /** Approves exactly these gates: one that has closed since it was listed is refused. */
  approveAll(gates: readonly GateRef[], options: BulkOptions): Promise<BulkOutcome[]>;
  rejectAll(gates: readonly GateRef[], options: BulkOptions): Promise<BulkOutcome[]>;
  /** Retries exactly these steps, and waits up to 15 seconds for each to see whether it gets stuck again. */
  retryAll(steps: readonly StepRef[], options: BulkOptions): Promise<BulkOutcome[]>;
  /** The stuck steps by tool and cause, the oldest group first. It needs no worker. */
  stuckGroups(filter?: StuckFilter): Promise<StuckGroup[]>;
  /** Stops an agent's plans, and undoes what it did in the window, the newest first across its sagas. To resume, ask again with the report's `since`. */
  undoAgent(options: AgentUndoOptions): Promise<AgentUndoReport>;
  /** What `undoAgent` would do. It changes nothing, and needs no worker. */
  previewUndoAgent(scope: AgentScope): Promise<AgentUndoReport>;
}

export function bulk(takeback: Takeback, one: Decisions): Bulk {
  const link = linkOf(takeback);
  return {
    approveAll: (gates, options) => decideEach(link, gates, options, gateAction(one, 'approve', options)),
    rejectAll: (gates, options) => decideEach(link, gates, options, gateAction(one, 'reject', options)),
    retryAll: (steps, options) =>
      decideEach(link, steps, { ...options, wait: options.wait ?? '15s' }, retryAction(takeback, one, options)),
    stuckGroups: async (filter = {}) => groupStuck(await one.stuck({ agent: filter.agent }), filter),
    undoAgent: (options) => undoAgent(link, one, options),
    previewUndoAgent: (scope) => previewUndoAgent(link, scope),
  };
}
