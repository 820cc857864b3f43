// Reads a model's arguments before anything is sent, so that a call that is broken or unfinished leaves no step.
import type { z } from 'zod';
import { type Fault, formatFault, TakebackError } from '../../contract/errors.js';
import { readCallArguments } from '../../contract/protocol/live-input.js';
import { readArgumentText } from '../../contract/plan/read/argument-text.js';
import { parseToolArguments } from '../../contract/plan/arguments.js';
import { capped, under } from '../../contract/plan/faults.js';
import { toolSchema } from '../../contract/plan/schema/index.js';
import { CUT_OFF } from '../../contract/plan/shapes.js';

/** What is known of how the model wrote a call. */
export interface Writing {
  /** Why the model stopped: the response's `stop_reason` or `finish_reason`. No call of a cut-off response runs. */
  stopReason?: string | null;
  /** @internal The text that a framework made the arguments from. It may have completed it, or dropped a part. */
  written?: string;
}

export const badArguments = (faults: Fault[]): TakebackError =>
  new TakebackError('usage', capped(faults).map(formatFault).join('; '));

export const isCutOff = (stopReason: unknown): stopReason is string =>
  typeof stopReason === 'string' && CUT_OFF.includes(stopReason.toLowerCase());

/** The arguments as a value. Throws `usage`, with the place of each fault. */
export function readArguments(given: unknown, { stopReason, written }: Writing = {}): unknown {
  if (isCutOff(stopReason))
    throw new TakebackError('usage', `the reply was cut off ("${stopReason}"), so the call may be incomplete`);
  try {
    if (written !== undefined) readArgumentText(written);
    return typeof given === 'string' ? readArgumentText(given) : (given ?? {});
  } catch (error) {
    if (!(error instanceof TakebackError)) throw error;
    throw badArguments(error.faults.map((fault) => ({ path: 'in the arguments', message: formatFault(fault) })));
  }
}

/** Repairs and checks the arguments of one of takeback's own tools, as a worker does for the others. */
export async function parseOwn<Schema extends z.ZodObject>(schema: Schema, args: unknown): Promise<z.output<Schema>> {
  const { parsed, faults } = await parseToolArguments(readCallArguments(args), toolSchema(schema), []);
  if (faults.length > 0) throw badArguments(under(['args'], faults));
  return parsed as z.output<Schema>;
}
