// Makes a tool out of Temporal activities that another worker already runs.
import type { z } from 'zod';
import { type ActivityHook, activityHook, MADE_OF_ACTIVITIES } from './activity-hooks.js';
import { type Duration, parseDuration } from './common/duration.js';
import { isObject } from './common/json.js';
import { excerpt, isLine } from './common/text.js';
import { type Fault, TakebackError } from './errors.js';
import type { HookContext, RunContext, UndoContext, Untyped } from './hook-contexts.js';
import type { Reversibility } from './ledger/ledger.js';
import { ACTIVITY_TIMES } from './protocol/other-workers.js';
import type { ArgsOf, Chosen, ToolBase } from './tool-fields.js';
import type { Schema, Tool, TypedTool } from './tool.js';

/** An activity's name, or its name with a mapping to its signature. */
export type Activity<Context> =
  | string
  | {
      name: string;
      /** The default is the tool's `taskQueue`. */
      taskQueue?: string;
      /** The activity's arguments, in order. */
      args?: (context: Context) => unknown[];
      /** Turns what the activity returned into what the hook should return. */
      returns?: (value: Untyped) => unknown;
    };

type ResultOf<Output> = Output extends z.ZodType ? z.input<Output> : Untyped;

export interface ActivityToolOptions<Input, Output> extends Omit<
  ToolBase<Input, Output, ResultOf<Output>, Untyped>,
  'run' | 'timeout' | 'target'
> {
  reversibility: Chosen<ArgsOf<Input>, Reversibility>;
  /** The task queue that the other worker polls, in takeback's namespace. */
  taskQueue: string;
  /** The effect. It is called as `activity(args, { key })`. */
  activity: Activity<RunContext<ArgsOf<Input>>>;
  /** The compensation. It is called as `undoActivity(args, { key, result })`, with `before` too if there is a snapshot. */
  undoActivity?: Activity<UndoContext<ArgsOf<Input>, ResultOf<Output>>>;
  /** In place of `lookup`. It is called as `lookupActivity(args, { key })`, and returns `{ result }` or null. */
  lookupActivity?: Activity<HookContext<ArgsOf<Input>> & { before: Untyped }>;
  /** In place of `snapshot`. It is called as `snapshotActivity(args, { key })`. */
  snapshotActivity?: Activity<HookContext<ArgsOf<Input>> & { result?: ResultOf<Output> }>;
  /** The start-to-close timeout of the call and of the undo. The default is 30 seconds. With more, a slow step is deferred. */
  timeout?: Duration;
  /** Set it only if the call and the undo send heartbeats. A dead worker is then noticed before `timeout`. */
  heartbeatTimeout?: Duration;
  /** Sends the arguments unencrypted although there are encryption keys, or although the tool has `secrets`. */
  plaintext?: boolean;
}

const FIELDS = {
  run: 'activity',
  undo: 'undoActivity',
  lookup: 'lookupActivity',
  snapshot: 'snapshotActivity',
} as const;
const LONGEST_TIMEOUT = 364 * 86_400_000;

type Options = ActivityToolOptions<Schema, Schema>;

function faultsIn(options: Options): Fault[] {
  const faults: Fault[] = [];
  const given = options as unknown as Record<string, unknown>;
  const expect = (path: string, value: unknown, fits: boolean, what: string, required = false): void => {
    if (value === undefined ? !required : fits) return;
    const message = value === undefined ? `missing; expected ${what}` : `expected ${what}, got ${excerpt(value, 80)}`;
    faults.push({ path, message });
  };
  expect('taskQueue', given.taskQueue, isLine(given.taskQueue), "the other worker's task queue", true);
  expect('plaintext', given.plaintext, typeof given.plaintext === 'boolean', 'true or false');
  for (const path of ['timeout', 'heartbeatTimeout']) {
    const millis = parseDuration(given[path]) ?? 0;
    expect(path, given[path], millis > 0 && millis <= LONGEST_TIMEOUT, 'a duration from "1ms" to "364d"');
  }
  for (const [hook, path] of Object.entries(FIELDS)) {
    const activity = given[path];
    const isWrite = hook === 'run' || hook === 'undo';
    if (given[hook] !== undefined && (isWrite || activity !== undefined))
      faults.push({ path: hook, message: `${path} takes its place; remove it` });
    if (!isObject(activity)) {
      const isRequired =
        hook === 'run' || (isWrite && ['staged', 'compensable'].includes(given.reversibility as string));
      expect(path, activity, isLine(activity), "an activity's name, or { name, args }", isRequired);
      continue;
    }
    const { name, taskQueue, args, returns, ...unknown } = activity;
    expect(`${path}.name`, name, isLine(name), "the activity's name", true);
    expect(`${path}.taskQueue`, taskQueue, isLine(taskQueue), 'a task queue');
    expect(`${path}.args`, args, typeof args === 'function', 'a function that returns a list');
    expect(`${path}.returns`, returns, typeof returns === 'function', 'a function');
    for (const field of Object.keys(unknown))
      faults.push({ path: `${path}.${field}`, message: 'unknown field; use name, taskQueue, args or returns' });
  }
  if (given.target !== undefined) faults.push({ path: 'target', message: 'taskQueue takes its place; remove it' });
  return faults;
}

/** What is absent is left out, since some languages refuse a field that they do not expect. */
function usualArguments(hook: ActivityHook): (context: Record<string, unknown>) => unknown[] {
  return (context) => {
    const { args, key, done, restKey } = context;
    const ofUndo = hook === 'undo' && { result: context.result, before: context.before };
    return [args, { key, ...ofUndo, ...(done !== undefined && { done, restKey }) }];
  };
}

/** Declares a tool whose call and undo are Temporal activities of another worker, which needs no change. */
export function activityTool<
  Input extends Schema | undefined = undefined,
  Output extends Schema | undefined = undefined,
  Name extends string = string,
>(options: ActivityToolOptions<Input, Output> & { name: Name }): TypedTool<NoInfer<Name>, Input, ResultOf<Output>>;
export function activityTool(options: Options): Tool {
  const faults = isObject(options) ? faultsIn(options) : [{ path: '', message: 'expected an object' }];
  if (faults.length > 0)
    throw new TakebackError('invalid-config', `activityTool ${excerpt(options?.name)} is not valid.`, { faults });

  const { taskQueue, activity, undoActivity, lookupActivity, snapshotActivity, ...others } = options;
  const { heartbeatTimeout, plaintext, ...fields } = others;
  const timeout = parseDuration(options.timeout) ?? ACTIVITY_TIMES.timeout;
  const write = { timeout, heartbeatTimeout: parseDuration(heartbeatTimeout) };
  const read = { timeout: Math.min(timeout, ACTIVITY_TIMES.timeout) };
  const hookFor = (hook: ActivityHook, given: Activity<Untyped>): ReturnType<typeof activityHook> => {
    const own = typeof given === 'string' ? { name: given } : given;
    return activityHook({
      ...own,
      ...(hook === 'run' || hook === 'undo' ? write : read),
      hook,
      plaintext,
      taskQueue: own.taskQueue ?? taskQueue,
      args: own.args ?? usualArguments(hook),
    });
  };
  return {
    ...fields,
    ...{ [MADE_OF_ACTIVITIES]: true },
    run: hookFor('run', activity),
    ...(undoActivity && { undo: hookFor('undo', undoActivity) }),
    ...(lookupActivity && { lookup: hookFor('lookup', lookupActivity) }),
    ...(snapshotActivity && { snapshot: hookFor('snapshot', snapshotActivity) }),
    // An attempt outlasts its activity. So its lock, and the rules for settling, hold even if takeback's worker dies.
    timeout: ACTIVITY_TIMES.toStart + timeout + ACTIVITY_TIMES.slack,
    target: `activity:${taskQueue}`,
  };
}
