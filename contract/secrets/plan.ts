// Keeps secrets out of a plan's goal and faults. An invalid plan's ledger has no steps by which to redact them later.
import type { Catalog } from '../catalog/catalog.js';
import type { JsonObject } from '../common/json.js';
import { Scrubber } from './scrub.js';
import { findCredentials } from './credentials.js';
import { givenSecrets } from './redact.js';

/** A step whose tool is unknown was meant for one of the others, so all their names count in it. */
export function secretNames({ tools }: Catalog): { all: string[]; namesOf: (tool: string) => string[] | undefined } {
  const all = [...tools.values()].flatMap(({ tool }) => tool.secrets ?? []);
  return { all, namesOf: (name) => (tools.has(name) ? tools.get(name)?.tool.secrets : all) };
}

/** Knows the secrets in a plan's arguments, in its context and in this process's environment. */
export function planScrubber(
  steps: { tool: string; args: unknown }[],
  context: JsonObject | undefined,
  catalog: Catalog,
): Scrubber {
  const { all, namesOf } = secretNames(catalog);
  const inSteps = steps.flatMap(({ tool, args }) => givenSecrets(args, namesOf(tool), 'args'));
  return new Scrubber([...findCredentials(process.env), ...inSteps, ...givenSecrets(context, all, 'context')]);
}
