// One call of an activity on a worker that is not takeback's. A small workflow makes it, and its history is the call's record.
import type { Json } from '../common/json.js';

/** Temporal stores these three names. */
export const ACTIVITY_WORKFLOW = 'takebackActivity';
export const ACTIVITY_WORKFLOW_ID = 'takeback-activity/';
/** Tells a saga that the record has its answer. */
export const ENDED_ACTIVITY = 'takeback:activity-ended';

export const activityCallsQueue = (taskQueue: string): string => `${taskQueue}:activity-calls`;

/** In a payload's metadata: takeback's codec leaves it unencrypted. */
export const PLAIN_MARK = 'takeback-plain';

/** All in milliseconds. */
export const ACTIVITY_TIMES = {
  /** The default `timeout`. An activity that may take longer becomes a deferred step. */
  timeout: 30_000,
  /** The longest that one attempt waits for the other worker. */
  toStart: 60_000,
  /** The same, for a lookup or a snapshot. */
  toStartRead: 10_000,
  /** A workflow task can be stored this long after it read the time, which delays all that it schedules. */
  slack: 10_000,
  deferAfter: 3000,
  /** Well below `deferAfter`, so that every deferred step is told. */
  tellAfter: 1000,
} as const;

export interface ActivityRequest {
  /** The workflow's id. Only the first request with an id counts. */
  id: string;
  activity: string;
  taskQueue: string;
  args: Json[];
  /** On the server's clock. The activity starts by then, or never. */
  startBy: number;
  timeout: number;
  heartbeatTimeout?: number;
  /** The tool allows unencrypted arguments. */
  plaintext?: boolean;
  /** The call has secret values. */
  hasSecrets?: boolean;
  /** The step to wake when a slow activity ends. */
  tell?: { saga: string; step: string };
}

export interface ActivityFailure {
  message: string;
  type?: string;
  nonRetryable?: boolean;
  details?: unknown[];
}

/** `at` is when it ended, on the server's clock. */
export type ActivityEnd =
  | { state: 'returned'; at: number; value: unknown; unreadable?: string }
  | { state: 'failed'; at: number; failure: ActivityFailure }
  /** No worker took it, and none can any more. */
  | { state: 'not-started' }
  /** A worker may have taken it, and may still be running it. With `at`, it ran out of time then. */
  | { state: 'no-answer'; at?: number; message: string };

/** Runs activities on other workers, and reads how they ended. */
export interface OtherWorkers {
  /** Resolves to a reason if it will not send this request. If it rejects, the activity may still run. */
  start(request: ActivityRequest): Promise<string | undefined>;
  /** Waits up to `wait` milliseconds for the end. Resolves to nothing if there is no such record. */
  read(id: string, wait: number): Promise<ActivityEnd | { state: 'open' } | undefined>;
}
