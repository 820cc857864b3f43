// Everything that the activities need from Temporal and from time. A worker and the in-memory runtime each supply it.
import type { Logger } from 'pino';
import type { BlobStore } from '../contract/blobs.js';
import type { Catalog } from '../contract/catalog/catalog.js';
import type { Ledger } from '../contract/ledger/ledger.js';
import type { CompletionNews, RunRef } from '../contract/protocol/messages.js';
import type { LeftOpen } from '../contract/protocol/open-activity.js';
import type { OtherWorkers } from '../contract/protocol/other-workers.js';
import type { Disabled, Switchable } from '../contract/protocol/switches.js';
import type { LockStore } from '../platform/locks/store.js';

/** All times are in milliseconds. */
export interface Clock {
  now(): number;
  /** Never jumps when the wall clock is set. */
  monotonic(): number;
  /** How far `now` is known to be behind the server's clock. */
  behind(): number;
  setTimeout: (callback: () => void, delay: number) => unknown;
  clearTimeout: (timer: unknown) => void;
}

export interface RunInfo {
  runId: string;
  firstRunId: string;
  running: boolean;
  /** The one id that this workflow's follow-up can have. */
  nextFollowUpId: string;
}

export interface Workflows {
  /** Resolves to nothing if there is no such workflow or run. */
  describe(run: RunRef): Promise<RunInfo | undefined>;
  /** A workflow that has already closed is no error. */
  terminate(workflowId: string, reason: string): Promise<void>;
  /** The ledger that this run's history holds. */
  readLedger(run: RunRef): Promise<Ledger>;
  /** Sends `LATE_ANSWER_SIGNAL` to the saga's latest workflow, if that is running. */
  signalLateAnswer(saga: string, about: string | CompletionNews): Promise<void>;
}

/** One worker's ports. */
export interface Ports {
  catalog: Catalog;
  logger: Logger;
  store: BlobStore;
  namespaceId: string;
  /** Whether the namespace has takeback's search attributes. */
  searchAttributes: boolean;
  clock: Clock;
  workflows: Workflows;
  lockStore: LockStore;
  /** For an `activityTool`. Without it, such a tool is refused. */
  otherWorkers?: OtherWorkers;
  readSwitch(target: Switchable): Promise<Disabled | undefined>;
  /** The secret values that this process holds, which no message may show. */
  credentials(): string[];
  /** After how many history events a new saga continues as new. */
  historyEvents(): number;
  /** How many of a live saga's latest steps a new run keeps out of the archive, if not the default. */
  keptInFull?: number;
  /** A value that cannot be guessed. */
  uuid(): string;
}

/** One attempt of one activity. Whoever runs the activity also sends its heartbeats. */
export interface Task {
  activityType: string;
  workflowId: string;
  runId: string;
  taskQueue: string;
  isLocal: boolean;
  /** The time from the scheduling of the first attempt to that of this one. */
  retryingFor: number;
  /** Resolves once the server has stored the `SENDING` heartbeat. Rejects if the server has timed the activity out. */
  markSending(): Promise<void>;
  /** Whether the process has been frozen for so long that the server may have timed the activity out. */
  missedHeartbeats(): boolean;
  /** Set once a hook has thrown `CompleteAsyncError`. */
  completesLater?: true;
  /** Tells the saga, and keeps the activity open for an answer by its task token. Only Temporal can. */
  leaveOpen?(left: LeftOpen): Promise<never>;
}

/** By activity type. `default` takes every other type, which are the tools' activities. */
export type Activities = Record<string, (input: never, task: Task) => Promise<unknown>>;
