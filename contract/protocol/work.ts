// The input of the five activities that work on a step. History stores it.
import type { BlobRef } from '../blobs.js';
import type { Json } from '../common/json.js';
import type { Approval, Deferral, Identity, Time, ToolSettings } from '../ledger/ledger.js';
import type { OneOf } from '../common/one-of.js';
import type { Earlier } from '../ledger/earlier.js';

export type Work = OneOf<PrepareWork | RunWork | LookupWork | UndoWork | VerifyWork>;
export type WorkKind = Work['kind'];
export type WorkOf<Kind extends WorkKind> = Extract<Work, { kind: Kind }>;

export interface CommonWork extends Identity {
  /** The run that scheduled it. A reset copies scheduled activities into another run, where they must not act. */
  runId?: string;
  agentFromPlan?: true;
  /** The agents above a sub-agent. Their scopes and kill switches apply too. `null` is a root with no agent. */
  parentAgents?: (string | null)[];
  saga: string;
  step: string;
  tool: string;
  /** Only a worker that has the tool, with this target, may do it. With '', any target will do. */
  target?: string;
  args: Json;
  key: string;
  /** When the first attempt under `key` began. */
  startedAt: Time;
  scheduledAt: Time;
  /** How long it may wait for a worker and for its locks, in milliseconds. */
  patience: number;
  /** It sends nothing after this. */
  notAfter: Time;
  /** Secret values from elsewhere in the saga, which its messages and logs must not show. */
  secrets?: string[];
  /** For a tool that works these out for each call: the values that the ledger has fixed for this one. */
  fixedTerms?: Pick<ToolSettings, 'idempotency' | 'settleWithin'>;
}

/** Set on a redo. It is refused if it has the same resources as its first call, and finds neither of these states. */
export interface RedoFields {
  firstResources?: string[];
  /** What the undo has restored. */
  firstBefore?: Json;
  /** What an earlier redo has left on those resources since. */
  lastAfter?: Json;
}

/** Resolves the arguments, runs the guards and takes the snapshot. It writes nothing. */
interface PrepareWork extends CommonWork, RedoFields {
  kind: 'prepare';
  /** The results that `args` refers to. Present until its references have been resolved. */
  results?: [step: string, result: Json][];
  /**
   * Set while a live call's arguments are as the model sent them. `scope` asks only for the tool's settings and the
   * call's resources; `all` also prepares the call, if that is quick and this worker can; `rest` follows a `scope`.
   */
  first?: 'scope' | 'all' | 'rest';
  /** With `first`: the arguments are not a client's. A checked `plan` has them, or the `ledger` from an earlier call. */
  argsFrom?: 'plan' | 'ledger';
  /** The step is prepared before its turn. */
  ahead?: true;
  /** For the tool's `approval` rule. Absent if the earlier calls are not all known, or too large to send. */
  earlier?: Earlier;
  /** An operator's arguments, to be prepared in place of `args`, and `args` as that person saw them. */
  edit?: { args: Json; shownArgs: Json };
}

/** Set once the call, or the undo, has stopped halfway. */
export interface PartFields {
  /** What it has done so far. */
  done?: Json;
  /** The state that this part left, if that is known. */
  doneState?: Json;
  restKey?: string;
}

interface Prepared extends CommonWork, PartFields {
  before?: Json;
  /** `over` are the step's earlier attempts that may still hold the lock, though their requests can no longer land. */
  lock?: { resources: string[]; until: Time; over?: { key: string; startedAt: Time }[] };
}

interface Writes {
  /** The signed approvals, which the worker authorises again before it sends anything. */
  approval?: Pick<Approval, 'gate' | 'proofs'>;
  /** An earlier attempt may have taken effect. */
  again?: true;
}

interface Reads {
  /** When each unanswered attempt began. A worker may hold its late answer. */
  unanswered?: Time[];
  /** The attempt that waits for its answer. It is not in `unanswered`. */
  deferred?: Deferral & { startedAt: Time };
  /** A completion is said to be in the blob store. */
  completed?: true;
  /** More than one request under this key may have reached the provider. */
  several?: true;
  /** With `several`: reads have ruled out all but one of them. */
  othersRuledOut?: true;
}

/** Sends the call. This input also registers the undo: it holds the snapshot and both keys. */
interface RunWork extends Prepared, Writes {
  kind: 'run';
  /** The key that the undo will use. */
  otherKey: string;
  /** What its gate showed. */
  fingerprint?: string;
  /** The earlier calls that the tool's `approval` rule read when the call was prepared. */
  earlierSeen?: BlobRef;
  /** The call changes nothing. */
  reads?: true;
}

/** Reads the world to learn whether the call happened. */
interface LookupWork extends Prepared, Reads {
  kind: 'lookup';
  /** The provider only accepted the call. `result` is then its answer, and `after` the state to wait for. */
  accepted?: true;
  result?: Json;
  after?: Json;
}

export interface UndoFields {
  /** The key of the call. */
  otherKey: string;
  result?: Json;
  after?: Json;
  /** A person gave the result, so it may be missing or mistyped. */
  resultByHand?: true;
  /** The provider confirmed the call without a result. An undo that reads it must stop. */
  noResult?: true;
  /** The call may never have happened. */
  inDoubt?: true;
  force?: true;
  /** With `force`, the one conflicting state that may be overwritten. */
  forcedOver?: BlobRef;
  /** An earlier attempt to undo got no answer, and may have done a part of the work. */
  interrupted?: true;
}

/** Sends the undo. */
interface UndoWork extends Prepared, UndoFields, Writes {
  kind: 'undo';
  /**
   * On a new undo of a step that someone else had taken back: the state that the saga has restored since then, by
   * undoing an earlier step on the same resources.
   */
  restoredSince?: Json;
  /** A person has forced it past the tool's `undoGuards`. */
  skipsGuards?: true;
}

/** Reads the world to learn whether the undo worked. */
interface VerifyWork extends Prepared, UndoFields, Reads {
  kind: 'verify';
}
