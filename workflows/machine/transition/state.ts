// What one run of a saga keeps in memory. Only the ledger outlives the run.
import type { Page } from '../../../contract/protocol/journal.js';
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import type { LiveRequest } from '../../../contract/ledger/live.js';
import type { Ahead, Command, Effect, Work } from '../../../contract/protocol/messages.js';
import type { Move } from '../core.js';
import type { Planned } from './copies.js';
import type { RunEnv, RunInfo, SagaAction, SagaEvent } from './types.js';

export type Wait = Extract<Move, { kind: 'wait' }>;

/** Why an action was taken, and so what its completion means. */
export type Task =
  | { kind: 'work'; work: Work; step: Step; local: boolean; dryRun?: DryRun | EditRun }
  | { kind: 'batch'; waiting: { work: Work; step: Step }[] }
  | { kind: 'authorise'; command: Command; statement: string }
  | { kind: 'persist' | 'timer' | 'next-task' | 'next-command' | 'early-requests' }
  | { kind: 'check-plan'; update: string; request: LiveRequest & { ask: 'plan' }; local: boolean }
  | { kind: 'signal-parent'; digest: string; nested: boolean };

/** A live saga's `check`: the call is prepared on a scratch ledger, which is then thrown away. */
export interface DryRun {
  update: string;
  ledger: Ledger;
}

/** An approval with new arguments. They are prepared before it is applied. */
export interface EditRun {
  command: Command;
}

/** A signal, a command Update, or the command that a follow-up was started with. */
export interface QueuedCommand {
  name: string;
  data: unknown;
  via: 'signal' | 'update' | 'follow-up';
  update?: string;
}

export type Phase =
  /** No `advance` has come yet. */
  | { is: 'opening' }
  | { is: 'running' }
  /** The last `advance` ends once the journal has been written. */
  | { is: 'persisting'; wait: Wait | undefined; idle: boolean }
  /** The run ends once every command and Update has its answer. */
  | { is: 'draining' }
  | { is: 'closed' };

/** The fields are replaced, and their values never changed, so a shallow copy of the state is a full one. */
export interface SagaState {
  readonly run: RunInfo;
  phase: Phase;
  /** Absent until the plan has been checked, or the ledger loaded. */
  ledger?: Ledger;
  /** An event has come since the machine last moved. */
  changed: boolean;
  /** The run starts no more work, and takes no more requests. */
  closing: boolean;
  /** The size of the history when the ledger was opened. */
  historyAtOpen: RunEnv['history'];
  /** The events that came before they could be handled. */
  buffered: readonly SagaEvent[];

  lastId: number;
  tasks: ReadonlyMap<number, Task>;
  /** How many steps have an activity under way. */
  working: { readonly local: number; readonly remote: number };
  /** About how many bytes this workflow task has given Temporal to send. */
  taskBytes: number;
  timer?: { id: number; wait: Wait };
  /** The latest steps that were prepared before their turn. `id` is the activity's, until its `result` has come. */
  batch?: { at: number; steps: readonly string[]; id?: number; result?: Ahead };
  /** The steps that the saga's own worker has declined to prepare. */
  declined: readonly string[];

  /** The ledger that the next page of the journal builds on. */
  journaled?: Ledger;
  /** The ledger as history holds it. Callers are answered from this one only. */
  persisted?: Ledger;
  hasJournaled: boolean;
  /** What the check activity has put in this run's history. */
  planned?: Planned;
  /** By step, the effects that regular activities have reported since the last page. */
  effects: ReadonlyMap<string, Effect>;
  /** Pages, and the activities that must not start before them. The first is being written if `writing` is set. */
  writes: readonly ({ page: Page; ledger: Ledger | undefined } | SagaAction)[];
  writing: boolean;

  /** The first is being authorised, or was applied and waits for the machine to move. */
  commands: readonly QueuedCommand[];
  /** A follow-up's ledger, while its first command is being authorised. */
  unopened?: Ledger;
  /** The live Updates that wait for an answer. One that is not `keptOpen` is told only that it was taken. */
  requests: readonly { update: string; request: LiveRequest; keptOpen: boolean }[];
  /** The digests of the calls whose answers the parent has not received, and of those that have not been sent to it. */
  awaited: readonly string[];
  unsent: readonly string[];

  shown?: { ledger: Ledger; pauseAndWaits: string; earlier: string; tools: ReadonlySet<string> };
}

export function initialState(run: RunInfo, awaited: string[] = []): SagaState {
  return {
    run,
    phase: { is: 'opening' },
    ledger: undefined,
    changed: false,
    closing: false,
    historyAtOpen: { events: 0, bytes: 0 },
    buffered: [],
    lastId: 0,
    tasks: new Map(),
    working: { local: 0, remote: 0 },
    taskBytes: 0,
    declined: [],
    hasJournaled: false,
    effects: new Map(),
    writes: [],
    writing: false,
    commands: [],
    requests: [],
    awaited,
    unsent: awaited,
  };
}

/** One call of `step`: its own copy of the state, and the actions so far. */
export interface Turn {
  readonly state: SagaState;
  readonly env: RunEnv;
  readonly actions: SagaAction[];
}

export function ledgerOf({ ledger }: SagaState): Ledger {
  if (!ledger) throw new Error('The ledger has not been opened.');
  return ledger;
}

/** Replaces the ledger, and has the machine move. */
export function setLedger(state: SagaState, ledger: Ledger): void {
  state.ledger = ledger;
  state.changed = true;
}

/** Returns the id for the task's action. */
export function addTask(state: SagaState, task: Task): number {
  state.tasks = new Map(state.tasks).set(++state.lastId, task);
  return state.lastId;
}

export function removeTask(state: SagaState, id: number): Task | undefined {
  const task = state.tasks.get(id);
  const tasks = new Map(state.tasks);
  tasks.delete(id);
  state.tasks = tasks;
  return task;
}

export function hasTask({ tasks }: SagaState, test: (task: Task) => boolean): boolean {
  for (const task of tasks.values()) if (test(task)) return true;
  return false;
}
