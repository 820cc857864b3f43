// What passes between a saga's workflow, its activities and the people who command it. History stores all of it.
import type { Caller } from './caller.js';
import type { Fault } from '../errors.js';
import type { Page } from './journal.js';
import type { Json } from '../common/json.js';
import type {
  Attempt,
  Call,
  Check,
  Identity,
  Resolution,
  Saved,
  Setup,
  Signature,
  ToolSettings,
  Time,
} from '../ledger/ledger.js';
import type { UndoLimits } from '../ledger/live.js';

export type { Work, WorkKind, WorkOf } from './work.js';

interface Sender {
  by?: string;
  reason?: string;
  signature?: Signature;
}

export type Command = Sender &
  /** With `args`, it approves the call with these arguments in place of those that the gate shows. */
  (
    | { action: 'approve'; gate: string; args?: Json }
    | { action: 'reject' | 'confirm' | 'decline'; gate: string }
    | { action: 'open' | 'pause' | 'resume' }
    /** With `branch`, it concerns only that branch of a live saga. So does an `undo`. */
    | { action: 'cancel' | 'close'; branch?: string }
    /** With `step`, the command counts only if the saga is stuck on that step. */
    | { action: 'retry'; step?: string }
    /** With `corrects`, it replaces the last `resolve` of `step`, and counts only if that one said this. */
    | { action: 'resolve'; as: Resolution; result?: Json; step?: string; corrects?: Resolution }
    /**
     * `seen` names the one state that `force` may overwrite. `since` and `until` are only recorded: they are the window
     * of the agent's undo that this is a part of.
     */
    | {
        action: 'undo';
        branch?: string;
        /** In a live saga, only the steps of this turn. */
        turn?: string;
        /**
         * A part of the undo of all that this agent did. With `to`, only its steps and its descendants' are undone. With
         * `branch` in place of `to`, that plan stops, and its effects stay until their turn comes.
         */
        agent?: string;
        to?: string;
        force?: boolean;
        seen?: string;
        step?: string;
        since?: Time;
        until?: Time;
      }
  );

/** Asks a worker to authorise a command. */
export interface VerifyRequest {
  command: Command;
  /** What its sender must have signed. */
  statement: string;
  /** Whether it takes a signature wherever there are approvers. */
  guarded: boolean;
  /** The saga's agent, which may not approve or repair its own saga. */
  agent?: string;
  agentFromPlan?: true;
  /** The sub-agents that it concerns, which may not either. */
  subAgents?: string[];
  /** The tools that it concerns, each with the roles that the ledger has for it. */
  tools: [tool: string, roles: string[] | null][];
  /** Set if it says that a call happened, or that a part was done. */
  resultUse?: ResultUse;
}

/** What depends on the result that a person gives for a call. */
export interface ResultUse {
  step: string;
  tool: string;
  /** Whether the call has an undo, which gets the result. */
  undoable: boolean;
  /** The steps that are still to run, and refer to it. */
  later: { id: string; tool: string; args: Json }[];
}

export type Verdict = { signed: boolean } | { refusal: string };

/** What a call that happened left behind. */
export interface Effect {
  result?: Json;
  resultLost?: string;
  after?: Json;
  /** The objection of a postcondition. */
  broken?: string;
  /** The call is broken and changed something, and a live saga leaves it in place. */
  stays?: true;
  /** The call turned out to have no undo. */
  noUndo?: true;
  /** The tool has seen that the call changed nothing. */
  unchanged?: true;
  /** The read after the call still showed the old state. */
  notShown?: true;
  /** `after` was reported, and not read. */
  unread?: true;
  /** What the call did, where that can differ from what was asked. */
  summary?: string;
  undoSummary?: string;
  bytes: number;
}

export type AttemptReport = Pick<
  Attempt,
  'outcome' | 'cause' | 'message' | 'requestId' | 'status' | 'retryAfter' | 'found' | 'foundWhole' | 'accepted'
> &
  Partial<Pick<Attempt, 'notAfter' | 'unsent' | 'deferred' | 'doneBy'>>;

export interface CheckReport
  extends Required<Pick<Check, 'answer'>>, Pick<Check, 'message' | 'retryAfter' | 'found' | 'foundWhole'>, UndoNotes {
  /** The undo counts as found, but losing access to the resource would look the same. */
  unverified?: true;
  /** A snapshot found the old state, which does not show who restored it. The histories of 0.1.0 lack this. */
  bySnapshot?: true;
  /** A completion gave this answer. */
  completed?: true;
  /** The provider says that it did nothing, and will not. `message` is its reason. */
  refused?: true;
  /** Why no answer is to be waited for any more, although the effect is not known. */
  gaveUp?: string;
  /** With `gaveUp`: the provider's job has ended in failure. */
  jobFailed?: true;
  /** The provider has a request whose answer was lost, and answers later. */
  deferred?: Attempt['deferred'];
  /** With the answer `partly`: the whole of what was found. It is `final` if the provider will do no more. */
  part?: Pick<Effect, 'result' | 'after'> & { final?: true };
}

/** What an undo, or its verification, says besides that it is done. */
export interface UndoNotes {
  /** What stays of the call. */
  residue?: string;
  /** The parts that someone else had taken back before it. */
  alreadyBack?: string[] | true;
}

export interface Attempted extends UndoNotes {
  kind: 'attempted';
  attempt: AttemptReport;
  effect?: Effect;
  check?: CheckReport;
  /** Why an acknowledged undo may have missed, unless its verification shows that it did not. */
  doubt?: string;
  /** On a late answer: the deferred request is known to have stopped running, whatever it did. */
  stopped?: true;
}

export type Outcome = Answer & {
  /** The tool's secret fields, and the secret values that the step holds. */
  secrets?: { names?: string[]; values: string[] };
  /** What an undo stored before it replaced it. */
  saved?: Saved;
};

type Answer =
  /** `edited` is set if the work had an `edit`. Its hash is what a live call with these arguments would have. */
  | {
      kind: 'prepared';
      args: Json;
      call: Call;
      terms: ToolSettings;
      before?: Json;
      bytes: number;
      edited?: { argsHash: string };
    }
  /** Without `resources`, only a worker on the tool's own queue can tell them. */
  | { kind: 'scoped'; terms: ToolSettings; resources?: string[] }
  | { kind: 'objected'; reason: string }
  | Attempted
  /** In place of a read: the answer of the attempt that began at `startedAt`. */
  | { kind: 'late'; startedAt: Time; answer: Attempted }
  /** `terms` are the worker's present ones: a `lookup` deployed since the call can settle it. */
  | { kind: 'checked'; check: CheckReport; effect?: Effect; terms?: Pick<ToolSettings, 'hooks' | 'settleWithin'> };

/** The steps that could be prepared before their turn, and their tools' settings. */
export interface Ahead {
  tried: string[];
  steps: [step: string, prepared: Omit<Extract<Outcome, { kind: 'prepared' }>, 'terms'>][];
  terms: [tool: string, terms: ToolSettings][];
}

/** A plan's first batch, without the arguments and settings that are the same as the plan's. */
export interface ShortAhead extends Omit<Ahead, 'steps'> {
  steps: [step: string, prepared: Omit<Ahead['steps'][number][1], 'kind' | 'args'> & { args?: Json }][];
}

export interface CheckRequest {
  /** The ledger's format. Absent in format 1. */
  format?: 2;
  plan: unknown;
  identity: unknown;
  workflowId: string;
  runId: string;
  /** Set, in place of a plan, for a live saga. */
  limits?: Partial<UndoLimits>;
  caller?: Caller;
}

export interface BranchCheckRequest extends CheckRequest {
  /** See `Work.parentAgents`. */
  parentAgents: (string | null)[];
}

export interface CheckedPlan {
  /** The request's. */
  format?: 2;
  identity: Identity & { agentFromPlan?: true };
  goal?: string;
  steps: { id: string; tool: string; args: Json; group?: number; readGroup?: true }[];
  terms: [tool: string, terms: ToolSettings][];
  faults: Fault[];
  setup: Setup;
  ahead?: Ahead;
  /** Set for a live saga. */
  limits?: UndoLimits;
}

/** What the check activity returns. In format 2 the plan is nested. */
export type CheckResult = CheckedPlan | { format: 2; checked: Omit<CheckedPlan, 'ahead'> & { ahead?: ShortAhead } };

/** A workflow's run; without `runId`, its latest. */
export interface RunRef {
  workflowId: string;
  runId?: string;
}

/** Says that a completion has come for the requests under `key`. */
export interface CompletionNews {
  key: string;
  happened: boolean;
  /** Another completion, or a person, had given a different answer. */
  differs?: true;
}

export interface ResumeRequest {
  from: RunRef;
  /** Applied as soon as the ledger is loaded. */
  command?: Command;
  /** A completion that contradicts a closed saga. The follow-up only notes it. */
  news?: CompletionNews;
  /** The calls whose answers a parent workflow still waits for. */
  awaited?: string[];
}

export interface LoadRequest {
  from: RunRef;
  page: number;
}

/** A page of the ledger and the run that it came from, or the follow-up that has taken the saga over. */
export type Loaded = { page: Page; from: RunRef } | { continuedIn: string };
