// One step of a ledger.
import type { BlobRef } from '../blobs.js';
import type { Caller } from '../protocol/caller.js';
import type { Json } from '../common/json.js';
import type { OneOf } from '../common/one-of.js';
import type { Stuck } from './stuck.js';
import type { InTree } from './tree.js';
import type { Approval, Proof, Time, Track } from './track.js';

export * from './stuck.js';
export * from './track.js';

export const TIERS = { read: 0, staged: 0, compensable: 1, irreversible: 2, catastrophic: 3 } as const;
export type Reversibility = keyof typeof TIERS;
export type Tier = (typeof TIERS)[Reversibility];

export type StepState =
  | 'pending'
  | 'awaiting-approval'
  | 'rejected'
  | 'skipped'
  | 'submitted'
  | 'confirmed'
  | 'failed'
  | 'undoing'
  | 'undone'
  | 'kept';

/** Any field can be read in any state. One that the state cannot have is `undefined`. */
export type Step = StepBase & OneOf<NotSent | Rejected | NoEffect | Submitted | Confirmed | Undoing | Kept>;

interface NotSent {
  state: 'pending' | 'awaiting-approval';
}

interface Rejected {
  state: 'rejected';
  reason: string;
}

interface NoEffect extends Pick<Happened, 'unchanged' | 'accepted' | 'passedOver' | 'undo'> {
  state: 'failed' | 'skipped';
  reason: string;
}

interface Submitted extends Pick<Happened, 'reason' | 'inDoubt' | 'passedOver' | 'undo'> {
  state: 'submitted';
}

interface Confirmed extends Happened {
  state: 'confirmed';
}

interface Undoing extends Happened {
  state: 'undoing' | 'undone';
  undo: Undo;
}

interface Kept extends Happened {
  state: 'kept';
  reason: string;
  /** Set when a later `undo` leaves it alone unless it is forced. */
  keptOnPurpose?: true;
  /** Set when a live saga's limits have ended its undo, and dropped its checkpoint. */
  expired?: true;
}

/** What is known of a call that happened, or may have. */
interface Happened {
  /** Why it broke a postcondition, or is in doubt. */
  reason?: string;
  /** Set when a postcondition objected to the result, or the call ended with only its `part` done. */
  broken?: true;
  /** Set on a broken step that a live saga does not undo by itself, because its tool has `onBroken: 'keep'`. */
  stays?: true;
  /** Set when the tool saw that the call changed nothing, so there is nothing to undo. */
  unchanged?: true;
  /** Set when the first read after the call still showed the old state. Reads can lag, so its undo waits for the change to show. */
  notShown?: true;
  /** @internal `after` came from `wrote()`, and nothing says that reads show it yet. */
  unread?: true;
  /** Set when the provider only accepted the call (HTTP 202), and the tool has no way to see whether it was carried out. */
  accepted?: true;
  /** Set when the saga moved on without learning whether the call happened. */
  inDoubt?: true;
  /** Set when a person chose to carry on past it, although it broke a postcondition. */
  passedOver?: true;
  undoableUntil?: Time;
  undo?: Undo;
}

interface StepBase extends Track {
  id: string;
  tool: string;
  /** As planned; once the step has `call`, with references resolved and defaults filled in. */
  args: Json;
  /** Each time that an operator changed the arguments at a gate, the oldest first. `args` has the latest version. */
  edits?: Edit[];
  /** The same number on each step of one `parallel` group, or of consecutive reads that run together. */
  group?: number;
  /** Set when its `group` is one of consecutive reads, and was not written in the plan. */
  readGroup?: true;
  /** @internal */
  terms: ToolSettings;
  /** The result of preparing. Absent until the step has been prepared. */
  call?: Call;
  before?: Json;
  after?: Json;
  result?: Json;
  /** The secret values that it holds, its own or passed on to it. `redactLedger` removes them, and this list. */
  secrets?: string[];
  /** Why there is no `result` although the call happened. */
  resultLost?: string;
  /** Set when a person said that the call happened. Its `result`, if any, is theirs. */
  resultByHand?: true;
  /** Set when a correction said that its effect is there, after a `resolve` had said otherwise or had kept it. */
  foundLater?: true;
  /** @internal A completion that said the opposite of the ledger, and so leaves an effect that may be there. */
  disputed?: { key: string; happened: boolean };
  /** The end user's confirmation, and what its gate showed. */
  confirmation?: Approval;
  live?: LiveStep;
  /** @internal The state of the work under way. */
  engine: {
    busy?: 'prepare' | 'run' | 'lookup' | 'undo' | 'verify';
    /** Prepared just now, with nothing sent or waited for since. */
    fresh?: true;
    gatesOpened?: number;
    /** The approval of whoever edited the call, until the gate opens that asks for the others. */
    editorApproval?: Approval;
    /** A worker has said that it holds a late answer for this step. */
    lateAnswer?: true;
    /** What a completion is said to hold, until the step is settled. */
    completion?: { key: string; happened: boolean };
    /** The size of the values that the step holds. */
    bytes?: number;
  };
}

/** An operator's change to a call's arguments. */
export interface Edit {
  at: Time;
  by?: string;
  reason?: string;
  /** The gate at which it was made. */
  gate: string;
  /** The call as it was before. */
  replaced: { args: Json; summary: string };
}

/** What a live saga stores about a call. */
export interface LiveStep extends InTree {
  callId: string;
  /** @internal */
  digest: string;
  /** @internal Equal for calls with the same tool and arguments. */
  likeness: string;
  askedAt: Time;
  /** @internal The agent session, and the send within it, that asked first. A later send of the same call has another. */
  sender?: string;
  /** The trace of this call and its undo, in place of the saga's. */
  traceparent?: string;
  /** @internal Who asked, if it had a worker of its own. */
  caller?: Caller;
  /** @internal Its resources, where those were needed before it could be prepared. */
  scope?: string[];
  /** The earlier step with the same tool and arguments, whose effect was still there when this one came. */
  repeats?: string;
  /** The identical step at whose gate it was, and which answers for it. */
  joined?: string;
  /** The step on the same resources, waiting for a person, that holds this one up. */
  heldBy?: string;
  /** Set once the call itself needs nothing more. */
  settledAt?: Time;
  /** @internal Which limit ended its undo. Absent in older ledgers. */
  expiredFor?: 'late' | 'too-deep';
  /** Several steps of a live saga can be stuck at once; the ledger's `stuck` is the first. */
  stuck?: Stuck;
}

export interface Undo extends Track {
  /** True when the state was read back and found restored; false when the provider or a person only said so. */
  verified?: boolean;
  /** A person said that it is undone. */
  byHand?: true;
  /** What the undo could not take back, such as a fee. */
  residue?: string;
  /** The files that the undo stored before it replaced or deleted them. `takeback restore` brings them back. */
  saved?: Saved;
  /** A person chose to write over a conflict, or to try past the undo window. */
  forced?: true;
  /** @internal The conflicting state that they were shown. Force writes over that state and no other. */
  forcedOver?: BlobRef;
  /**
   * What someone else had taken back before the undo came: the named parts, or `true` if they have no names. It
   * returns if they undo their own change, so the step is `kept`, and can be undone again.
   */
  alreadyBack?: string[] | true;
  /** Why the effect may still be there, although the undo was sent. */
  doubt?: string;
  endedAt?: Time;
}

export interface Saved {
  paths: string[];
  /** How many more there are. `takeback restore --dry-run` lists them all. */
  more?: number;
}

/** The part of a tool's contract that the engine decides by. Durations are in milliseconds. */
export interface ToolSettings {
  idempotency: 'key' | 'natural' | 'none';
  keyLifetime?: number;
  settleWithin?: number;
  /** The settings that the tool works out for each call. They are fixed once anything has been sent. */
  perCall?: ('idempotency' | 'settleWithin')[];
  timeout: number;
  retry: { attempts: number; initial: number; max: number };
  onUnknown: 'ask' | 'undo';
  resumable?: true;
  /** Which of the optional hooks the tool has. */
  hooks: ('lookup' | 'snapshot' | 'verifyUndo')[];
  /** Preparing its calls does no I/O, so a plan can prepare several at a time. */
  plain?: true;
  /** The tool has an `approval` rule, which may read its earlier calls. */
  approval?: true;
  undoWindow?: number;
  undoNeedsApproval?: boolean;
  queue?: string;
  /** The place that the tool works on. Only a worker with the same one may take the step. */
  target?: string;
  /** What the tool neither looks at nor restores. */
  unchecked?: string;
  owner?: string;
  /** The roles that may approve or repair its calls. */
  roles?: string[];
  alternative?: string;
  correction?: string;
  /** The names of the fields that are shown nowhere. */
  secrets?: string[];
}

export interface Call {
  reversibility: Reversibility;
  tier: Tier;
  /** One plain sentence. */
  summary: string;
  resources: string[];
  /** The guards that passed. */
  guards: string[];
  /** How many different people must approve, and why. */
  needs?: { approvals: number; why: string };
  /** The end user must say yes first. */
  confirm?: true;
  /** The rule in `waivers` that waived the gate, or "the tool's approval rule". */
  waivedBy?: string;
  /** @internal The earlier calls that the tool's `approval` rule read. */
  earlierSeen?: BlobRef;
  preview?: Json;
  /** What a gate shows in place of large arguments that hold a secret. */
  shownArgs?: Json;
  /** A hash of all that an approver sees: an approval holds only while this is unchanged. A call prepared ahead has one too. */
  fingerprint?: string;
  /** One plain sentence about the undo. */
  undoSummary?: string;
}

/** A tool that may take over a minute is prepared in a regular activity, where it holds up nothing else. */
export function preparesLocally({ queue, timeout }: ToolSettings, taskQueue: string): boolean {
  return (queue ?? taskQueue) === taskQueue && timeout <= 60_000;
}

export interface Gate {
  /** Random, and new at each opening. */
  code: string;
  step: string;
  tool: string;
  /** Operators answer for a step's `call` or its `undo`; a `confirm` gate is the end user's. */
  kind: 'call' | 'undo' | 'confirm';
  tier: Tier;
  summary: string;
  why: string;
  /** The call changed after it was approved or confirmed, so that answer no longer counts. */
  reopened?: true;
  args: Json;
  resources: string[];
  guards: string[];
  preview?: Json;
  /** The latest calls before this one in its conversation that still wait, or were rejected, failed or were undone. */
  earlier?: EarlierAtGate[];
  /** How many more such calls there are than `earlier` lists. */
  moreEarlier?: number;
  /** The steps that a rejection will undo, in that order. */
  rejectionUndoes: string[];
  /** What a rejection does, in a sentence. */
  onRejection: string;
  /** How many different people must approve, and who has. */
  needs: number;
  approvals: string[];
  /** The signed ones among the approvals. */
  proofs?: Proof[];
  /** An approver needs one of these. */
  roles?: string[];
  owner?: string;
  openedAt: Time;
  deadline: Time;
}

export interface EarlierAtGate {
  step: string;
  tool: string;
  /** As it is when the ledger is read. An undo that waits for a person is `undo-blocked` or `undo-stuck`, as in events. */
  state: StepState | 'undo-blocked' | 'undo-stuck';
  summary: string;
  branch?: string;
}

export interface Remaining {
  step: string;
  tool: string;
  /** False when the effect may or may not be there. */
  certain: boolean;
  reason: string;
  /** The tool that corrects an irreversible call. */
  correction?: string;
}
