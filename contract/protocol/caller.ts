// Workers with different tools can share a task queue. Targets decide which of them may run an activity.
import { isObject } from '../common/json.js';
import { LIMITS } from '../limits.js';

/** What a client that has its own worker says about it, when it starts a plan or makes a call. */
export interface Caller {
  /** Each tool that its worker serves, with the tool's `target`, or '' if the tool has none. */
  targets: [tool: string, target: string][];
}

export const TARGET_LENGTH = 1000;

const isText = (value: unknown, limit: number): boolean => typeof value === 'string' && value.length <= limit;

/** The part of `given` that is about these tools, or all of it. Anything that is not a `Caller` gives nothing. */
export function callerFor(given: unknown, tools?: readonly unknown[]): Caller | undefined {
  if (!isObject(given) || !Array.isArray(given.targets)) return undefined;
  const named = new Set(tools);
  const entries = (given.targets as unknown[]).filter(
    (entry): entry is [string, string] =>
      Array.isArray(entry) &&
      entry.length === 2 &&
      isText(entry[0], LIMITS.nameLength) &&
      isText(entry[1], TARGET_LENGTH),
  );
  // A model's provider writes the dots of a name as "_".
  const targets = [...new Map(entries)].filter(
    ([tool]) => !tools || named.has(tool) || named.has(tool.replaceAll('.', '_')),
  );
  return targets.length > 0 ? { targets } : undefined;
}
