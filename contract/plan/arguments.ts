import { setImmediate as nextTurn } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Fault } from '../errors.js';
import { isObject, jsonBytes, type Json } from '../common/json.js';
import { formatBytes, LIMITS } from '../limits.js';
import { suggest } from '../common/suggest.js';
import { excerpt } from '../common/text.js';
import { capped, faultAt, formatPath, under, type Path } from './faults.js';
import type { SchemaView } from './schema/view.js';
import { ignoredKeys, repair } from './schema/repair.js';
import type { ToolSchema } from './schema/index.js';
import { substitute, type Lookup } from './substitute.js';
import { copyOf, hasMembers, mapMembers, memberOf, toJson } from './values.js';

const TOO_LARGE = `the arguments are larger than ${formatBytes(LIMITS.wholeValueBytes)}; pass large values by name`;

export function sizeFaults(args: unknown): Fault[] {
  return jsonBytes(args) > LIMITS.wholeValueBytes ? [faultAt([], TOO_LARGE)] : [];
}

const TURN_MS = 50;
let turnBegan = 0;

/** Lets the worker's other sagas have a turn between two passes over a large value. */
async function shareEventLoop(): Promise<void> {
  if (performance.now() - turnBegan < TURN_MS) return;
  await nextTurn();
  turnBegan = performance.now();
}

/** Repairs and validates arguments that hold no references. `holes` are the places whose values are not known yet. */
export async function parseToolArguments(
  value: unknown,
  input: ToolSchema,
  holes: Path[],
): Promise<{ repaired: unknown; parsed: unknown; faults: Fault[] }> {
  const { view } = input;
  await shareEventLoop();
  const repaired = repair(value, view);
  // A zod transform may change its input in place.
  const outcome = await input.parse(input.strips ? copyOf(repaired) : repaired, holes);
  await shareEventLoop();
  const parsed = 'value' in outcome ? outcome.value : undefined;
  const ignored = ignoredKeys(repaired, parsed, view, input.strips);
  const reported = new Set(ignored.map(({ path }) => path));
  const invalid = 'faults' in outcome ? outcome.faults.filter(({ path }) => !reported.has(path)) : [];
  return { repaired, parsed, faults: [...ignored, ...invalid] };
}

function lookupIn(results: ReadonlyMap<string, Json>): Lookup {
  let bytes = 0;
  // A suggestion takes a pass over every key, so a flood of bad references gets only a few.
  let hints = 20;
  return ({ step, path }): ReturnType<Lookup> => {
    if (bytes > LIMITS.wholeValueBytes) return {};
    let value: unknown = results.get(step);
    if (value === undefined) return { fault: `step ${excerpt(step)} has no result to take this from` };
    for (const [index, key] of path.entries()) {
      const member = memberOf(value, key);
      if (member === undefined) {
        const hint = isObject(value) && hints-- > 0 ? suggest(String(key), Object.keys(value)) : '';
        return { fault: `the result of step ${excerpt(step)} has no ${formatPath(path.slice(0, index + 1))}${hint}` };
      }
      value = member;
    }
    // Counted as it grows, since many references to one large result could fill the memory.
    bytes += jsonBytes(value);
    return bytes > LIMITS.wholeValueBytes ? { fault: TOO_LARGE } : { value: value as Json };
  };
}

/** The places in `args` that refer to a null. */
function nullsFrom(results: ReadonlyMap<string, Json>, args: Json): Path[] {
  const lookup = lookupIn(results);
  const { holes } = substitute(args, (reference) => {
    const found = lookup(reference);
    return 'value' in found && found.value === null ? {} : found;
  });
  return holes.map(({ path }) => path);
}

/** `given`, with the declared keys that only `parsed` has. */
function addDefaults(given: unknown, parsed: unknown, view: SchemaView): unknown {
  if (!hasMembers(given) || view.opaque) return given;
  const narrowed = view.narrow(given);
  const own = mapMembers(given, (member, key) => addDefaults(member, memberOf(parsed, key), narrowed.member(key)));
  if (!isObject(own)) return own;
  return { ...Object.fromEntries(narrowed.keys.map((key) => [key, memberOf(parsed, key)])), ...own };
}

/** The JSON to store. It has the defaults filled in, and parses to the same value again, so no transform runs twice. */
async function toStored(repaired: unknown, parsed: unknown, input: ToolSchema): Promise<Json> {
  if (isDeepStrictEqual(parsed, repaired)) return parsed as Json;
  for (const candidate of [(): unknown => parsed, (): unknown => addDefaults(repaired, parsed, input.view)]) {
    try {
      const json = toJson(candidate());
      const again = await parseToolArguments(json, input, []);
      const stable = isDeepStrictEqual(again.repaired, json) && isDeepStrictEqual(again.parsed, parsed);
      if (stable && again.faults.length === 0) return json;
    } catch {
      // A transform made something that JSON cannot hold.
    }
  }
  try {
    const json = toJson(await input.withHiddenDefaults(repaired));
    if ((await parseToolArguments(json, input, [])).faults.length === 0) return json;
  } catch {
    // A default is something that JSON cannot hold.
  }
  return copyOf(repaired) as Json;
}

/**
 * The arguments that the ledger stores and an approver sees. Hooks get `input.parse` of them. Each fault's path starts
 * with `args`.
 */
export async function resolveArguments(
  args: Json,
  results: ReadonlyMap<string, Json>,
  input: ToolSchema,
): Promise<{ args: Json } | { faults: Fault[] }> {
  const refuse = (faults: Fault[]): { faults: Fault[] } => ({ faults: capped(under(['args'], faults)) });
  const { value, holes, faults } = substitute(args, lookupIn(results));
  const places = holes.map(({ path }) => path);
  const validated = await parseToolArguments(value, input, places);
  // A null that the plan wrote may mean "absent". One from a result does not: dropping it could widen a filter.
  for (const path of faults.length > 0 || results.size === 0 ? [] : nullsFrom(results, args)) {
    const dropped = path.reduce<unknown>(memberOf, validated.repaired) === undefined;
    if (dropped) faults.push(faultAt(path, 'the result that it refers to is null, which this field does not take'));
  }
  if (faults.length + validated.faults.length > 0) return refuse([...faults, ...validated.faults]);
  const stored = await toStored(validated.repaired, validated.parsed, input);
  const oversize = sizeFaults(stored);
  return oversize.length > 0 ? refuse(oversize) : { args: stored };
}

/** What would be wrong with `args` if `step` had this result. References to other steps count as unknown. */
export async function faultsWithResult(
  args: Json,
  step: string,
  result: Json,
  input: ToolSchema | undefined,
): Promise<Fault[]> {
  const lookup = lookupIn(new Map([[step, result]]));
  const { value, holes, faults } = substitute(args, (reference) => (reference.step === step ? lookup(reference) : {}));
  const places = holes.map(({ path }) => path);
  const invalid = input ? (await parseToolArguments(value, input, places)).faults : [];
  return capped(under(['args'], [...faults, ...invalid]));
}
