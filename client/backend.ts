// All that the SDK and the operator need from Temporal. `temporal/` implements it on a server, and `testClient` in memory.
import type { WorkflowStartOptions } from '@temporalio/client';
import type { Ledger, SagaSummary, Time } from '../contract/ledger/ledger.js';
import type { CompareAnswer, CompareRequest } from '../contract/protocol/compare.js';
import type { RunRef } from '../contract/protocol/messages.js';
import type { Disabled, Switchable } from '../contract/protocol/switches.js';
import type { ListedSaga } from '../platform/history/list.js';
import type { RunLog } from '../platform/history/run-log.js';
import type { SagaQuery } from '../platform/history/search.js';

/** One run of a workflow. */
export interface Execution extends Required<RunRef> {
  firstRunId: string;
  type: string;
  taskQueue: string;
  status: 'running' | 'continued-as-new' | 'closed';
  startedAt: number;
  closedAt?: number;
  /** The memo's `takeback` field. */
  memo?: unknown;
}

/** A saga is its first workflow, then each follow-up that undoes or reopens it. The head is the last of them. */
export interface Head extends Execution {
  /** The only id that the next follow-up can have, so that only one starts. */
  nextFollowUpId: string;
}

/** What one run's history holds. */
export interface StoredRun extends Pick<
  RunLog,
  'workflowId' | 'runId' | 'startedAt' | 'plan' | 'from' | 'resets' | 'closed' | 'ledger'
> {
  /** The saga's ledger as of this run, also if the run has persisted none, or was terminated or reset. */
  sagaLedger(): Promise<Ledger>;
}

/** These narrow a search. The result can hold other runs too. */
export interface RunFilter {
  /** Runs that are open, or closed at or after this time. */
  since?: Time;
  open?: boolean;
  agent?: string;
  idPrefix?: string;
  limit?: number;
}

export interface ListedRun {
  saga: string;
  taskQueue: string;
  startedAt: Time;
  /** Absent until a worker has begun the run. */
  summary?: Pick<SagaSummary, 'agent' | 'subAgents' | 'startedAt'> & Partial<Pick<SagaSummary, 'tools'>>;
}

export type StartOptions = Pick<
  WorkflowStartOptions,
  'workflowId' | 'taskQueue' | 'memo' | 'staticSummary' | 'workflowIdReusePolicy' | 'workflowTaskTimeout'
> & { args?: unknown[]; workflowExecutionTimeout?: number };

/** `closing` and `closed`: the run did not take it, and the next run may. `timeout`: it may or may not have been taken. */
export type UpdateOutcome<Answer> =
  { answer: Answer } | { refused: string } | { missed: 'closing' | 'closed' | 'timeout' };

export interface FollowOptions {
  signal: AbortSignal;
  /** The caller wants only the last ledger, so those before it may be skipped. */
  lastOnly?: boolean;
  /** The id of a run that was started just now, and so is the saga's head. */
  startedRun?: string;
  /** The caller has a signal to stop with, so the wait can end even if the saga never moves. */
  cancellable?: boolean;
}

export interface Progress {
  ledger: Ledger;
  /** The saga has handled all that has reached it. */
  caughtUp: boolean;
}

/** Every method fails with a `TakebackError`. Lists can lag a moment behind the ledgers. */
export interface Backend {
  /** The time by which the ledgers' deadlines are judged. */
  now(): number;
  /** Lets that much of the workers' time pass. */
  sleep(millis: number): Promise<void>;
  /** `retention` is in milliseconds, and 0 if there is no known limit. */
  namespace(): Promise<{ id: string; retention: number }>;
  /** Whether a worker has polled the queue in about the last minute. */
  isPolled(taskQueue: string): Promise<boolean>;

  /** The new run's id, or nothing if the workflow id is taken. */
  start(type: string, options: StartOptions): Promise<string | undefined>;
  update<Answer>(workflowId: string, name: string, data: unknown): Promise<UpdateOutcome<Answer>>;
  /** These two do nothing to a workflow that has closed. */
  signal(workflowId: string, name: string, data: unknown): Promise<void>;
  terminate(run: RunRef, reason: string): Promise<void>;
  /** The workflow's latest run, if it has one. */
  describe(workflowId: string): Promise<Execution | undefined>;

  /** Asks a worker to read a stuck step's state. The answer is empty if none did. `taskQueue` is the saga's. */
  compare(request: CompareRequest, taskQueue: string): Promise<CompareAnswer>;

  /** Throws `not-found` if no saga has the id. */
  locate(id: string): Promise<Head>;
  /** Whether a follow-up of the saga exists, which it can after retention has deleted the first workflow. */
  hasFollowUp(id: string): Promise<boolean>;
  /** Throws `not-found` for a run that is past retention. */
  readRun(run: Required<RunRef>, timeout?: number): Promise<StoredRun>;
  /** Yields the saga's present ledger and then each later one, across runs, until its head has closed. */
  follow(id: string, options: FollowOptions): AsyncIterable<Progress>;
  /** Yields every ledger of one run from its start, skipping none, until the run has closed. Do not change them. */
  replay(run: Required<RunRef>, signal: AbortSignal): AsyncIterable<Ledger>;

  /** Up to `limit` sagas that pass `wanted`, starting at `from`: open ones first, then the most recently closed. The rest of `query` only narrows the search. */
  listSagas(query: SagaQuery, wanted: (saga: SagaSummary) => boolean): Promise<ListedSaga[]>;
  /** Every open saga whose status is not `running`. */
  listHeld(): Promise<SagaSummary[]>;
  /** Includes the runs that continued as new. */
  listRuns(filter: RunFilter): Promise<ListedRun[]>;
  /** Waits until the lists show all that has started so far. False if they do not within `timeout`. */
  awaitLists(timeout: number): Promise<boolean>;

  readSwitch(target: Switchable): Promise<Disabled | undefined>;
  listSwitches(): Promise<Disabled[]>;
}
