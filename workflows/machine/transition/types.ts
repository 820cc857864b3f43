// What passes between the transition and a driver: the Temporal workflow, or the in-memory runtime.
import type { Page } from '../../../contract/protocol/journal.js';
import type { Ledger, Status } from '../../../contract/ledger/ledger.js';
import type { Memo } from '../../../contract/protocol/memo.js';
import type { CheckResult, Command, CompletionNews } from '../../../contract/protocol/messages.js';
import type { AddressedAnswer, Env } from '../core.js';

/** One run of a saga's workflow. */
export interface RunInfo {
  workflowId: string;
  /** The id that the run started with. A reset does not change it. */
  runId: string;
  firstRunId: string;
  taskQueue: string;
  /** A user's own workflow started the saga as its child. */
  hasParent?: boolean;
}

/** All that the transition reads from outside. */
export interface RunEnv extends Env {
  /** The size of this run's history so far. */
  history: { events: number; bytes: number };
  /** An activity waits for an answer by its task token, which would be lost if the run continued as new. */
  staysOpen?: boolean;
  /** Set in a run that a reset made. The function tells whether the run is past the reset point. */
  reset?: () => boolean;
}

export type SagaEvent =
  /** The first run of a saga has checked its plan. */
  | { type: 'checked'; checked: CheckResult }
  /** A later run has loaded the ledger. A follow-up's `command` is applied before any other. */
  | { type: 'loaded'; ledger: Ledger; command?: Command; news?: CompletionNews }
  /** Sent whenever `Ready.advance` was true. Other events may come in between. */
  | { type: 'advance'; handlersRunning?: boolean }
  /** Any signal. A cancellation is the signal `cancel`. */
  | { type: 'signal'; name: string; data: unknown }
  | UpdateEvent
  /** The end of a `start`, `persist`, `timer`, `yield` or `signal-parent` action. */
  | { type: 'completed'; id: number; result?: unknown }
  | { type: 'failed'; id: number; failure: Failure }
  /** The run has passed its reset point. */
  | { type: 'reset' };

/** An Update that `validate` has let through. It gets exactly one `reply` or `refuse`. */
export interface UpdateEvent {
  type: 'update';
  /** Unique within the run. */
  update: string;
  /** `COMMAND_UPDATE` or `LIVE_UPDATE`. */
  name: string;
  data: unknown;
}

/** Why an activity gave no result. */
export interface Failure {
  message: string;
  /** `queue`: no worker took it in time. `worker`: one took it, and then missed its heartbeat or its deadline. */
  timeout?: 'queue' | 'worker';
  lastHeartbeat?: unknown;
}

/** Durations are in milliseconds. */
export interface ActivityCall {
  name: string;
  /** Its arguments. A regular activity may carry a page of the journal as its second. */
  args: unknown[];
  summary: string;
  startToCloseTimeout: number;
  maximumAttempts: number;
  /** Absent for a local activity. */
  remote?: {
    taskQueue: string;
    scheduleToStartTimeout: number;
    heartbeatTimeout: number;
    /** A result with `declined` may be offered to other workers, with its first argument only, until this time. */
    offerUntil: number;
  };
}

/** The failure of an Update. `type` is `COMMAND_REFUSED` or `RUN_CLOSING`. */
export interface Refusal {
  type: string;
  message: string;
}

/** The ledger. One too large for a payload comes without its lists, which the SDK reads from history. */
export type SagaResult = Ledger | Pick<Ledger, 'format' | 'id' | 'status' | 'reason'> | { continuedIn: string };

export type SagaAction =
  | { type: 'start'; id: number; activity: ActivityCall }
  /** Writes a page of the journal to history, as a marker. */
  | { type: 'persist'; id: number; page: Page }
  /** A `deadline` only ends a wait for a person: at a gate, or for a live saga's next call. */
  | { type: 'timer'; id: number; ms: number; summary?: string; deadline?: boolean }
  /** Completes at once, but lets the `advance` that is due go first. On Temporal, it waits for this many promise callbacks. */
  | { type: 'yield'; id: number; callbacks: number | 'all' }
  /** A cancelled timer never completes. */
  | { type: 'cancel-timer'; id: number }
  /** History must hold the value, which may carry a page of the journal. */
  | { type: 'reply'; update: string; value: unknown }
  | { type: 'refuse'; update: string; refusal: Refusal }
  /** Completes when the signal has been delivered, or cannot be. With `to`, it is for a nested saga. */
  | ({ type: 'signal-parent'; id: number } & AddressedAnswer)
  /** What Temporal shows of the saga has changed. Only the memo and the search attributes that are present need a write. */
  | { type: 'show'; ledger: Ledger; memo?: Memo; attributes?: { status: Status; agent?: string; tools?: string[] } }
  | { type: 'complete'; result: SagaResult }
  /** `awaited` goes to the next run's `initialState`. */
  | { type: 'continue-as-new'; awaited: string[] };
