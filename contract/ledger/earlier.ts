// What a tool's `approval` rule is told of that tool's earlier calls.
import type { BlobRef } from '../blobs.js';
import type { Json } from '../common/json.js';
import type { StepState } from './step.js';

/** The blobs that hold past calls are pinned under this name. */
export const PAST_CALLS = 'past calls';

export interface CallRecord {
  step: string;
  state: StepState;
  /** As the ledger holds them. */
  args: Json;
  /** Set if the call has not been prepared. It says how to read `args`, as in the work that prepares it. */
  unprepared?: {
    first?: 'scope' | 'all' | 'rest';
    argsFrom?: 'plan' | 'ledger';
    results?: [step: string, result: Json][];
  };
}

/** All that a worker needs to list one call's earlier calls. */
export interface Earlier {
  /** Those in the ledger, in the order that they arrived. */
  calls: CallRecord[];
  /** Those that have left the ledger. Only the steps with a number below `before` came earlier. */
  past?: { latest: BlobRef; before: number };
}

/** The calls that have left a long live saga's ledger, whether archived or retired. */
export interface PastCalls {
  /** How many they are. If the ledger lacks more steps than this, some left with no record. */
  count: number;
  /** For each tool, its latest page of records. `null` if some of its calls left before it had an `approval` rule. */
  tools: [tool: string, latest: BlobRef | null][];
}
