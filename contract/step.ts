// One step of a ledger: what was sent and read for it, and what can hold it up.
import type { BlobRef } from './blobs.js';
import type { Caller } from './caller.js';
import type { Json } from './json.js';

export const TIERS = { read: 0, staged: 0, compensable: 1, irreversible: 2, catastrophic: 3 } as const;
export type Reversibility = keyof typeof TIERS;
export type Tier = (typeof TIERS)[Reversibility];

/** ISO 8601, in UTC. */
export type Time = string;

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

/** Everything that was sent and read for one direction of a step: its call, or its undo. */
export interface Track {
  key: string;
  attempts: Attempt[];
  /** Reads made to learn whether an attempt took effect. */
  checks: Check[];
  /** @internal Where the retry budget starts, after a person has granted a new one. */
  round?: { attempts: number; checks: number };
  /** @internal Where the attempts and checks of the present undo start, once a step is being undone again. */
  again?: { attempts: number; checks: number };
  /** The gate that let it through, and what that gate showed. */
  approval?: Approval;
}

export interface Approval {
  gate: string;
  by: string[];
  fingerprint: string;
  proofs?: Proof[];
}

export interface Signature {
  at: Time;
  /** Ed25519, in base64url. */
  value: string;
}

/** One signed approval. It fits its own gate, call and workflow, and nothing else. */
export interface Proof {
  by: string;
  reason?: string;
  signature: Signature;
}

export interface Step extends Track {
  id: string;
  tool: string;
  /** As planned; once the step has `call`, with references resolved and defaults filled in. */
  args: Json;
  /** The same number on each step of one `parallel` group. */
  group?: number;
  state: StepState;
  /** Why it failed, was rejected, skipped or kept, or broke a postcondition. */
  reason?: string;
  /** @internal */
  terms: Terms;
  /** What preparing found out. Absent until the step has been prepared. */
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
  /** Set when a postcondition objected to the result. */
  broken?: true;
  /** Set on a broken step that a live saga does not undo by itself, because its tool has `onBroken: 'keep'`. */
  stays?: true;
  /** Set when the tool saw that the call changed nothing, so there is nothing to undo. */
  unchanged?: true;
  /** Set when the provider only accepted the call (HTTP 202), and the tool has no way to see whether it was carried out. */
  accepted?: true;
  /** Set when the saga moved on without learning whether the call happened. */
  inDoubt?: true;
  /** Set when a person chose to carry on past it, although it broke a postcondition. */
  passedOver?: true;
  /** Set on a kept step that a later `undo` leaves alone unless it is forced. */
  keptOnPurpose?: true;
  /** The end user's yes, and what it was given to. */
  confirmation?: Approval;
  undoableUntil?: Time;
  /** Set when a live saga's limits have ended its undo, and dropped its checkpoint. */
  expired?: true;
  live?: LiveStep;
  undo?: Undo;
  /** @internal The engine's own notes on work under way. */
  engine: {
    busy?: 'prepare' | 'run' | 'lookup' | 'undo' | 'verify';
    /** Prepared just now, with nothing sent or waited for since. */
    fresh?: true;
    gatesOpened?: number;
    /** A worker has said that it holds a late answer for this step. */
    lateAnswer?: true;
    /** The size of the values that the step holds. */
    bytes?: number;
  };
}

/** What a live saga notes of a call. */
export interface LiveStep {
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
  /** The earlier step with the same tool and arguments, whose effect still stood when this one came. */
  repeats?: string;
  /** The identical step at whose gate it was, and which answers for it. */
  joined?: string;
  /** The step on the same resources, waiting for a person, that holds this one up. */
  heldBy?: string;
  /** Set once the call itself needs nothing more. */
  settledAt?: Time;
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
export interface Terms {
  idempotency: 'key' | 'natural' | 'none';
  keyLifetime?: number;
  settleWithin?: number;
  timeout: number;
  retry: { attempts: number; initial: number; max: number };
  onUnknown: 'ask' | 'undo';
  /** Which of the optional hooks the tool has. */
  hooks: ('lookup' | 'snapshot' | 'verifyUndo')[];
  /** Nothing in preparing its calls waits on the world, so a plan can prepare several at a time. */
  plain?: true;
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
  /** The standing rule that waived the gate. */
  waivedBy?: string;
  preview?: Json;
  /** What a gate shows in place of large arguments that hold a secret. */
  shownArgs?: Json;
  /** Stands for all that an approver sees: an approval holds only while this is unchanged. A call prepared ahead has one too. */
  fingerprint?: string;
  /** One plain sentence about the undo. */
  undoSummary?: string;
}

/**
 * - `ok`: the provider acknowledged it.
 * - `refused`, `unavailable`, `conflict`: the provider answered that it did nothing.
 * - `not-sent`: the tool was never called; `cause` says why.
 * - `unknown`: it may have happened, and may still.
 */
export type AttemptOutcome = 'in-flight' | 'ok' | 'refused' | 'unavailable' | 'conflict' | 'not-sent' | 'unknown';

/**
 * - `no-worker`, `locked`: no worker took it in time, or another call held the resource.
 * - `changed`: the state was not what the attempt expected.
 * - `unreadable`: the state could not be read first.
 * - `needless`: the call changed nothing, or an earlier attempt has already restored the state.
 * - `already-back`: someone else has restored the state.
 * - `no-result`: an undo needs the result, and the one that a person gave is missing or does not fit.
 * - `barred`: its tool or agent is disabled, or it is outside the agent's scope.
 * - `unapproved`: it lacks a signed approval that still counts.
 * - `unfit`: the worker's tool cannot take this call as recorded.
 */
export type NotSentCause =
  | 'no-worker'
  | 'locked'
  | 'changed'
  | 'unreadable'
  | 'needless'
  | 'already-back'
  | 'unfit'
  | 'no-result'
  | 'barred'
  | 'unapproved';

export interface Attempt {
  key: string;
  startedAt: Time;
  /** The attempt sends nothing after this. */
  notAfter: Time;
  endedAt?: Time;
  outcome: AttemptOutcome;
  cause?: NotSentCause;
  message?: string;
  /** From the tool's `record()`. */
  requestId?: string;
  status?: number | string;
  retryAfter?: number;
  /** The state that the attempt found instead of the one it expected. */
  found?: Json;
  /** @internal All of that state, for a forced undo to compare with. */
  foundWhole?: BlobRef;
  /** The provider answered 202: it will do this later. The outcome of such a call is `unknown` until a check sees it. */
  accepted?: true;
  /** The answer came after the saga had stopped waiting for it. */
  late?: true;
  /** @internal The worker of this undo was lost before it marked the request as about to be sent. */
  unsent?: true;
  /** Set when it was later shown, by a check or a person, that the attempt did nothing. */
  ruledOut?: 'check' | 'person';
}

/**
 * - `found`: the call, or the undo, has taken effect. `absent`: it has not, so far.
 * - `changed`: the state is neither the old one nor the expected one.
 * - `pending`, `error`: no answer yet. `blind`: the tool has no way to tell.
 */
export type CheckAnswer = 'found' | 'absent' | 'changed' | 'pending' | 'error' | 'blind';

export interface Check {
  startedAt: Time;
  endedAt?: Time;
  /** How many attempts had been made before it. */
  afterAttempts: number;
  answer?: CheckAnswer;
  message?: string;
  retryAfter?: number;
  found?: Json;
  /** @internal */
  foundWhole?: BlobRef;
}

/** A tool that may take over a minute is prepared in a regular activity, where it holds up nothing else. */
export function preparesLocally({ queue, timeout }: Terms, taskQueue: string): boolean {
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

export interface Remaining {
  step: string;
  tool: string;
  /** False when the effect may or may not be there. */
  certain: boolean;
  reason: string;
  /** The tool that corrects an irreversible call. */
  correction?: string;
}

export type StuckCause =
  /** A call or an undo got no clear answer, and the tool cannot find out whether it happened. */
  | 'unknown-outcome'
  /** An undo was refused, used all its attempts, or could not be verified. */
  | 'undo-failed'
  /** Someone else changed the state after the call, so the undo would overwrite their change. */
  | 'conflict'
  /** The tool's `undoWindow` has passed, so no undo was sent. */
  | 'undo-expired'
  /** The saga had to stop after a call that cannot be undone. */
  | 'past-point-of-no-return'
  /** Someone reset the workflow in Temporal. */
  | 'reset';

export const RESOLUTIONS = ['happened', 'not-happened', 'undone', 'kept', 'skipped'] as const;
export type Resolution = (typeof RESOLUTIONS)[number];

/** One way out of a stuck saga. */
export interface Repair {
  action: 'retry' | 'resolve' | 'undo';
  as?: Resolution;
  force?: true;
  /** Whether `--result` belongs with it. */
  takesResult?: true;
  /** When to choose it, and what follows. */
  meaning: string;
}

export interface Stuck {
  cause: StuckCause;
  /** Absent only when no single step is at fault: after a reset, or a cancel with no step left. */
  step?: string;
  tool?: string;
  /** Whether the step's call or its undo is in question. */
  on?: 'call' | 'undo';
  /** Exactly what is not known, or not as it should be. */
  discrepancy: string;
  expected?: Json;
  found?: Json;
  /** What the tool could declare so that no person is needed next time. */
  advice?: string;
  owner?: string;
  /** Whoever repairs it needs one of these. */
  roles?: string[];
  since: Time;
  /** The other steps whose undo waits behind this one, in the order that they would be undone. */
  owed: string[];
  repairs: Repair[];
}
