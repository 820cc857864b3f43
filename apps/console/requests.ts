// What the page may ask for. A decision names what the person saw: a gate's code, a stuck step, or a dry run.
import { z } from 'zod';
import { LIMITS } from '../../contract/limits.js';

export const MAX_BODY_BYTES = 4 * 1024 * 1024;
const MAX_TARGETS = 10_000;

export const name = z.string().min(1).max(1000);
export const reason = z.string().trim().min(1).max(LIMITS.textLength);
export const decision = z.strictObject({
  by: z.string().trim().min(1).max(LIMITS.nameLength).optional(),
  reason: reason.optional(),
});
export const many = <T extends z.ZodType>(target: T): z.ZodArray<T> => z.array(target).min(1).max(MAX_TARGETS);
