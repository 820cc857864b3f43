import type { JsonObject } from './json.js';

/** The host's trace id, from a saga's context. */
export function traceIdOf(context: JsonObject | undefined): string | undefined {
  return typeof context?.traceId === 'string' ? context.traceId : undefined;
}
