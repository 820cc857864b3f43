// A fault quotes what it objects to, and an invalid plan's ledger has no steps by which to redact that later.
import type { Catalog } from '../catalog.js';
import type { Fault } from '../errors.js';
import type { JsonObject } from '../json.js';
import { Scrubber } from '../scrub.js';
import { secretsIn } from '../secrets.js';

/** A step whose tool is unknown was meant for one of the others, so all their names count in it. */
export function secretNames({ tools }: Catalog): { all: string[]; namesOf: (tool: string) => string[] | undefined } {
  const all = [...tools.values()].flatMap(({ tool }) => tool.secrets ?? []);
  return { all, namesOf: (name) => (tools.has(name) ? tools.get(name)?.tool.secrets : all) };
}

export function withoutSecrets(
  steps: { tool: string; written: unknown }[],
  context: JsonObject | undefined,
  catalog: Catalog,
): (faults: Fault[]) => Fault[] {
  const { all, namesOf } = secretNames(catalog);
  return (faults) => {
    if (faults.length === 0 || all.length === 0) return faults;
    const inSteps = steps.flatMap(({ tool, written }) => secretsIn(written, namesOf(tool), 'args'));
    const scrubber = new Scrubber([...inSteps, ...secretsIn(context, all, 'context')]);
    return faults.map(({ path, message }) => ({ path, message: scrubber.text(message) }));
  };
}
