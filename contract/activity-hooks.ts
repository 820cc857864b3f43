// A hook that runs an activity on another worker. The worker that calls the hook supplies the means.
import { TakebackError } from './errors.js';
import type { HookContext, Untyped } from './hook-contexts.js';
import type { Tool } from './tool.js';

export const ACTIVITY_HOOKS = ['run', 'undo', 'lookup', 'snapshot'] as const;
export type ActivityHook = (typeof ACTIVITY_HOOKS)[number];

/** A checked activity. Its times are in milliseconds. */
export interface ActivitySpec {
  hook: ActivityHook;
  name: string;
  taskQueue: string;
  timeout: number;
  heartbeatTimeout?: number;
  plaintext?: boolean;
  args: (context: Untyped) => unknown;
  returns?: (value: unknown) => unknown;
}

export type ActivitySpecs = Partial<Record<ActivityHook, ActivitySpec>>;

// Registered symbols, since a config may import another copy of takeback than the one that runs it.
const SPEC = Symbol.for('takeback.activity');
export const CALL_ACTIVITY: unique symbol = Symbol.for('takeback.call-activity');

/** What a worker adds to each hook's context. */
export interface CallsActivities {
  [CALL_ACTIVITY]: (spec: ActivitySpec, context: HookContext) => Promise<unknown>;
}

export function activityHook(spec: ActivitySpec): (context: HookContext) => Promise<Untyped> {
  function hook(context: HookContext & Partial<CallsActivities>): Promise<unknown> {
    const call = context[CALL_ACTIVITY];
    if (call) return call(spec, context);
    const message = `Only a worker can call the activity ${spec.name}. In a test, use testClient with \`activities\`.`;
    return Promise.reject(new TakebackError('usage', message));
  }
  return Object.assign(hook, { [SPEC]: spec });
}

/** A copy of the tool keeps this, also if its hooks are wrapped. */
export const MADE_OF_ACTIVITIES = Symbol.for('takeback.activity-tool');

export function callsActivities(entries: Iterable<{ tool: Tool; activities?: ActivitySpecs }>): boolean {
  return [...entries].some(({ tool, activities }) => activities !== undefined || MADE_OF_ACTIVITIES in tool);
}

/** The hooks that are nothing but an activity. One that someone has wrapped may do more, so its record proves nothing. */
export function activitiesOf(tool: Tool): ActivitySpecs | undefined {
  const found = ACTIVITY_HOOKS.flatMap((hook) => {
    const spec = Reflect.get(Object(tool[hook]) as object, SPEC) as ActivitySpec | undefined;
    return spec?.hook === hook ? [[hook, spec] as const] : [];
  });
  return found.length > 0 ? Object.fromEntries(found) : undefined;
}
