// What a front end is told as a saga moves. No event has a field for a gate's code, a key, a value or anyone's reason.
import type { Status } from './ledger.js';
import type { RedoReply } from './live.js';
import type { Gate, Time } from './step.js';
import type { Branch } from './tree.js';

export const STEP_STATUSES = [
  'waiting',
  'awaiting-approval',
  'awaiting-confirmation',
  'running',
  'deferred',
  'unknown',
  'done',
  'accepted',
  'broken',
  'failed',
  'rejected',
  'skipped',
  'undoing',
  'undo-awaiting-approval',
  'undo-deferred',
  'undo-blocked',
  'undo-stuck',
  'undone',
  'partly-undone',
  'kept',
] as const;
export type StepStatus = (typeof STEP_STATUSES)[number];

interface Placed {
  /** The innermost branch that it is in. Absent if that is the root. */
  branch?: string;
}

/** The saga has begun, or has a new status. */
interface StatusEvent {
  type: 'saga';
  status: Status;
}

interface TurnEvent extends Placed {
  type: 'turn';
  turn: string;
  title?: string;
}

/** A plan, a child or a nested saga has begun, or has a new status. */
interface BranchEvent extends Pick<Branch, 'kind' | 'title' | 'parent'> {
  type: 'branch';
  branch: string;
  agent?: string;
  status: Status;
}

/** A call is new, or has changed. It replaces the earlier events of its step. */
export interface StepEvent extends Placed {
  type: 'step';
  step: string;
  tool: string;
  status: StepStatus;
  /** With `deferred` and `undo-deferred`: the provider's answer is due by this time. */
  waitsUntil?: Time;
  /** The tool's `describe`. Absent while the call waits to be prepared. If it ended before that, as when a guard refused it, the tool's name. */
  summary?: string;
  turn?: string;
  /** Its effect stands, and its tool has an undo. `undoable()` says what an undo would take back now. */
  undoable?: true;
  /** The step that this one does again. */
  redoes?: string;
  /** Set when an operator changed its arguments. */
  edited?: true;
}

export interface GateEvent extends Placed, Pick<Gate, 'step' | 'kind' | 'needs' | 'deadline'> {
  type: 'gate';
  /** `closed`: with no answer that counts, because the call was dropped or changed. */
  status: 'open' | 'approved' | 'rejected' | 'expired' | 'closed';
  /** While it is open: how many have approved so far. */
  approvals?: number;
}

/** A request to undo has finished. Its steps' events come before it. */
export interface UndoEvent extends Placed {
  type: 'undo';
  status: 'undone' | 'partly-undone' | 'not-undone';
  /** How many steps it undid, and how many waiting calls it dropped. */
  undone: number;
  dropped: number;
}

/** A request to redo has finished, or waits for a person or a provider. */
interface RedoEvent extends Placed {
  type: 'redo';
  status: RedoReply['status'];
}

/** Events before this one may be missing, because the namespace's retention has deleted their history. */
interface GapEvent {
  type: 'gap';
}

export type EventBody =
  StatusEvent | TurnEvent | BranchEvent | StepEvent | GateEvent | UndoEvent | RedoEvent | GapEvent;

export type SagaEvent = EventBody & {
  /** The same for every reader. Pass it as `after` to go on from here. */
  id: string;
};
