// What the server sends to the saga list and the containment page.
import type { AgentUndoProgress, AgentUndoReport } from '../../client/operator/bulk/agent/answers.js';
import type { SagaSummary } from '../../contract/ledger/ledger.js';

export interface SagaList {
  sagas: SagaSummary[];
  next?: string;
}

export interface KnownNames {
  agents: string[];
  tools: string[];
}

/** With no `report`, it is still being read: ask again. */
export interface AgentPreview {
  report?: AgentUndoReport;
}

/** One undo of an agent's work. It runs until it has a `report` or a `failure`. */
export interface AgentUndo extends Pick<AgentUndoReport, 'agent' | 'since' | 'until'> {
  key: string;
  by?: string;
  startedAt: string;
  /** Absent while the agent's sagas are found and stopped. */
  progress?: AgentUndoProgress;
  stopping?: true;
  report?: AgentUndoReport;
  failure?: string;
}
