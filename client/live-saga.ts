// What a host can ask of a live saga. live.ts implements it.
import type { Identity, Ledger } from '../contract/ledger/ledger.js';
import type {
  Action,
  CallReply,
  CheckReply,
  RedoReply,
  RedoSelector,
  UndoReply,
  UndoSelector,
} from '../contract/ledger/live.js';
import type { Turn } from '../contract/ledger/tree.js';
import type { Plan } from '../contract/plan/plan.js';
import type { Saga } from './saga.js';
import type { Traced } from './trace.js';
import type { WaitOptions } from './watch.js';

export interface Sending {
  callId?: string;
  /** @internal */
  sender?: string;
}

export interface LiveSaga extends Pick<Saga, 'id' | 'url' | 'ledger' | 'events'> {
  /**
   * Makes one call, and answers once it has finished or waits for a person. Sent again with the same `callId`, tool
   * and arguments, it returns the same entry and runs nothing.
   */
  call(tool: string, args?: object | string, options?: Sending & Traced): Promise<CallReply>;
  /** What the call would need. It changes nothing, and leaves no step. */
  check(tool: string, args?: object | string): Promise<CheckReply>;
  /** Begins a turn. Later calls belong to it, until the next. Sent again with the same `callId`, it begins no other. */
  turn(title?: string, options?: Pick<Sending, 'callId'>): Promise<Turn>;
  /**
   * Runs a plan as one entry of this saga, and resolves to the plan's own ledger once it has ended or waits for a person.
   * The same plan with the same `callId`, or the same `id` in it, runs once.
   */
  plan(plan: Plan | string | Uint8Array | object, options?: Sending & Traced): Promise<Ledger>;
  /**
   * Opens a saga for a sub-agent as one entry of this one, or attaches to the one that has this name and agent. It has
   * this saga's user, never more rights than its agent, and sees nothing outside itself.
   */
  child(name: string, options?: Omit<Identity, 'user'>): Promise<LiveSaga>;
  /** With no selector, undoes the latest effect: a call, or the whole of a plan or a child. Sent again with the same `callId`, it takes effect once. */
  undo(options?: UndoSelector & { dryRun?: boolean } & Sending): Promise<UndoReply>;
  /** Does again what the latest undo took back, as new steps, through the same guards and gates. */
  redo(options?: RedoSelector & Sending): Promise<RedoReply>;
  /** Gives up an undo that has met a conflict. The step stays as it is, and leaves the on-call list. */
  keep(step: string, options?: { by?: string; reason?: string }): Promise<CallReply>;
  /** What can be undone and until when, the latest first. A plan or a child is listed once, with its steps inside. */
  undoable(): Promise<Action[]>;
  /** A step's entry now. */
  step(id: string): Promise<CallReply>;
  /** A step's entry once it is past its gates: finished, or stuck. With `until: 'end'`, only once it has finished. */
  wait(step: string, options?: WaitOptions): Promise<CallReply>;
  /** The end user's answer to a `confirm` gate. It resolves as `call` does. Never give these to a model. */
  confirm(code: string, options?: { by?: string }): Promise<CallReply>;
  decline(code: string, options?: { by?: string; reason?: string }): Promise<CallReply>;
  /** Takes no more calls, and drops those that still wait. What was done stays. A child closes only itself. */
  close(): Promise<Ledger>;
}
