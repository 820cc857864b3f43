// A conversation is one tree. Its plans, sub-agents and nested sagas are branches, and one ledger holds the steps of all.
import type { Json, JsonObject } from '../common/json.js';
import type { Fault } from '../errors.js';
import { LIMITS } from '../limits.js';
import type { Time } from './track.js';

/** A branch's id is its parent's id, this mark, and its name: `chat-7~~research~~plan-4f1c09ab`. */
export const BRANCH_MARK = '~~';
export const MAX_BRANCH_DEPTH = 8;

export const branchId = (parent: string, name: string): string => parent + BRANCH_MARK + name;

export const isBranchName = (name: string): boolean => name.length <= LIMITS.nameLength && /^[^~\p{C}]+$/u.test(name);

/** Whether `id` is `branch`, or a branch inside it. With no `branch`, the whole tree is meant. */
export function isWithin(id: string | undefined, branch: string | undefined): boolean {
  return branch === undefined || id === branch || id?.startsWith(branch + BRANCH_MARK) === true;
}

/** One entry of its parent, with steps of its own. `takeback.get(branch.id).ledger()` gives its status and its steps. */
export interface Branch {
  /** It works wherever a saga's id does. */
  id: string;
  /** A `plan` and a nested `saga` unwind if they do not finish. A `child` takes calls one at a time, as its parent does. */
  kind: 'plan' | 'child' | 'saga';
  /** The branch that it is in. Absent if that is the root. */
  parent?: string;
  /** A plan's goal, or else the branch's name. */
  title: string;
  /** Set if it, or a branch around it, has its own agent or context. */
  actor?: Actor;
  startedAt: Time;
  /** Set once it takes no more calls. */
  closed?: true;
  /** Set once a plan or a nested saga no longer moves forward. */
  stop?: BranchStop;
  /** Set once a plan or a nested saga has completed, or has finished its unwind. */
  endedAt?: Time;
  /** What made the plan `invalid`. */
  faults?: Fault[];
  /** @internal Of the request that opened it. */
  digest: string;
  /** @internal See `LiveStep.sender`. */
  sender?: string;
  /** @internal How many calls the tree had taken before it. */
  afterCalls: number;
  /** @internal Why a child was cancelled. It counts only while the child is `closed`. */
  cancelled?: string;
  /** @internal The digest of the undo that unwinds it. */
  unwind?: string;
  /** @internal The step that holds its `stuck`, while it waits for a person past its point of no return. */
  stuckAt?: string;
  /** @internal An operator let the plan go on after its parent had closed, so it may wait for a person again. */
  carriesOn?: true;
  /** @internal The workflow that gets the answers of a nested saga. */
  replyTo?: string;
  /** @internal How many of its steps are in the archive. */
  archived?: number;
  /** @internal How many of its retired steps left an effect, or may have, and whether any was undone. */
  retired?: { effects: number; someUndone?: true };
}

export interface BranchStop {
  cause: 'failed' | 'rejected' | 'expired' | 'cancelled' | 'undo';
  reason: string;
  step?: string;
  /** What a person chose: to undo even past the point of no return, or to keep everything. */
  choice?: 'undo' | 'keep';
}

/** Who makes the calls of a branch. The `user` is always the root's. */
export interface Actor {
  agent?: string;
  /** The other agents above it, the root's first. Their scopes and kill switches apply too. `null` is a root with no agent. */
  parents: (string | null)[];
  /** Added to the root's context. */
  context?: JsonObject;
  /** The task queue of a nested saga's workflow. Its tools are those of that queue's workers. */
  queue?: string;
}

/** What a user asked for in one message. */
export interface Turn {
  /** `turn-1`, `turn-2` and so on. */
  id: string;
  title?: string;
  /** The child that it is a turn of. Absent if that is the root. */
  branch?: string;
  startedAt: Time;
  /** @internal */
  digest: string;
  /** @internal How many calls the tree had taken before it. */
  afterCalls: number;
  /** @internal How many of its retired steps left an effect, or may have. */
  retired?: { effects: number };
}

/** A step's place in the tree. */
export interface InTree {
  /** The innermost branch that it is in. */
  branch?: string;
  turn?: string;
  /** @internal Its turn in each child around it that has turns of its own. */
  childTurns?: [branch: string, turn: string][];
  /** Its branch's. */
  actor?: Actor;
  /** The id that its plan gave it. */
  name?: string;
  /** Set on a plan's `pending` step until the plan reaches it. It holds up no other call meanwhile. */
  queued?: true;
  /** The step that this one does again. */
  redoes?: string;
  /** The latest step that was made to do this one again. */
  redoneAs?: string;
  /** Set when its undo met a conflict and wrote nothing. It holds up no call, and `keep` takes it off the on-call list. */
  setAside?: true;
  /** @internal The digest of the `keep` that kept it. */
  keptBy?: string;
  /** @internal The digest of the user's undo that chose it. Only such a step can be redone. */
  undoneBy?: string;
  /** @internal Absent if a client sent its arguments. Only those of a `plan` can hold references. */
  argsFrom?: 'plan' | 'ledger';
  /** @internal Its arguments with their references, and the step that each name in them means. */
  references?: { args: Json; steps: [name: string, step: string][] };
  /** @internal A redo that goes ahead although the state has changed. */
  overwrites?: true;
}
