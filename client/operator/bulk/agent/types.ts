// What an undo of all of an agent's work is asked, and what it answers.
import type { Duration } from '../../../../contract/common/duration.js';
import type { Signed } from '../../decisions.js';
import type { AgentUndoProgress } from './answers.js';

export type * from './answers.js';

export interface AgentScope {
  agent: string;
  /** How far back: a duration such as `'2h'`, a date, or an ISO 8601 time with its zone. */
  since: Duration | Date;
  /** Leaves alone what came later. Without it, the window has no end. */
  until?: Duration | Date;
}

export interface AgentUndoOptions extends AgentScope, Signed {
  /** Called as the work moves on. What it throws is ignored. */
  onProgress?: (progress: AgentUndoProgress) => void;
  /** How long to wait for one saga before going on with those that do not depend on it. The default is 5 minutes. */
  wait?: Duration;
  /** Nothing more is asked for once it fires. The undos already asked for go on, and the report says what is left. */
  signal?: AbortSignal;
}
