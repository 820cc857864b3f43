// The host's W3C trace context. It travels as `traceparent` in a saga's context.
import type { JsonObject } from '../common/json.js';

const TRACEPARENT = /^(?!ff)([\da-f]{2})-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(-.*)?$/;

/** A `traceparent` in the form of version 00, or nothing for anything that is not one. */
export function readTraceparent(value: unknown): string | undefined {
  const [, version, trace, parent, flags, more] = TRACEPARENT.exec(typeof value === 'string' ? value.trim() : '') ?? [];
  return version && !(version === '00' && more) ? `00-${trace}-${parent}-${flags}` : undefined;
}

/** The host's trace id: that of the context's `traceparent`, or else its `traceId`. */
export function traceIdOf(context: JsonObject | undefined): string | undefined {
  const own = typeof context?.traceId === 'string' ? context.traceId : undefined;
  return readTraceparent(context?.traceparent)?.slice(3, 35) ?? own;
}
