// The fields of a tool, except `reversibility` and `undo`, which depend on each other.
import type { z } from 'zod';
import type { Duration } from './common/duration.js';
import type { Jsonified } from './common/json.js';
import type { AlreadyDone, Conflict, Refused, Unavailable } from './errors.js';
import type {
  ApprovalContext,
  HookContext,
  PartContext,
  ResultContext,
  RunContext,
  UndoContext,
  Untyped,
} from './hook-contexts.js';
import type { StateParts } from './ledger/comparison.js';

export type Awaitable<T> = T | Promise<T>;
export type ArgsOf<Input> = Input extends z.ZodType ? z.output<Input> : Untyped;
export type Chosen<Args, Value> = Value | ((context: HookContext<Args>) => Awaitable<Value>);

/** A reason to stop, or nothing. */
export type Objection = string | undefined | null | false | void;

export interface ToolBase<Input, Output, Result, State> {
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
  /**
   * Holds for `run` and for `undo`. `'key'`: the provider deduplicates by `key`. `'natural'`: repeating is harmless. It
   * may be a function of the call.
   */
  idempotency?: Chosen<ArgsOf<Input>, 'key' | 'natural' | 'none'>;
  /**
   * What `snapshot` will read once the call is done. It tells a read that lags from a call that changed nothing. If a
   * `'natural'` call's answer is lost and exactly this state is there, no person is needed. `undo` must then work from
   * `before`, since `result` can be missing.
   */
  intended?: (context: HookContext<ArgsOf<Input>> & { before: Jsonified<State> }) => unknown;
  /** How long the provider remembers a key. The default is 24 hours. */
  keyLifetime?: Duration;
  /** For a batch: `run` and `undo` skip what `done` holds, so one that stopped halfway can be finished. It needs `output`. */
  resumable?: boolean;
  /** Did the call under `key` happen? `partly` is all that a batch has done so far. `after` is the state that it wrote, not the state now. */
  lookup?: (
    context: HookContext<ArgsOf<Input>> & PartContext & { before: Jsonified<State>; handle?: Untyped },
  ) => Awaitable<
    | { result: unknown; after?: unknown }
    | { refused: string; result?: undefined; after?: undefined }
    | { partly: unknown; refused?: string; result?: undefined; after?: unknown }
    | null
  >;
  /** The longest that a request can take to be applied and show in `lookup` or `snapshot`. It may be a function of the call. */
  settleWithin?: Chosen<ArgsOf<Input>, Duration | undefined>;
  /**
   * Has the undo taken effect? Return `true`; `{ residue }` if it has, but that stays; or `false` or a reason. Throw
   * `Unavailable` while it is pending. A `resumable` tool returns `{ partly }` with what it has taken back so far.
   */
  verifyUndo?: (
    context: UndoContext<ArgsOf<Input>, Jsonified<Result>, Jsonified<State>> & { handle?: Untyped },
  ) => Awaitable<
    | boolean
    | string
    | { residue?: string; alreadyBack?: string[]; refused?: string; partly?: unknown; after?: unknown }
    | void
  >;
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
  onError?: (error: Untyped) => Refused | Unavailable | Conflict | AlreadyDone | undefined | null | void;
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
