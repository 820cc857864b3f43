import type { Catalog, CatalogEntry } from '../catalog/catalog.js';
import { messageOf, TakebackError, type Fault } from '../errors.js';
import type { Json } from '../common/json.js';
import type { Identity } from '../ledger/ledger.js';
import { maskFaults } from '../secrets/masks.js';
import { mask } from '../secrets/redact.js';
import { suggest } from '../common/suggest.js';
import { excerpt, oneLine } from '../common/text.js';
import { parseToolArguments, sizeFaults } from './arguments.js';
import { capped, faultAt, formatPath, under } from './faults.js';
import type { KnownArguments } from './predict-resources.js';
import { planScrubber, secretNames } from '../secrets/plan.js';
import { describeTypes, SchemaView } from './schema/view.js';
import { loadPlan } from './read/index.js';
import { type ScopedStep, scopeFindings } from './scope.js';
import { normalize, type Heading } from './shapes.js';
import { restore, substitute, type Hole, type Lookup } from './substitute.js';
import { groupWarnings, orderWarnings, templateWarnings } from './warnings.js';

export interface CheckedPlan extends Heading {
  /** With each tool's own name, and repaired arguments that still hold their references. Run them only if no fault. */
  steps: { id: string; tool: string; args: Json; group?: number }[];
  faults: Fault[];
  warnings: Fault[];
}

type Earlier = Map<string, CatalogEntry | undefined>;

/** Providers allow no dots in a tool's name. A catalog has no two names that differ only so. */
function findTool(name: string, { tools }: Catalog): CatalogEntry | undefined {
  return tools.get(name) ?? [...tools.values()].find(({ tool }) => tool.name.replaceAll('.', '_') === name);
}

function lookupOutput(earlier: Earlier, ids: Set<string>, alongside: Set<string>): Lookup {
  // A suggestion takes a pass over every id, so a flood of bad references gets only a few.
  let hints = 200;
  return ({ step, path }) => {
    if (alongside.has(step)) return { fault: `step ${excerpt(step)} is in the same group; move this one after it` };
    if (!earlier.has(step)) {
      if (ids.has(step)) return { fault: `step ${excerpt(step)} has not run yet; refer only to earlier steps` };
      return { fault: `no step has the id ${excerpt(step)}${hints-- > 0 ? suggest(step, earlier.keys()) : ''}` };
    }
    const entry = earlier.get(step);
    if (!entry?.output) return {};
    let view = SchemaView.of(entry.output.jsonSchema);
    for (const [index, key] of path.entries()) {
      const member = view.member(key);
      if (member.absent) {
        const place = formatPath(path.slice(0, index + 1));
        return { fault: `the result of ${entry.tool.name} has no ${place}${suggest(String(key), view.keys)}` };
      }
      view = member;
    }
    return { types: view.types };
  };
}

function typeMismatches(holes: Hole[], value: unknown, { input }: CatalogEntry): Fault[] {
  const view = SchemaView.of(input.jsonSchema);
  return holes.flatMap(({ path, types, source }) => {
    const target = view.at(path, value);
    if (!types || !target.types || types.some((type) => target.allows(type))) return [];
    const advice = target.allows('string') && !types.includes('object') ? '; "$join" makes text of a number' : '';
    const mismatch = `expected ${describeTypes(target.types)}, but ${excerpt(source, 80)} is ${describeTypes(types)}`;
    return [faultAt(path, mismatch + advice)];
  });
}

async function checkArguments(
  args: Json,
  entry: CatalogEntry | undefined,
  lookup: Lookup,
): Promise<{ args: Json; faults: Fault[]; known?: KnownArguments }> {
  const oversize = sizeFaults(args);
  if (oversize.length > 0) return { args, faults: oversize };
  const { value, holes, faults } = substitute(args, lookup);
  if (!entry) return { args, faults };
  const places = holes.map(({ path }) => path);
  const validated = await parseToolArguments(value, entry.input, places);
  return {
    args: restore(validated.repaired, holes),
    faults: [
      ...faults,
      ...maskFaults(args, entry.tool),
      ...typeMismatches(holes, validated.repaired, entry),
      ...validated.faults,
    ],
    known: { repaired: validated.repaired, parsed: validated.parsed, holes: places },
  };
}

async function check(plan: Json, catalog: Catalog, caller: Identity | undefined): Promise<CheckedPlan> {
  const { heading, steps: drafts, faults, warnings } = normalize(plan);
  const earlier: Earlier = new Map();
  const alongside = new Set<string>();
  const lookup = lookupOutput(earlier, new Set(drafts.map(({ id }) => id)), alongside);
  const steps: CheckedPlan['steps'] = [];
  const placed: ScopedStep[] = [];
  for (const { id, tool, args, at, group } of drafts) {
    if (group !== steps.at(-1)?.group) alongside.clear();
    const entry = tool === undefined ? undefined : findTool(tool, catalog);
    if (tool !== undefined && !entry) {
      faults.push(faultAt(at.tool, `unknown tool ${excerpt(tool)}${suggest(tool, catalog.tools.keys())}`));
    }
    const checked =
      args === undefined ? { args: {}, faults: [], known: undefined } : await checkArguments(args, entry, lookup);
    for (const fault of under(at.args, checked.faults)) faults.push(fault);
    for (const warning of templateWarnings(args, at.args, earlier)) warnings.push(warning);
    steps.push({ id, tool: entry?.tool.name ?? tool ?? '', args: checked.args, group });
    if (group !== undefined) alongside.add(id);
    const known = checked.faults.length === 0 ? checked.known : undefined;
    if (entry) placed.push({ id, path: at.step, entry, group, known });
    earlier.set(id, entry);
  }
  const scoped = caller ? scopeFindings(placed, catalog, caller) : { faults: [], warnings: [] };
  const written = steps.map(({ tool }, index) => ({ tool, args: drafts[index]?.args }));
  const all = capped([...faults, ...scoped.faults]);
  const scrubber = all.length > 0 ? planScrubber(written, caller?.context, catalog) : undefined;
  return {
    ...heading,
    steps,
    faults: scrubber ? all.map(({ path, message }) => ({ path, message: scrubber.text(message) })) : [],
    warnings: capped([
      ...orderWarnings(placed, catalog),
      ...groupWarnings(placed, catalog),
      ...warnings,
      ...scoped.warnings,
    ]),
  };
}

/**
 * Finds every fault of a plan that can be found before its first effect. Never throws, whatever `plan` is. Given the
 * `caller` that the host named, it checks the scopes too, as a worker always does.
 */
export async function checkPlan(plan: unknown, catalog: Catalog, caller?: Identity): Promise<CheckedPlan> {
  try {
    return await check(loadPlan(plan), catalog, caller);
  } catch (error) {
    const known = error instanceof TakebackError && error.faults.length > 0;
    const faults = known ? error.faults : [faultAt([], `the plan could not be checked: ${oneLine(messageOf(error))}`)];
    return { steps: [], faults, warnings: [] };
  }
}

/** A checked plan, for showing. */
export function redactPlan<Plan extends CheckedPlan>(plan: Plan, catalog: Catalog): Plan {
  const { namesOf } = secretNames(catalog);
  const scrubber = planScrubber(plan.steps, undefined, catalog);
  const text = (sentence: string): string => scrubber.text(sentence);
  const hide = (fault: Fault): Fault => ({ ...fault, message: text(fault.message) });
  return {
    ...plan,
    goal: plan.goal && text(plan.goal),
    steps: plan.steps.map((step) => ({ ...step, args: mask(step.args, namesOf(step.tool), 'args', text) })),
    faults: plan.faults.map(hide),
    warnings: plan.warnings.map(hide),
  };
}
