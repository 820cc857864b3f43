import type { CatalogEntry } from '../contract/catalog.js';
import type { Fault } from '../contract/errors.js';
import type { Json } from '../contract/json.js';
import type { Work } from '../contract/messages.js';
import { resolveArguments } from '../contract/plan/arguments.js';

/** The arguments of a call to be prepared: `args` with their references resolved, and `value` as its hooks get them. */
export async function argumentsOf(
  work: Work,
  { input }: CatalogEntry,
): Promise<{ args: Json; value: unknown } | { faults: Fault[] }> {
  // A live call has no earlier steps to refer to, so whatever looks like a reference is data.
  const written = work.first ? { $literal: work.args } : work.args;
  const resolved = work.results ? await resolveArguments(written, new Map(work.results), input) : work;
  if ('faults' in resolved) return resolved;
  const parsed = await input.parse(resolved.args);
  return 'faults' in parsed ? parsed : { args: resolved.args, value: parsed.value };
}
