import type { Caller } from '../protocol/caller.js';
import type { Fault } from '../errors.js';
import type { JsonObject } from '../common/json.js';
import type { Live } from './live.js';
import type { Gate, Remaining, Resolution, Step, Stuck, Time } from './step.js';

export * from './step.js';

/** The versions of the ledger and of the journal that stores it. A saga keeps the one that it began with. */
export const FORMATS = [1, 2] as const;
export const FORMAT = 2;

export const STATUSES = [
  'running',
  'unwinding',
  'awaiting-approval',
  'paused',
  'stuck',
  'completed',
  'invalid',
  'undone',
  'partly-undone',
  'abandoned',
] as const;
export type Status = (typeof STATUSES)[number];

export function isAtWork(status: Status): boolean {
  return status === 'running' || status === 'unwinding';
}

export function waitsForPerson(status: Status): boolean {
  return status === 'awaiting-approval' || status === 'paused' || status === 'stuck';
}

export function hasEnded(status: Status): boolean {
  return !isAtWork(status) && !waitsForPerson(status);
}

/** Who a saga acts for. The host application supplies these; the model cannot. */
export interface Identity {
  agent?: string;
  user?: string;
  context?: JsonObject;
}

/** The record of one saga. Given true tool contracts, nothing in it is untrue of the world. */
export interface Ledger extends Identity {
  format: (typeof FORMATS)[number];
  id: string;
  /** The host named no agent, so `agent` is only what the plan says. No scope applies to it. */
  agentFromPlan?: true;
  /** Rises with each change that is stored. */
  revision: number;
  status: Status;
  /** Why the saga stopped, waits or was refused. */
  reason?: string;
  goal?: string;
  startedAt: Time;
  endedAt?: Time;
  steps: Step[];
  /** The open gates. */
  gates: Gate[];
  stuck?: Stuck;
  /**
   * Once the saga has stopped or is stuck: each effect that stays, or may. At other times a live saga lists what was
   * not meant to stay: each call that was kept in doubt, and whatever an undo has left.
   */
  remaining: Remaining[];
  /** What made the plan `invalid`. */
  faults: Fault[];
  decisions: Decision[];
  /** The latest signals that were refused. */
  ignored: Ignored[];
  /** Set once the saga no longer moves forward. */
  stop?: Stop;
  /** Set from a `pause` until a `resume`. No call starts meanwhile; undos go on. */
  paused?: Pause;
  /** @internal How many signed decisions it has taken. */
  signedDecisions?: number;
  /** Set on a live saga, which takes its calls one at a time. */
  live?: Live;
  /** @internal Absent until the plan has been checked. */
  setup?: Setup;
}

/** What the worker fixed for the saga when it checked the plan. Durations are in milliseconds. */
export interface Setup {
  planHash: string;
  /** Derived from the workflow id and the first run id; every key starts with it. */
  keySeed: string;
  gateTimeout: number;
  queueTimeout: number;
  searchAttributes: boolean;
  /** How many events a run may add to its history before it continues as new. */
  historyEvents: number;
  /** The worker had approvers then. For display only: each decision is authorised with the worker's present config. */
  signed?: true;
  /** @internal Who started the plan, if it had a worker of its own. */
  caller?: Caller;
}

export interface Pause {
  by?: string;
  reason?: string;
  since: Time;
}

export interface Stop {
  cause: 'failed' | 'rejected' | 'expired' | 'cancelled' | 'undo' | 'terminated' | 'reset';
  reason: string;
  step?: string;
  /** What a person chose: to undo even past the point of no return, or to keep everything. */
  choice?: 'undo' | 'keep';
  /** The earliest step to undo. */
  to?: string;
  /** @internal In format 1: `to` goes by order of effect. Older histories went by step number. */
  byEffect?: true;
  force?: true;
  /** @internal Set after a terminate or a reset: no call is ever sent again. */
  recovering?: true;
}

export interface Decision {
  at: Time;
  action:
    | 'approve'
    | 'reject'
    | 'confirm'
    | 'decline'
    | 'open'
    | 'close'
    | 'expire'
    | 'withdraw'
    | 'cancel'
    | 'pause'
    | 'resume'
    | 'retry'
    | 'resolve'
    | 'undo';
  /** Self-declared, unless `signed`. Absent when the engine acted, or the sender gave no name. */
  by?: string;
  /** A worker has authorised it: the approver `by` signed it. */
  signed?: true;
  via: 'signal' | 'update' | 'engine';
  reason?: string;
  gate?: string;
  step?: string;
  /** Set when it was about one branch of a live saga. */
  branch?: string;
  /** Set on an undo of one turn. */
  turn?: string;
  as?: Resolution;
  /** Set on an approval that changed the call's arguments. The step's `edits` has the earlier ones. */
  edited?: true;
  /** Set on a `resolve` that corrects an earlier one: what that one said. */
  corrects?: Resolution;
  force?: true;
  /** With an undo of all that an agent did: its window. */
  since?: Time;
  until?: Time;
}

export interface Ignored {
  at: Time;
  signal: string;
  /** The start of what it held. */
  data: string;
  why: string;
}

/** What a list shows of a saga. Temporal's memo holds it, so a list needs no worker. */
export interface SagaSummary {
  id: string;
  status: Status;
  reason?: string;
  goal?: string;
  agent?: string;
  /** The agents of a conversation's children: the latest 100. */
  subAgents?: string[];
  startedAt: Time;
  endedAt?: Time;
  /** Of a live saga, as of its last change of status. */
  steps: number;
  live?: true;
  tools: string[];
  gates: (Pick<
    Gate,
    | 'code'
    | 'step'
    | 'tool'
    | 'kind'
    | 'tier'
    | 'summary'
    | 'needs'
    | 'approvals'
    | 'openedAt'
    | 'deadline'
    | 'roles'
    | 'owner'
  > &
    Origin & {
      /** How many earlier calls of its conversation are not done. The gate's `earlier` names them. */
      earlierNotDone?: number;
    })[];
  stuck?: StuckSummary;
  /** The other stuck steps of a live saga. */
  alsoStuck?: StuckSummary[];
  paused?: Pause;
  /** Of the `count` steps that wait for a provider's answer, the first one due. */
  deferred?: { step: string; tool: string; on: 'call' | 'undo'; until: Time; count: number };
  /** While the saga waits for a person: the first of its providers' undo windows to close. */
  undoWindow?: { step: string; tool: string; owner?: string; closesAt: Time };
}

export interface StuckSummary
  extends Origin, Pick<Stuck, 'cause' | 'step' | 'tool' | 'discrepancy' | 'owner' | 'roles' | 'since'> {
  /** A user's undo met this conflict, and wrote nothing. It holds up no call. */
  setAside?: true;
}

/** Where in a conversation a step comes from. A step of the root itself has none of these. */
export interface Origin {
  /** The id of the innermost branch that it is in. */
  branch?: string;
  /** The goal of the plan or the nested saga that it is in. */
  plan?: string;
  /** The sub-agent that made the call. */
  agent?: string;
  /** The agents above that one, the root's first. */
  parents?: string[];
}
