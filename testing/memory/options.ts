import type { Logger } from 'pino';
import type { Task } from '../../activities/ports.js';
import type { BlobStore } from '../../contract/blobs.js';
import type { Run } from './run.js';
import type { StandIns } from './stand-ins.js';

/** What travels between a worker and the server. */
export type Trip = 'workflow-task' | 'commit' | 'activity-task' | 'activity-result' | 'request';

export interface WorkerProcess {
  /** It calls no more hooks and gives no more answers. What it has already sent still arrives. */
  crash(): void;
  /** Stops the process for a time, as a blocked event loop or a suspended machine does. */
  freeze(time: number): void;
}

export interface RuntimeOptions {
  /** The time at which the clock starts. The default is the real time. */
  now?: number;
  /** With a seeded one, and tools that do no real I/O, everything repeats exactly. */
  random?: () => number;
  store?: BlobStore;
  logger?: Logger;
  /** What other workers run for an `activityTool`. */
  activities?: StandIns;
  /** Virtual time stands still while a hook waits for real I/O, for at most its tool's timeout. */
  realIo?: boolean;
  /** The secret values that the workers hold. */
  credentials?: () => string[];
  /** After how many history events a saga continues as new. */
  historyEvents?: number;
  /** How many steps of each kind a live saga's next run takes over. */
  keptInFull?: number;
  /** Whether a workflow is taken to have started this one. Only then does it accept the signals of nested sagas. */
  hasParent?: (workflowId: string) => boolean;
  /** Wraps each attempt of each activity. If it throws, the activity fails. */
  intercept?: (input: unknown, task: Task, perform: (input: unknown) => Promise<unknown>) => Promise<unknown>;
  /** Called when the history holds a step's regular activity, with that activity's input. */
  onScheduled?: (run: Run, input: unknown) => void;
  /** Takes an error of the workflow's own code, which stalls its run. By default it is thrown. */
  onError?: (error: unknown) => void;
  /** How many milliseconds this trip takes. The default is none. */
  latency?: (trip: Trip) => number;
  /** Called each time that a worker has finished a hook or a request. It may crash or freeze the worker. */
  afterStep?: (worker: WorkerProcess, step: string) => void;
}
