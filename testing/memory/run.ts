// What the server knows of one run of a workflow.
import { type FollowUp, followUpId, parseFollowUpId } from '../../contract/protocol/follow-up.js';
import type { Ledger } from '../../contract/ledger/ledger.js';
import type { ResumeRequest, RunRef } from '../../contract/protocol/messages.js';
import { WORKFLOWS } from '../../contract/protocol/names.js';
import { emptyHistory } from './history.js';

export type RunStatus = 'RUNNING' | 'COMPLETED' | 'FAILED' | 'TERMINATED' | 'CONTINUED_AS_NEW' | 'TIMED_OUT';

export interface StartOptions {
  workflowId: string;
  taskQueue: string;
  args?: unknown[];
  memo?: Record<string, unknown>;
  /** Allows the id of a workflow that has closed. */
  reuseId?: boolean;
  executionTimeout?: number;
}

export class Run {
  readonly workflowId: string;
  readonly taskQueue: string;
  readonly args: unknown[];
  memo: Record<string, unknown>;
  status: RunStatus = 'RUNNING';
  /** `how` is set when it was cut off from outside; `next` when it continued as new. */
  closed: { at: number; how?: string; next?: string } | undefined;
  /** When a reset made this run. */
  resetAt: number | undefined;
  /** Whether the workflow has handled all that has reached it. */
  caughtUp = false;
  /** Everything that goes into the history is given to this. */
  readonly history = emptyHistory();
  /** The size of the history, counted as Temporal does. */
  readonly size = { events: 1, bytes: 0 };

  constructor(
    readonly type: string,
    { workflowId, taskQueue, args = [], memo = {} }: StartOptions,
    readonly runId: string,
    readonly firstRunId: string,
    readonly startedAt: number,
  ) {
    this.workflowId = workflowId;
    this.taskQueue = taskQueue;
    this.args = this.write(args, 0);
    this.memo = memo;
  }

  /** Absent until the run has persisted a ledger. That of a reset run never counts. */
  get ledger(): Ledger | undefined {
    return this.resetAt === undefined ? this.history.ledger : undefined;
  }

  /** Where a resumed run takes its ledger from. */
  get from(): RunRef | undefined {
    return this.type === WORKFLOWS.resume ? (this.args[0] as ResumeRequest).from : undefined;
  }

  /** The input of a run that began with a plan. */
  get plan(): { value: unknown; options: unknown } | undefined {
    return this.type === WORKFLOWS.plan ? { value: this.args[0], options: this.args[1] } : undefined;
  }

  get nextFollowUpId(): string {
    const first: FollowUp = { saga: this.workflowId, number: 0, origin: this.firstRunId.slice(-8) };
    const last = parseFollowUpId(this.workflowId) ?? first;
    return followUpId({ ...last, number: last.number + 1 });
  }

  /** Counts a payload and its events, and returns what a reader would get: a copy that has been through JSON. */
  write<T>(value: T, events: number): T {
    this.size.events += events;
    return copyAsJson(value, this.size) as T;
  }
}

/** What `JSON.parse(JSON.stringify(value))` gives, in a third of the time. It adds about the length of that text to `size`. */
export function copyAsJson(value: unknown, size = { bytes: 0 }): unknown {
  size.bytes += typeof value === 'string' ? value.length + 3 : 4;
  if (typeof value === 'string' || typeof value === 'boolean' || value === null || value === undefined) return value;
  if (Array.isArray(value)) {
    const items = [];
    for (const item of value) items.push(copyAsJson(item, size) ?? null);
    return items;
  }
  if (typeof value === 'number' && Number.isFinite(value)) return value + 0;
  if (Object.getPrototypeOf(value) !== Object.prototype || Object.hasOwn(value, '__proto__')) {
    const text = JSON.stringify(value) as string | undefined;
    size.bytes += text?.length ?? 0;
    return text && JSON.parse(text);
  }
  const copy: Record<string, unknown> = {};
  for (const key in value) {
    const item = copyAsJson((value as Record<string, unknown>)[key], size);
    if (item === undefined) continue;
    copy[key] = item;
    size.bytes += key.length + 3;
  }
  return copy;
}
