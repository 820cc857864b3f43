// What was sent and read for a step's call, or for its undo.
import type { BlobRef } from '../blobs.js';
import type { Json } from '../common/json.js';

/** ISO 8601, in UTC. */
export type Time = string;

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
  /** What was done before it stopped halfway. A call loses this once it is whole. */
  part?: Part;
}

export interface Part {
  /** All that is done so far, in the shape of the call's result. */
  result: Json;
  /** The state that it left. */
  after?: Json;
  /** The `restKey` of the attempts that send the rest. */
  key: string;
  /** A person said so. */
  byHand?: true;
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
  /** @internal Set if it came with new arguments: those, as they were signed, and the gate that they were given at. */
  edit?: { gate: string; args: Json; replaced: { args: Json; shownArgs: Json; fingerprint?: string } };
}

/**
 * - `ok`: the provider acknowledged it.
 * - `refused`, `unavailable`, `conflict`: the provider answered that it did nothing.
 * - `not-sent`: the tool was never called; `cause` says why.
 * - `unknown`: it may have happened, and may still.
 * - `partly`: a check or a person found that it stopped halfway.
 */
export type AttemptOutcome =
  'in-flight' | 'ok' | 'refused' | 'unavailable' | 'conflict' | 'not-sent' | 'unknown' | 'partly';

/**
 * - `no-worker`, `locked`: no worker took it in time, or another call held the resource.
 * - `changed`: the state was not what the attempt expected.
 * - `unreadable`: the state could not be read first.
 * - `needless`: the call changed nothing, or an earlier attempt has already restored the state.
 * - `already-back`: someone else has restored the state.
 * - `not-shown`: reads still show the state before the call, and may be behind.
 * - `no-result`: an undo needs the result, and the one that a person gave is missing or does not fit.
 * - `barred`: its tool or agent is disabled, or it is outside the agent's scope.
 * - `unapproved`: it lacks a signed approval that still counts.
 * - `objected`: one of the tool's `undoGuards` gave a reason not to undo.
 * - `unfit`: the worker's tool cannot take this call as recorded.
 */
export type NotSentCause =
  | 'no-worker'
  | 'locked'
  | 'changed'
  | 'unreadable'
  | 'needless'
  | 'already-back'
  | 'not-shown'
  | 'objected'
  | 'unfit'
  | 'no-result'
  | 'barred'
  | 'unapproved';

/** The tool returned `deferred`: its provider answers later. */
export interface Deferral {
  /** With no answer by then, the outcome is unknown. */
  until: Time;
  /** The provider's name for the job. */
  handle?: Json;
  /** The provider says that the job has failed. It does no more, but may have done something. */
  failed?: true;
}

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
  /** Set with `accepted` if the tool returned `deferred`. It stays after the answer has come. */
  deferred?: Deferral;
  /** The answer came after the saga had stopped waiting for it. */
  late?: true;
  /** @internal It found its work already done. This is whose work that is taken to be: another attempt's, or someone else's. */
  doneBy?: 'attempt' | 'others';
  /** @internal It was deferred, and its job has since ended with an unknown outcome. It no longer has `deferred`. */
  jobEnded?: true;
  /** @internal The worker of this undo was lost before it marked the request as about to be sent. */
  unsent?: true;
  /** Set when it was later shown, by a check or a person, that the attempt did nothing. */
  ruledOut?: 'check' | 'person';
}

/**
 * - `found`: the call, or the undo, has taken effect. `absent`: it has not, so far.
 * - `partly`: a part of it has, so far. `found` shows that part.
 * - `changed`: the state is neither the old one nor the expected one.
 * - `pending`, `error`: no answer yet. `blind`: the tool has no way to tell.
 */
export type CheckAnswer = 'found' | 'partly' | 'absent' | 'changed' | 'pending' | 'error' | 'blind';

export interface Check {
  startedAt: Time;
  endedAt?: Time;
  /** How many attempts had been made before it. */
  afterAttempts: number;
  answer?: CheckAnswer;
  /** It read a completion: the provider's own answer to a deferred request. */
  completed?: true;
  message?: string;
  retryAfter?: number;
  found?: Json;
  /** @internal */
  foundWhole?: BlobRef;
}
