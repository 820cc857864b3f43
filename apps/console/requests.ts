// What the page may ask for. A decision names what the person saw: a gate's code, a stuck step, or a dry run.
import { z } from 'zod';
import { RESOLUTIONS, type StuckCause } from '../../contract/ledger/ledger.js';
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
const cause = name.transform((text) => text as StuckCause);

export const requests = {
  saga: z.strictObject({ id: name }),
  dryRun: z.strictObject({ id: name, to: name.optional(), force: z.stringbool().optional() }),
  retry: decision.extend({ targets: many(z.strictObject({ id: name, step: name.optional(), cause })) }),
  resolve: decision.extend({
    id: name,
    step: name.optional(),
    since: name,
    as: z.enum(RESOLUTIONS),
    reason,
    /** JSON as it was typed, so that no digit is lost on the way. */
    result: z.string().max(LIMITS.valueBytes).optional(),
  }),
  undo: decision.extend({
    id: name,
    to: name.optional(),
    force: z.boolean().optional(),
    step: name.optional(),
    since: name.optional(),
    /** The steps that the dry run said it would undo. */
    seen: z.array(name),
  }),
};
