import type { Logger } from 'pino';
import type { z } from 'zod';
import type { Blobs } from './blobs.js';
import type { Duration } from './common/duration.js';
import type { Conflict, Refused, Unavailable } from './errors.js';
import type { Jsonified } from './common/json.js';
import type { StateParts } from './ledger/comparison.js';
import type { Identity, Reversibility, StepState } from './ledger/ledger.js';

/** A zod schema, or a JSON Schema. */
export type Schema = z.ZodType | { [keyword: string]: unknown };

// Where naming the type would make inference circular, or a JSON Schema gives none.
// eslint-disable-next-line @typescript-eslint/no-explicit-any
type Untyped = any;

type Awaitable<T> = T | Promise<T>;
type ArgsOf<Input> = Input extends z.ZodType ? z.output<Input> : Untyped;
type Returned<Output> = Output extends z.ZodType ? z.input<Output> : unknown;

/** What every hook is given. */
export interface HookContext<Args = Untyped> extends Identity {
  /** The host's trace id, where the saga's `context` has one. */
  traceId?: string;
  /** The arguments, parsed by `input`. */
  args: Args;
  /** The idempotency key: at most 64 of `A-Za-z0-9_-`, and the same on every retry. */
  key: string;
  /** Aborted when the attempt's time is up. Pass it to every request. */
  signal: AbortSignal;
  /** When the first attempt under this key began. Use it in place of the clock, so that a retry sends the same bytes. */
  startedAt: Date;
  /** Nothing may be sent after this. A provider that enforces a deadline can be given it. */
  notAfter: Date;
  /** The saga's id. */
  saga: string;
  /** The step's id. */
  step: string;
  /** A pino logger that carries the saga, the step and the key. */
  log: Logger;
  /** Holds large content, such as a file's bytes, for as long as this step may need it. */
  blobs: Blobs;
  /** Puts the provider's request id and status on the attempt. */
  record: (answer: { requestId?: string | null; status?: number | string }) => void;
}

export interface RunContext<Args = Untyped> extends HookContext<Args> {
  /** The snapshot that the undo will restore, for a conditional write. */
  before: Untyped;
  /** Reports the state that this call left, in place of a second `snapshot`, which could see someone else's edit. */
  wrote: (after: unknown) => void;
}

export interface ResultContext<Args = Untyped, Result = Untyped, State = Untyped> extends HookContext<Args> {
  /** What the call returned. */
  result: Result;
  /** The snapshot from before the call. */
  before: State;
  /** The state that the call left. */
  after: State;
}

export interface UndoContext<Args = Untyped, Result = Untyped, State = Untyped> extends ResultContext<
  Args,
  Result,
  State
> {
  /** The key of the call being undone. `key` is the undo's own. */
  forwardKey: string;
  /** A person chose to write over a conflict: skip any condition on the write. */
  force: boolean;
  /** An earlier attempt of this undo got no answer, so what is already back may be its work. */
  interrupted: boolean;
}

/** A call of the same tool that arrived before this one. */
export interface EarlierCall<Args = Untyped> {
  /** Its step's id. */
  step: string;
  /** A call that still waits is `pending` or `awaiting-approval`. */
  state: StepState;
  /** Its arguments, parsed by `input`. */
  args: Args;
}

export interface ApprovalContext<Args = Untyped> extends HookContext<Args> {
  /** This tool's earlier calls in the plan, or in the whole conversation, in the order that they arrived. */
  earlier: EarlierCall<Args>[];
}

/** A reason to stop, or nothing. */
export type Objection = string | undefined | null | false | void;

interface ToolBase<Input, Output, Result, State> {
  /** Letters, digits, `_`, `-` and dots, such as `billing.charge`. */
  name: string;
  /** What the tool does, for people and models. */
  description?: string;
  /** A zod schema or a JSON Schema for the arguments. */
  input?: Input;
  /** Lets a plan's references be checked. A result that does not fit counts as a broken postcondition. */
  output?: Output;
  /** Reads the state that the call changes. `result` is there once the call has one. */
  snapshot?: (
    context: HookContext<ArgsOf<Input>> & {
      result?: Output extends z.ZodType ? Jsonified<z.input<Output>> : Untyped;
      /** Says that what was read may only be hidden from this caller, as after a 404. It then proves no undo. */
      maybeHidden: () => void;
    },
  ) => Awaitable<State>;
  /** Compares two snapshots. The default is equality as JSON. */
  same?: (a: Jsonified<State>, b: Jsonified<State>) => boolean;
  /**
   * The effect: one write. It runs again only under `idempotency`, or after every earlier attempt is known to have
   * done nothing. Throw `Refused`, `Unavailable` or `Conflict` to say that nothing happened; anything else leaves the
   * outcome unknown.
   */
  run: (context: RunContext<ArgsOf<Input>>) => Awaitable<Result>;
  /** Holds for `run` and for `undo`. `'key'`: the provider deduplicates by `key`. `'natural'`: repeating is harmless. */
  idempotency?: 'key' | 'natural' | 'none';
  /** How long the provider remembers a key. The default is 24 hours. */
  keyLifetime?: Duration;
  /** Did the call under `key` happen? `after` is the state that it wrote, not the state now. */
  lookup?: (
    context: HookContext<ArgsOf<Input>> & { before: Jsonified<State> },
  ) => Awaitable<{ result: unknown; after?: unknown } | null>;
  /** The longest that an unanswered request can take to be applied and show in `lookup` or `snapshot`. */
  settleWithin?: Duration;
  /**
   * Has the undo taken effect? Return `true`; `{ residue }` if it has, but that stays; or `false` or a reason. Throw
   * `Unavailable` while it is pending.
   */
  verifyUndo?: (
    context: UndoContext<ArgsOf<Input>, Jsonified<Result>, Jsonified<State>>,
  ) => Awaitable<boolean | string | { residue?: string; alreadyBack?: string[] } | void>;
  /** Named rules that run before the call. Each returns a reason to stop, or nothing. A reason fails the step, with nothing sent. */
  guards?: Record<string, (context: HookContext<ArgsOf<Input>> & { before: Jsonified<State> }) => Awaitable<Objection>>;
  /**
   * Named rules that run just before the undo is sent. Each returns a reason to stop, or nothing. After a reason, only
   * `--force` sends the undo.
   */
  undoGuards?: Record<
    string,
    (context: UndoContext<ArgsOf<Input>, Jsonified<Result>, Jsonified<State>>) => Awaitable<Objection>
  >;
  /** Named rules on the result. A reason or a throw undoes the step and stops a plan; at tier 2 or 3 the saga waits for a person. */
  postconditions?: Record<
    string,
    (context: ResultContext<ArgsOf<Input>, Jsonified<Result>, Jsonified<State>>) => Awaitable<Objection>
  >;
  /**
   * Whether an operator must approve this call. Return a reason to ask for that, `false` to let it pass (also at tier
   * 2), or nothing for the tier's default. It never lifts tier 3 or a rule in `gates`.
   */
  approval?: (context: ApprovalContext<ArgsOf<Input>>) => Awaitable<Objection>;
  /** The end user must say yes first. */
  confirm?: boolean | ((context: HookContext<ArgsOf<Input>> & { before: Jsonified<State> }) => Awaitable<boolean>);
  /** A dry run for the approver. If it changes after an approval, the gate opens again. */
  preview?: (context: HookContext<ArgsOf<Input>> & { before: Jsonified<State> }) => unknown;
  /** One plain sentence about the call. */
  describe?: (context: HookContext<ArgsOf<Input>> & { before: Jsonified<State> }) => Awaitable<string>;
  /** Replaces that sentence once the call is done, for a call that can do less than was asked. */
  describeResult?: (context: ResultContext<ArgsOf<Input>, Jsonified<Result>, Jsonified<State>>) => Awaitable<string>;
  /** One plain sentence about the undo. */
  describeUndo?: (context: ResultContext<ArgsOf<Input>, Jsonified<Result>, Jsonified<State>>) => Awaitable<string>;
  /** Whether this call turned out to have no undo. Its step then counts as irreversible, and blocks no earlier undo. */
  noUndo?: (context: ResultContext<ArgsOf<Input>, Jsonified<Result>, Jsonified<State>>) => Awaitable<boolean>;
  /** The reversible tool to prefer. */
  alternative?: string;
  /** The tool that corrects an irreversible call. */
  correction?: string;
  /** How long after the call the provider accepts its undo. */
  undoWindow?: Duration;
  /** The undo waits at a gate. */
  undoNeedsApproval?: boolean;
  /** For each attempt, and each other hook. The default is 30 seconds. */
  timeout?: Duration;
  /** For `run` and for `undo`. The default is 5 attempts, backing off from 500 ms to 30 s. */
  retry?: { attempts?: number; initial?: Duration; max?: Duration };
  /** Says what a vendor's error means. Return nothing to leave the outcome unknown. */
  onError?: (error: Untyped) => Refused | Unavailable | Conflict | undefined | null | void;
  /** When an outcome cannot be settled: wait for a person (the default), or run the undo without a `result`. */
  onUnknown?: 'ask' | 'undo';
  /** When a postcondition fails in a live saga: undo the call at once (the default), or keep it until an undo is asked for. */
  onBroken?: 'undo' | 'keep';
  /**
   * Return true only if the call is known to have changed nothing. No undo then picks it, as for a read. If it also
   * broke a postcondition, it has failed.
   */
  changedNothing?: (context: ResultContext<ArgsOf<Input>, Jsonified<Result>, Jsonified<State>>) => Awaitable<boolean>;
  /** @internal What the tool neither looks at nor restores, such as "ignored paths". Replies then say so. */
  unchecked?: string;
  /**
   * @internal The files or rows of the state, for a person who judges a conflict. It only reads. Without it, the three
   * snapshots are compared as they are. `now` is absent if the snapshot needed a result that is not known.
   */
  stateParts?: (context: ResultContext & { now: Untyped }) => Awaitable<StateParts | undefined>;
  /** What the call touches, such as `customer:acme`. */
  resources?: string[] | ((context: HookContext<ArgsOf<Input>>) => Awaitable<string[]>);
  /**
   * The place that the tool works on, such as a folder or a database. A call, and later its undo, runs only on a worker
   * whose tool has the same target. It is stored in clear, so leave credentials out.
   */
  target?: string;
  /** The team or person who is responsible when a call of this tool is stuck. */
  owner?: string;
  /** The task queue whose workers run this tool. */
  queue?: string;
  /** The role, or one of the roles, that a person needs in order to approve or repair its calls. */
  approvers?: string | string[];
  /** What an agent's scope must grant in order to call it, such as `billing:write`. */
  permissions?: string[];
  /** The fields of its arguments, result, snapshot and preview whose values are shown nowhere, such as `card.number`. */
  secrets?: string[];
}

type Chosen<Args, Value> = Value | ((context: HookContext<Args>) => Awaitable<Value>);

export type ToolDefinition<Input, Output, Result, State> = ToolBase<Input, Output, Result, State> &
  // In this order, the compiler reports a missing `undo` as that, and not as a wrong `reversibility`.
  (
    | { reversibility: Chosen<ArgsOf<Input>, 'read' | 'irreversible' | 'catastrophic'>; undo?: undefined }
    | {
        reversibility: 'staged' | 'compensable' | ((context: HookContext<ArgsOf<Input>>) => Awaitable<Reversibility>);
        /**
         * The compensation. Return `{ residue }` to report what it could not take back, and `{ alreadyBack }` to name
         * the parts that someone else had taken back before it.
         */
        undo: (context: UndoContext<ArgsOf<Input>, Jsonified<Result>, Jsonified<State>>) => unknown;
      }
  );

/** A tool, with its own types erased. */
export type Tool = ToolBase<Schema, Schema, Untyped, Untyped> & {
  /** Whether the call can be undone, which sets how many approvals it needs. It may be a function of the call. */
  reversibility: Chosen<Untyped, Reversibility>;
  /** Takes the call back. It may return `{ residue }` for what it could not take back, and `{ alreadyBack }` to name
   * the parts that someone else had already taken back. */
  undo?: (context: UndoContext) => unknown;
};

/** A tool that keeps its name, its schema and its result as types, so that calls of it are checked. */
export interface TypedTool<Name extends string, Input extends Schema | undefined, Result> extends Tool {
  name: Name;
  input: Input;
  // The typed context also keeps the compiler from merging this tool into a plain `Tool` in the same array.
  run: (context: RunContext<ArgsOf<Input>>) => Awaitable<Result>;
}

/** Declares a tool. Write `snapshot` and `run` above the hooks that use their results, so that the types flow down. */
export function defineTool<
  Input extends Schema | undefined = undefined,
  Output extends Schema | undefined = undefined,
  Result extends Returned<Output> = Returned<Output>,
  State = undefined,
  Name extends string = string,
>(tool: ToolDefinition<Input, Output, Result, State> & { name: Name }): TypedTool<NoInfer<Name>, Input, Result> {
  return tool as Tool as TypedTool<Name, Input, Result>;
}
