// What a live saga is asked, and what it answers.
import type { Archive, RetiredCause } from './archive.js';
import type { Caller } from '../protocol/caller.js';
import type { Duration } from '../common/duration.js';
import type { Json } from '../common/json.js';
import type { Gate, Remaining, Reversibility, Step, Tier, Time } from './step.js';

export interface LiveLimits {
  /** How long a live saga's step stays undoable. The default is 24 hours. */
  keepUndoFor?: Duration;
  /** How many of its steps stay undoable, at most 1,000. By default there is no limit. */
  undoDepth?: number;
}

/** How long, and how deep, a live saga's steps stay undoable. */
export interface UndoLimits {
  /** In milliseconds. */
  keepUndoFor: number;
  undoDepth?: number;
  /** @internal Every plan that its model starts is in `notes`. A saga from before there were notes lacks this. */
  notesPlans?: true;
}

/** A fact that an agent's session keeps in its saga, so that other processes find it with no visibility call. */
export interface Note {
  /** `plan`: the key is a plan that the model started. `question`: the key is a call that a user was asked about. */
  kind: 'plan' | 'question';
  key: string;
  /** A plan's `sender`, or a hash of what the user was shown. */
  value: string;
  /** Of the request that added it. */
  digest: string;
}

export interface Live extends UndoLimits {
  /** How many calls it has ever taken. */
  calls: number;
  lastActiveAt: Time;
  /** @internal */
  undos: UndoRequest[];
  /** @internal The latest of each kind, the oldest first. */
  notes?: Note[];
  /** An idle saga closes by itself, and its next call opens it again. */
  closing?: 'asked' | 'idle';
  /** Set when older steps with effects are in the blob store, and not in `steps`. */
  archive?: Archive;
  /** What is left of the steps and undos that a long saga's ledger has dropped. Earlier runs' histories have the rest. */
  retired?: {
    /** How many of those steps left an effect, or may have. */
    effects: number;
    /** @internal How many of the effects stay for each cause. Older ledgers lack it. */
    causes?: Partial<Record<RetiredCause, number>>;
    /** @internal The highest number among the steps with those effects. */
    lastStep?: number;
    /** @internal So that a call or an undo that is sent again still takes effect once. */
    digests: [digest: string, step?: string, state?: Step['state']][];
  };
}

/** With none of these, the latest effect. */
export interface UndoSelector {
  step?: string;
  /** Words from the action's description. */
  matching?: string;
  /** Everything back to this step, and including it. */
  to?: string;
  all?: boolean;
  /** @internal `matching` also compares order, roles, negation and signs. Requests in older histories lack it. */
  strict?: true;
  /** @internal The latest effect is undone only if its `sender` is of this session. */
  session?: string;
}

export interface UndoRequest {
  digest: string;
  select: UndoSelector;
  sender?: string;
  force?: true;
  /** It concerns only the calls that came before it. */
  afterCalls: number;
  /** Fixed once those calls have finished, or wait for a person. */
  choice?: UndoChoice;
  /** Present once it has finished, or while it waits for a person. */
  reply?: UndoReply;
  done?: true;
}

export interface UndoChoice {
  /** In the order of their undos. */
  steps: string[];
  /** Calls that had not been made yet, and now never will be. */
  withdrawn: string[];
  kept: Remaining[];
  candidates: Action[];
  /** Why nothing is undone, if so. */
  refusal?: string;
  /** @internal Set once the undo is too long for the ledger. `steps` is then its present batch. */
  batches?: Batches;
}

/** A long undo has one batch of its steps in the ledger at a time. This is what it knows of the others. */
export interface Batches {
  /** The first steps that earlier batches have undone, and how many those undid in all. */
  undone: Action[];
  undoneCount: number;
  /** How many more steps stay than `kept` has room to list. */
  unlistedKept: number;
  /** How many steps wait for a later batch. */
  queued: number;
  /** Their resources. Absent if there are too many to list. */
  resources?: string[];
}

export interface Action {
  step: string;
  tool: string;
  summary: string;
  undoableUntil?: Time;
  /** On a candidate from another session: how long ago it was asked for, such as "3 hours". */
  age?: string;
}

export interface UndoReply {
  /** In a dry run, what would be. */
  undone: Action[];
  kept: Remaining[];
  /** When a description fits no single action, nothing is undone, and these are the ones to choose from. */
  candidates: Action[];
  /** How many more steps were undone than `undone` has room to list. */
  unlisted?: number;
  /** The ids of the waiting calls that it dropped, if any. They had not been made, and now never will be. */
  dropped?: string[];
  /** One plain sentence, fit to be spoken. */
  message: string;
  /** @internal Of the first request with this digest. */
  sender?: string;
}

/** A call's entry in the ledger. */
export type CallReply = Step & {
  /** One plain sentence, fit to be spoken. */
  message: string;
  /** The gate that it waits at. */
  gate?: Gate;
  /** Set on a `pending` call whose saga stopped first. It is never made. */
  cutOff?: true;
  /** On an undone call: what it has left behind, or may have. */
  remaining?: Remaining[];
};

/** What a call would need, if it were made now. */
export interface CheckReply {
  /** False when the call would be stopped; `message` says why. */
  allowed: boolean;
  reversibility?: Reversibility;
  tier?: Tier;
  /** How many operators would have to approve. */
  approvals: number;
  /** Whether the end user would have to say yes. */
  confirm: boolean;
  summary?: string;
  preview?: Json;
  alternative?: string;
  message: string;
}

export interface LiveCall {
  tool: string;
  args: Json;
  callId: string;
  /** Of the tool and the arguments. */
  likeness: string;
  traceparent?: string;
  caller?: Caller;
  /** See `LiveStep.sender`. */
  sender?: string;
}

/** `digest` is a hash of the whole request, by which a repeat is recognised. */
export type LiveRequest = { digest: string; agent?: string; user?: string } & (
  | ({ ask: 'call' | 'check' } & LiveCall)
  | { ask: 'undo'; select: UndoSelector; sender?: string }
  | ({ ask: 'note' } & Note)
);

/** What a user's workflow sends to the saga that it runs as a child. */
export type ParentRequest = LiveRequest | 'close';

export interface ParentAnswer {
  digest: string;
  ok: boolean;
  result?: Json;
  message: string;
}
