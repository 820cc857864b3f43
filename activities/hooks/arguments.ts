import type { CatalogEntry } from '../../contract/catalog/catalog.js';
import { type Fault, formatFault, TakebackError } from '../../contract/errors.js';
import { isObject, type Json } from '../../contract/common/json.js';
import { maskFaults, withheldFaults, withLiterals } from '../../contract/secrets/masks.js';
import { unmask } from '../../contract/secrets/unmask.js';
import type { Work } from '../../contract/protocol/messages.js';
import { readArgumentText } from '../../contract/plan/read/argument-text.js';
import { resolveArguments } from '../../contract/plan/arguments.js';
import { capped, faultAt, under } from '../../contract/plan/faults.js';

/** The arguments of a call to be prepared: `args` with their references resolved, and `value` as its hooks get them. */
export async function argumentsOf(
  work: Work,
  entry: CatalogEntry,
): Promise<{ args: Json; value: unknown } | { faults: Fault[] }> {
  const resolved = work.edit
    ? await editedArguments(work.edit, work.args, entry)
    : work.results
      ? await resolve(work, entry)
      : work;
  if ('faults' in resolved) return resolved;
  const parsed = await entry.input.parse(resolved.args);
  return 'faults' in parsed ? parsed : { args: resolved.args, value: parsed.value };
}

/** An operator's arguments in place of `replaced`. They are data: nothing in them refers to another step. */
export async function editedArguments(
  edit: NonNullable<Work['edit']>,
  replaced: Json,
  { input }: CatalogEntry,
): Promise<{ args: Json } | { faults: Fault[] }> {
  if (!isObject(edit.args)) return { faults: [faultAt(['args'], 'expected an object with all the arguments')] };
  const { args, faults } = unmask(edit.args, edit.shownArgs, replaced);
  if (faults.length > 0) return { faults: capped(under(['args'], faults)) };
  return resolveArguments({ $literal: args }, new Map(), input);
}

/** A live call may hold the text that a model wrote. Its faults go into the ledger, so they quote none of it. */
function asValue(args: Json): { args: Json } | { faults: Fault[] } {
  try {
    return { args: typeof args === 'string' ? readArgumentText(args, { quote: false }) : args };
  } catch (error) {
    if (!(error instanceof TakebackError)) throw error;
    return { faults: error.faults.map((fault) => ({ path: 'args', message: formatFault(fault) })) };
  }
}

/** Done once for each call. From then on, a `[redacted]` in its arguments is literal text. */
async function resolve(work: Work, { input, tool }: CatalogEntry): Promise<{ args: Json } | { faults: Fault[] }> {
  const given = asValue(work.args);
  if ('faults' in given) return given;
  const masks = maskFaults(given.args, tool);
  if (masks.length > 0) return { faults: under(['args'], masks) };
  const args = withLiterals(given.args);
  // A live call has no earlier steps to refer to, so whatever looks like a reference is data.
  const resolved = await resolveArguments(
    work.first && work.argsFrom !== 'plan' ? { $literal: args } : args,
    new Map(work.results),
    input,
  );
  if ('faults' in resolved || !work.results?.length || tool.reversibility === 'read') return resolved;
  const withheld = withheldFaults(resolved.args);
  return withheld.length > 0 ? { faults: under(['args'], withheld) } : resolved;
}
