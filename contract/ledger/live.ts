// What a live saga is asked, and what it answers.
import type { Archive, RetiredCause } from './archive.js';
import type { Caller } from '../protocol/caller.js';
import type { Duration } from '../common/duration.js';
import type { Json, JsonObject } from '../common/json.js';
import type { Branch, Turn } from './tree.js';
import type { Gate, Remaining, Reversibility, Step, Tier, Time } from './step.js';
import type { PastCalls } from './earlier.js';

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
  /** What the key is. `plan`: a plan that is a saga of its own. `question`: a call that a user was asked about. `turn`: a user's message. */
  kind: 'plan' | 'question' | 'turn';
  key: string;
  /** A plan's `sender`, a hash of what the user was shown, or a turn's id. */
  value: string;
  /** Of the request that added it. */
  digest: string;
  branch?: string;
}

export interface Live extends UndoLimits {
  /** How many calls it has ever taken. */
  calls: number;
  lastActiveAt: Time;
  /** @internal */
  undos: UndoRequest[];
  /** @internal The latest of each kind, the oldest first. */
  notes?: Note[];
  /** Its plans, children and nested sagas, at every depth, the oldest first. */
  branches?: Branch[];
  /** The oldest first. A step names its turn in `live.turn`. */
  turns?: Turn[];
  /** @internal The agents of its latest children, also of those whose records have left the ledger. Lists go by it. */
  agents?: string[];
  /** @internal How many turns it has ever had. */
  turnCount?: number;
  /** @internal */
  redos?: RedoRequest[];
  /** Set on the ledger of a branch. That ledger holds only the branch's own part of the tree. */
  branch?: Branch;
  /** An idle saga closes by itself, and its next call opens it again. */
  closing?: 'asked' | 'idle';
  /** Set when older steps with effects are in the blob store, and not in `steps`. */
  archive?: Archive;
  /** @internal */
  past?: PastCalls;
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

/** `Fields`, with at most one of `Names` set. */
type AtMostOne<Fields, Names extends keyof Fields> = {
  [Name in Names]-?: Omit<Fields, Exclude<Names, Name>> & {
    [Other in Exclude<Names, Name>]?: Other extends 'all' ? false : undefined;
  };
}[Names];

/** At most one of `step`, `turn`, `matching`, `to` and `all`. With none of these, the latest effect. */
export type UndoSelector = AtMostOne<UndoFields, 'step' | 'turn' | 'matching' | 'to' | 'all'>;
/** At most one of `step` and `turn`. With neither, the latest undo. */
export type RedoSelector = AtMostOne<RedoFields, 'step' | 'turn'>;

export interface UndoFields {
  /** A step's id, or a branch's for the whole of that plan or child. */
  step?: string;
  /** A turn's id, or `true` for the latest turn that has effects. */
  turn?: string | true;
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
  /** It concerns only the steps of this branch. */
  branch?: string;
  /** It concerns only the steps of this agent, and of the agents below it. */
  agent?: string;
  /**
   * A `user`'s undo ends at a conflict, and can be redone. An `operator`'s may pass a plan's point of no return. An
   * `unwind` is a stopped branch's own. Older histories lack this.
   */
  asker?: 'user' | 'operator' | 'unwind';
  /** How many turns had begun before it. */
  afterTurns?: number;
  /** It concerns only the calls that came before it. */
  afterCalls: number;
  /** Fixed once those calls have finished, or wait for a person. */
  choice?: UndoChoice;
  /** @internal Steps that were corrected since the choice. It waits until it can be checked against the archived steps. */
  corrected?: string[];
  /** Present once it has finished, or while it waits for a person or a provider. */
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
  /** @internal The steps that nobody named: they go because their unfinished plan is undone whole. Force does not cover them. */
  unnamed?: string[];
  /** The step at whose conflict the undo ended. */
  endedAt?: string;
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
  /** A step's id, or a branch's. */
  step: string;
  /** For a branch, its kind. */
  tool: string;
  summary: string;
  /** What a branch holds, the latest first. */
  steps?: Action[];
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
  /** Set while it waits for a provider's answer, which is due by this time. The undo then goes on by itself. */
  waitsUntil?: Time;
  /** One plain sentence, fit to be spoken. */
  message: string;
  /** @internal Of the first request with this digest. */
  sender?: string;
}

/** With neither of these, what the latest undo took back. */
interface RedoFields {
  /** An undone step's id, or a branch's. */
  step?: string;
  turn?: string;
  /** Goes ahead although the state has changed since the undo. */
  overwrite?: boolean;
  /** @internal Only an undo whose `sender` is of this session counts as the latest. */
  session?: string;
}

export interface RedoRequest {
  digest: string;
  sender?: string;
  branch?: string;
  /** The new steps. */
  steps: string[];
  /** The plan that holds them, if there are several. */
  plan?: string;
  /** Why nothing is redone, if so. */
  refusal?: string;
}

export interface RedoReply {
  /** `waiting`: for a person or a provider's answer, and it goes on afterwards. `partly-redone`: it failed, and not all of it could be undone again. */
  status: 'redone' | 'waiting' | 'not-redone' | 'partly-redone';
  /** The new steps, in their order. Each names the step that it does again in `live.redoes`. */
  steps: CallReply[];
  /** Several steps are redone as one plan, which unwinds if one of them fails. This is its id. */
  plan?: string;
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
  /** Set while it waits for a provider's answer, which is due by this time: to the call, to its undo, or to a step in its way. */
  waitsUntil?: Time;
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

export interface LivePlan {
  /** The last part of its branch's id. */
  name: string;
  plan: Json;
  traceparent?: string;
  caller?: Caller;
  sender?: string;
}

/** Opens a branch, or attaches to the one that has this name. */
export interface OpenBranch {
  kind: 'child' | 'saga';
  /** The last part of its id. It may not contain `~`. */
  name: string;
  /** Its own. Without these, it acts as its parent does. */
  as?: { agent?: string; context?: JsonObject; queue?: string };
}

interface Asking {
  /** A hash of the whole request, by which a repeat is recognised. It must be unique in the whole tree. */
  digest: string;
  /** The root's, also for a request in a branch. */
  agent?: string;
  user?: string;
  /** The id of the branch that it is made in. Absent for the root. */
  branch?: string;
  /** In a signal of a nested saga: the id of the workflow that gets the answer. */
  replyTo?: string;
}

export type LiveRequest = Asking &
  (
    | ({ ask: 'call' | 'check' } & LiveCall)
    | { ask: 'undo'; select: UndoSelector; sender?: string; asker?: 'user' }
    | { ask: 'redo'; select: RedoSelector; sender?: string }
    | { ask: 'keep'; step: string; by?: string; reason?: string }
    | { ask: 'turn'; title?: string }
    | ({ ask: 'plan' } & LivePlan)
    | ({ ask: 'branch' } & OpenBranch)
    /** Ends the nested saga `branch`. Its digest is `endDigest(branch)`, and it is answered once that saga has ended. */
    | { ask: 'end'; as: 'complete' | 'unwind'; reason?: string }
    | ({ ask: 'note' } & Note)
  );

export const endDigest = (branch: string): string => `end ${branch}`;

/**
 * What a user's workflow sends to the saga that it runs as a child, in the signal `PARENT_SIGNALS.ask`.
 *
 * A nested `saga()` sends to the same root, with `replyTo`: first `branch`, then a `call` for each step, then `end`. Each
 * answer comes in the signal `${PARENT_SIGNALS.answer} ${id}`, with the id of the nested saga's branch.
 */
export type ParentRequest = LiveRequest | WorkflowGone | 'close' | 'ping';

/** A workflow has failed, or begun another run. Its unfinished sagas get no more steps, so they unwind. */
export interface WorkflowGone {
  gone: string;
  /** The run that goes on. It ends the digest of each branch that it opens. */
  but?: string;
}

export interface ParentAnswer {
  /** The saga that it is for. A signal's name is not encrypted, so a copy could be sent under another's. Format 1 had none. */
  saga?: string;
  digest: string;
  /** For an `end`: whether the nested saga completed. */
  ok: boolean;
  result?: Json;
  message: string;
  /** In the answer to a `branch`: it was not opened, because the saga around it has completed. */
  outerCompleted?: true;
  /** Set when the nested saga has ended: in the answer to its `end`, or to a call that its stop cut off. */
  status?: 'completed' | 'undone' | 'partly-undone' | 'abandoned';
}
