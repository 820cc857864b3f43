// The parts that the toolkits check their options with.
import { z } from 'zod';
import { TakebackError } from '../contract/errors.js';
import { faultAt } from '../contract/plan/faults.js';

export const hook = z.custom((value) => typeof value === 'function', 'expected a function');

/** A field of the tool contract that no option may replace. */
export const own = z.never('the toolkit supplies this field').optional();

/** A field that the config's own check judges, once it is on a tool. */
export const passedOn = z.unknown().optional();

export function mustFit(toolkit: string, shape: z.ZodType, options: unknown): void {
  const issues = shape.safeParse(options).error?.issues ?? [];
  const faults = issues.map(({ path, message }) => faultAt(path.map(String), message));
  if (faults.length > 0)
    throw new TakebackError('invalid-config', `The options of ${toolkit}() are not valid.`, { faults });
}
