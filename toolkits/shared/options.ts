// What every toolkit's options are made of, and how they are checked.
import { z } from 'zod';
import { TakebackError } from '../../contract/errors.js';
import { faultAt } from '../../contract/plan/faults.js';
import type { Objection, Tool } from '../../contract/tool.js';

export type Awaitable<T> = T | Promise<T>;

/** A tool's hooks, typed by a toolkit's context before the call and after it. */
export interface TypedHooks<Before, After> {
  guards?: Record<string, (context: Before) => Awaitable<Objection>>;
  postconditions?: Record<string, (context: After) => Awaitable<Objection>>;
  confirm?: boolean | ((context: Before) => Awaitable<boolean>);
  preview?: (context: Before) => unknown;
  describe?: (context: Before) => Awaitable<string>;
  describeUndo?: (context: After) => Awaitable<string>;
}

export const hook = z.custom((value) => typeof value === 'function', 'expected a function');

/** A field of the tool that no option may replace. */
export const supplied = z.never('the toolkit supplies this field').optional();

/** A field that is copied to the tool, and checked there with the rest of the config. */
export const unchecked = z.unknown().optional();

/** `what` is the function that was given them, such as `http()`. */
export function checkOptions(what: string, schema: z.ZodType, options: unknown): void {
  const issues = schema.safeParse(options ?? {}).error?.issues ?? [];
  const faults = issues.map(({ path, message }) => faultAt(path.map(String), message));
  if (faults.length > 0) throw new TakebackError('invalid-config', `The options of ${what} are not valid.`, { faults });
}

type Checks = Pick<Tool, 'guards' | 'undoGuards' | 'postconditions'>;

/** A tool's own fields replace the defaults, but its guards, undo guards and postconditions are added to theirs. */
export function withDefaults<A extends Checks, B extends Checks>(defaults: A | undefined, own: B): A & B {
  return {
    ...(defaults as A),
    ...own,
    guards: { ...defaults?.guards, ...own.guards },
    undoGuards: { ...defaults?.undoGuards, ...own.undoGuards },
    postconditions: { ...defaults?.postconditions, ...own.postconditions },
  };
}
