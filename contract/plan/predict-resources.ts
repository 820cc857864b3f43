// Predicts a step's resources before the plan runs, where that is possible.
import { z } from 'zod';
import type { CatalogEntry } from '../catalog/catalog.js';
import { isObject, isStrings } from '../common/json.js';
import type { Identity } from '../ledger/ledger.js';
import type { HookContext } from '../tool.js';
import type { Path } from './faults.js';

export interface KnownArguments {
  repaired: unknown;
  /** Absent where references kept the schema from parsing them. */
  parsed: unknown;
  holes: Path[];
}

/**
 * Runs the `resources` hook with what is known, and trusts its answer only if it asked for nothing else. A hook that
 * is async reads a world that earlier steps may change, and one on its own queue must run nowhere else.
 */
export function predictResources(
  entry: CatalogEntry,
  known: KnownArguments,
  { agent, user, context }: Identity,
  taskQueue: string,
): string[] | undefined {
  const { resources = [], queue = taskQueue } = entry.tool;
  if (typeof resources !== 'function') return [...resources];
  if (queue !== taskQueue || resources.constructor.name === 'AsyncFunction') return undefined;

  let guessed = false;
  const unknown = (): never => {
    guessed = true;
    throw new Error('This is not known until the call.');
  };
  const lazy = (read: (key: string) => unknown): object =>
    new Proxy(
      {},
      { get: (_target, key) => read(String(key)), has: unknown, ownKeys: unknown, getOwnPropertyDescriptor: unknown },
    );
  const args =
    known.holes.length === 0 ? known.parsed : lazy((key) => (argument(entry, known, key) ?? unknown()).value);
  const given: Record<string, unknown> = { args, agent, user, context };
  try {
    const found: unknown = resources(
      lazy((key) => (Object.hasOwn(given, key) ? given[key] : unknown())) as HookContext,
    );
    if (found instanceof Promise) found.catch(() => undefined);
    return !guessed && isStrings(found) ? found : undefined;
  } catch {
    return undefined;
  }
}

/** One argument as the hook would get it, unless it holds a reference. */
function argument({ tool }: CatalogEntry, known: KnownArguments, key: string): { value: unknown } | undefined {
  const { repaired, parsed, holes } = known;
  if (!isObject(repaired) || holes.some(([first = key]) => first === key)) return undefined;
  if (!(tool.input instanceof z.ZodType)) return isObject(parsed) ? { value: parsed[key] } : undefined;
  const field = tool.input instanceof z.ZodObject ? (tool.input.shape[key] as z.ZodType | undefined) : undefined;
  const read = field && z.safeParse(field, repaired[key]);
  return read?.success ? { value: read.data } : undefined;
}
