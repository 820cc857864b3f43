// Names that Temporal stores. Changing one breaks running sagas.

export const DEFAULT_TASK_QUEUE = 'takeback';

export const WORKFLOWS = {
  plan: 'takebackPlan',
  live: 'takebackLive',
  /** Carries on a saga from an earlier run's history. */
  resume: 'takebackResume',
  lock: 'takebackLock',
  notify: 'takebackNotify',
  /** Reads a stuck step's state for an operator. */
  compare: 'takebackCompare',
  /** Never runs: while one is open, its tool or agent is disabled. */
  switch: 'takebackSwitch',
  /** Never runs: its memo names a saga's latest follow-up. */
  pointer: 'takebackPointer',
  /** Never runs: see markers.ts. */
  marker: 'takebackMarker',
} as const;

export const SAGA_WORKFLOWS: string[] = [WORKFLOWS.plan, WORKFLOWS.live, WORKFLOWS.resume];

export const START_OPTIONS = {
  workflowIdReusePolicy: 'REJECT_DUPLICATE',
  // A worker that dies in a workflow task holds the saga up for this long.
  workflowTaskTimeout: '7 seconds',
} as const;

/** The engine's own activities. A tool's are named by `activityName`. */
export const ACTIVITIES = {
  check: 'takeback:check',
  /** Checks a plan that a live saga is to run as a branch. */
  checkBranch: 'takeback:check-branch',
  /** Prepares a batch of steps before their turn. */
  ahead: 'takeback:ahead',
  load: 'takeback:load',
  /** Persists a page of the journal. */
  record: 'takeback:record',
  deliver: 'takeback:deliver',
  compare: 'takeback:compare',
  /** Authorises a decision. */
  verify: 'takeback:verify',
  /** Stores the answer that came by an activity's task token. */
  relay: 'takeback:relay',
} as const;

export function activityName(kind: 'prepare' | 'run' | 'lookup' | 'undo' | 'verify', tool: string): string {
  return kind === 'run' ? tool : `${kind}:${tool}`;
}

/** Notices have a queue of their own, so that a slow receiver takes no slot from a saga. */
export const noticeQueue = (taskQueue: string): string => `${taskQueue}:notify`;

export const COMMAND_UPDATE = 'command';
export const LIVE_UPDATE = 'ask';
/** The failure types of a command's Update: it does not count, or the run is closing and its successor must be asked. */
export const COMMAND_REFUSED = 'TakebackRefused';
export const RUN_CLOSING = 'TakebackRunClosing';
export const LEDGER_QUERY = 'ledger';
/** Between a user's workflow and the saga that it runs as a child. */
export const PARENT_SIGNALS = { ask: 'takeback:ask', answer: 'takeback:answer' } as const;
/** A worker tells a saga that it holds a late answer. The signal only prompts a lookup, so anyone may send it. */
export const LATE_ANSWER_SIGNAL = 'takeback:late-answer';
export const GATE_TOOL = 'takeback.gate';
export const RELEASE_SIGNAL = 'release';
export const MEMO_KEY = 'takeback';

/** Each search attribute, with its type as the Temporal CLI spells it. */
export const SEARCH_ATTRIBUTES = {
  TakebackStatus: 'Keyword',
  TakebackAgent: 'Keyword',
  TakebackTool: 'KeywordList',
} as const;

/** Joins a saga's id to the suffix of a follow-up workflow. A plan's id may not contain it. */
export const FOLLOW_UP_MARK = '~undo-';

/** The heartbeat of an undo that has compared the state and is about to send its request. */
export const SENDING = 'sending';

/** The local activity through which a user's workflow reads a large result. Temporal stores this name. */
export const FULL_RESULT_ACTIVITY = 'takeback:result';
/** The one through which it learns how an outer saga ended, once that saga can no longer answer. */
export const STATUS_ACTIVITY = 'takeback:status';
