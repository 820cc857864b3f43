import type { CatalogEntry } from '../contract/catalog.js';
import type { Fault } from '../contract/errors.js';
import type { Json } from '../contract/json.js';
import { maskFaults, withheldFaults, withLiterals } from '../contract/masks.js';
import type { Work } from '../contract/messages.js';
import { resolveArguments } from '../contract/plan/arguments.js';
import { under } from '../contract/plan/faults.js';

/** The arguments of a call to be prepared: `args` with their references resolved, and `value` as its hooks get them. */
export async function argumentsOf(
  work: Work,
  entry: CatalogEntry,
): Promise<{ args: Json; value: unknown } | { faults: Fault[] }> {
  const resolved = work.results ? await resolve(work, entry) : work;
  if ('faults' in resolved) return resolved;
  const parsed = await entry.input.parse(resolved.args);
  return 'faults' in parsed ? parsed : { args: resolved.args, value: parsed.value };
}

/** Done once for each call. From then on, a `[redacted]` in its arguments is the word itself. */
async function resolve(work: Work, { input, tool }: CatalogEntry): Promise<{ args: Json } | { faults: Fault[] }> {
  const masks = maskFaults(work.args, tool);
  if (masks.length > 0) return { faults: under(['args'], masks) };
  const args = withLiterals(work.args);
  // A live call has no earlier steps to refer to, so whatever looks like a reference is data.
  const resolved = await resolveArguments(work.first ? { $literal: args } : args, new Map(work.results), input);
  if ('faults' in resolved || !work.results?.length || tool.reversibility === 'read') return resolved;
  const withheld = withheldFaults(resolved.args);
  return withheld.length > 0 ? { faults: under(['args'], withheld) } : resolved;
}
