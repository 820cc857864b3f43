// Keeps secrets out of a plan's goal and faults. An invalid plan's ledger has no steps by which to redact them later.
import type { Catalog } from '../catalog.js';
import { credentialsIn } from '../../platform/credentials.js';
import type { Fault } from '../errors.js';
import type { JsonObject } from '../json.js';
import { Scrubber } from '../scrub.js';
import { givenSecrets } from '../secrets.js';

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
  return new Scrubber([...credentialsIn(), ...inSteps, ...givenSecrets(context, all, 'context')]);
}

export function withoutSecrets(
  steps: { tool: string; written: unknown }[],
  context: JsonObject | undefined,
  catalog: Catalog,
): (faults: Fault[]) => Fault[] {
  return (faults) => {
    if (faults.length === 0) return faults;
    const written = steps.map(({ tool, written: args }) => ({ tool, args }));
    const scrubber = planScrubber(written, context, catalog);
    return faults.map(({ path, message }) => ({ path, message: scrubber.text(message) }));
  };
}

/** For a client, which has each step's arguments and the secret names of all tools together. */
export function goalWithoutSecrets(goal: string, args: unknown[], names: string[]): string {
  return new Scrubber([...credentialsIn(), ...args.flatMap((each) => givenSecrets(each, names, 'args'))]).text(goal);
}
