// What a tool's hooks are given.
import type { Logger } from 'pino';
import type { Blobs } from './blobs.js';
import type { Identity, StepState } from './ledger/ledger.js';

// Where naming the type would make inference circular, or a JSON Schema gives none.
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Untyped = any;

/** What every hook is given. */
export interface HookContext<Args = Untyped> extends Identity {
  /** The host's trace id, where the saga's `context` has one. */
  traceId?: string;
  /** The arguments, parsed by `input`. */
  args: Args;
  /** The idempotency key: at most 64 of `A-Za-z0-9_-`, and the same on every retry. */
  key: string;
  /** Aborted when the attempt's time is up. Pass it to every request. */
  signal: AbortSignal;
  /** When the first attempt under this key began. Use it in place of the clock, so that a retry sends the same bytes. */
  startedAt: Date;
  /** Nothing may be sent after this. A provider that enforces a deadline can be given it. */
  notAfter: Date;
  /** The saga's id. */
  saga: string;
  /** The step's id. */
  step: string;
  /** A pino logger that carries the saga, the step and the key. */
  log: Logger;
  /** Holds large content, such as a file's bytes, for as long as this step may need it. */
  blobs: Blobs;
  /** Puts the provider's request id and status on the attempt. */
  record: (answer: { requestId?: string | null; status?: number | string }) => void;
}

/** What a `resumable` tool is told about a call, or an undo, that stopped halfway. */
export interface PartContext<Done = Untyped> {
  /** What earlier attempts have done, in the shape of the result. Do only the rest. Absent if nothing was. */
  done?: Done;
  /** A key that is new for each rest, for a provider that deduplicates whole requests. With nothing done, it is `key`. */
  restKey: string;
}

export interface RunContext<Args = Untyped> extends HookContext<Args>, PartContext {
  /** The snapshot that the undo will restore, for a conditional write. */
  before: Untyped;
  /**
   * Reports the state that this call left, in place of a second `snapshot`, which could see someone else's edit.
   * `shown` says that reads show it already, so an undo that finds the old state does not wait for it.
   */
  wrote: (after: unknown, options?: { shown?: boolean }) => void;
  /** A secret for the provider to answer a `deferred` request with. It is the same on every retry. */
  completionToken: string;
}

export interface ResultContext<Args = Untyped, Result = Untyped, State = Untyped> extends HookContext<Args> {
  /** What the call returned. */
  result: Result;
  /** The snapshot from before the call. */
  before: State;
  /** The state that the call left. */
  after: State;
}

export interface UndoContext<Args = Untyped, Result = Untyped, State = Untyped>
  extends ResultContext<Args, Result, State>, PartContext<Result> {
  /** The key of the call being undone. `key` is the undo's own. */
  forwardKey: string;
  /** A person chose to write over a conflict: skip any condition on the write. */
  force: boolean;
  /** An earlier attempt of this undo got no answer, so what is already back may be its work. */
  interrupted: boolean;
  /** As in `run`, for an undo that returns `deferred`. It is not the call's token. */
  completionToken: string;
}

/** A call of the same tool that arrived before this one. */
export interface EarlierCall<Args = Untyped> {
  /** Its step's id. */
  step: string;
  /** A call that still waits is `pending` or `awaiting-approval`. */
  state: StepState;
  /** Its arguments, parsed by `input`. */
  args: Args;
}

export interface ApprovalContext<Args = Untyped> extends HookContext<Args> {
  /** This tool's earlier calls in the plan, or in the whole conversation, in the order that they arrived. */
  earlier: EarlierCall<Args>[];
}
