import { messageOf } from '../errors.js';
import { sha256 } from '../common/hash.js';
import { canonical, isObject, type Json, type JsonObject } from '../common/json.js';
import { invalidPlan } from './faults.js';
import { loadPlan } from './read/index.js';
import { normalize, type Heading, type Normalized } from './shapes.js';

export interface PlanStep {
  /** Lets later steps refer to this one. The default is `step-1`, `step-2` and so on. */
  id?: string;
  tool: string;
  /** Any value may be `{ $from: 'step.path' }`, `{ $join: [...] }` or `{ $literal: value }`. */
  args?: object | string;
  description?: string;
}

/** Steps that run together, as far as their resources show them to be independent. */
export interface PlanGroup {
  parallel: readonly (PlanStep | ProviderValue)[];
}

type ProviderMark =
  | { type: string }
  | { role: string }
  | { choices: unknown }
  | { output: unknown }
  | { tool_calls: unknown }
  | { function: unknown };

/** A provider's reply, its message or one of its calls: as its SDK types it, or as a literal with any other keys. */
type ProviderValue = ProviderMark | (ProviderMark & Record<string, unknown>);

/** A plan as a value, or as the text or bytes of JSON, JSON Lines or YAML. */
export type Plan =
  | { id?: string; agent?: string; goal?: string; steps: readonly (PlanStep | PlanGroup | ProviderValue)[] }
  | readonly (PlanStep | PlanGroup | ProviderValue)[]
  | PlanStep
  | PlanGroup
  | ProviderValue
  | string
  | Uint8Array;

function hashOf(plan: Json, { heading, steps, faults }: Normalized): string {
  // The normal form leaves out what is faulty, and a faulty plan must not get the hash of a valid one.
  if (faults.length > 0) return sha256(canonical({ faulty: plan }));
  return sha256(
    canonical({ ...heading, steps: steps.map(({ id, tool, args, group }) => ({ id, tool, args, group })) }),
  );
}

/** The same for the same plan, whatever its format, its key order and its notes. Never throws. */
export function planHash(plan: unknown): string {
  try {
    const json = loadPlan(plan);
    return hashOf(json, normalize(json));
  } catch (error) {
    return sha256(canonical({ unreadable: typeof plan === 'string' ? plan : messageOf(error) }));
  }
}

/**
 * Makes a plan ready to send. Throws `invalid-plan` only for one that cannot start a workflow; `checkPlan` reports all
 * other faults together.
 */
export function readAndHashPlan(input: unknown): Heading & { plan: Json; hash: string } {
  const plan = loadPlan(input);
  const normalized = normalize(plan);
  if (normalized.fatal.length > 0) throw invalidPlan(normalized.faults);
  return { plan, ...normalized.heading, hash: hashOf(plan, normalized) };
}

/** The same valid plan under this id. A bare list, a single step and a provider's reply have no place for one. */
export function withId(plan: Json, id: string): JsonObject {
  if (isObject(plan) && Object.hasOwn(plan, 'steps')) return { ...plan, id };
  const { heading, steps } = normalize(plan);
  const groups = new Map<number, Json[]>();
  const items = steps.flatMap(({ id, tool, args, group }): Json[] => {
    const step = { id, tool, args } as Json;
    if (group === undefined) return [step];
    const members = groups.get(group) ?? [];
    groups.set(group, members);
    return members.push(step) === 1 ? [{ parallel: members }] : [];
  });
  return { ...heading, id, steps: items };
}
