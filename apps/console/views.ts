// What the console's server sends to its page.
import type {
  Ledger,
  Remaining,
  SagaSummary,
  Status,
  Stuck,
  StuckCause,
  StuckSummary,
} from '../../contract/ledger/ledger.js';
import type { Disabled } from '../../contract/protocol/switches.js';

export type GateItem = SagaSummary['gates'][number] & Pick<SagaSummary, 'id' | 'agent'>;

export interface StuckItem extends StuckSummary, Pick<SagaSummary, 'id' | 'agent'> {
  /** Whether its group may be retried as one. */
  retryable: boolean;
}

export interface Overview {
  namespace: string;
  /** The name on the credential that signs this console's decisions. */
  signer?: string;
  gates: GateItem[];
  stuck: StuckItem[];
  paused: SagaSummary[];
  disabled: Disabled[];
  /** The task queues that no worker polls. */
  unserved: string[];
}

export interface SagaView {
  ledger: Ledger;
  /** Every stuck step: a live saga can have several. */
  stuck: Stuck[];
  /** The first step that cannot be taken back, if one has happened or may have. */
  noReturn?: string;
  temporalUrl?: string;
}

export interface DryRun {
  undo: { step: string; tool: string; summary: string; note?: string }[];
  kept: Remaining[];
  message: string;
}

/** One gate, or one stuck step. */
export interface Target {
  id: string;
  gate?: string;
  step?: string;
  cause?: StuckCause;
}

export interface Outcome extends Target {
  ok: boolean;
  status?: Status;
  message: string;
  code?: string;
}

export interface Problem {
  code: string;
  message: string;
}

/** A decision for many is answered with one line of JSON for each, as it is made. */
export type BulkLine = { outcome: Outcome } | { error: Problem };
