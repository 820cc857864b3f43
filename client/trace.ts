// Which of the host's traces a start, an open or a call belongs to.
import { AsyncLocalStorage } from 'node:async_hooks';
import { TakebackError } from '../contract/errors.js';
import { isObject } from '../contract/common/json.js';
import type { Identity } from '../contract/ledger/ledger.js';
import { excerpt } from '../contract/common/text.js';
import { readTraceparent } from '../contract/protocol/trace.js';

export interface Traced {
  /** The host's W3C trace context, which tool calls and their logs then carry. */
  traceparent?: string;
}

const surrounding = new AsyncLocalStorage<string | undefined>();

/** A header that is malformed counts as absent, as W3C Trace Context asks. */
export function traced<T>(header: string | null | undefined, task: () => T): T {
  return surrounding.run(readTraceparent(header), task);
}

export function chooseTrace(given: unknown): string | undefined {
  if (given === undefined) return surrounding.getStore();
  const traceparent = readTraceparent(given);
  if (traceparent) return traceparent;
  throw new TakebackError(
    'usage',
    `traceparent: expected "00-", a trace id of 32 hex digits, "-", a span id of 16 and "-01" or "-00", got ${excerpt(given, 80)}. Nothing was run.`,
  );
}

/** The options of a start or an open, with the trace moved into their `context`. */
export function withTrace(options: (Identity & Traced) | null): Identity {
  const { traceparent: given, ...identity } = options ?? {};
  const traceparent = chooseTrace(given);
  const { context = {} } = identity;
  return traceparent && isObject(context) ? { ...identity, context: { ...context, traceparent } } : identity;
}
