// The settings of one call, for a tool whose `idempotency` or `settleWithin` is a function.
import { keyLifetimeOf } from '../contract/catalog/terms.js';
import { parseDuration } from '../contract/common/duration.js';
import { excerpt } from '../contract/common/text.js';
import { Refused } from '../contract/errors.js';
import type { ToolSettings } from '../contract/ledger/ledger.js';
import type { Invocation } from './hooks/invocation.js';

/**
 * What the ledger has fixed is not asked again: a request that is on its way keeps the promises that it was sent under.
 * An edit is a new call, and is allowed only while nothing has been sent under its key.
 */
export async function termsOfCall(invocation: Invocation): Promise<ToolSettings> {
  const { tool, work } = invocation;
  if (!invocation.terms.perCall) return invocation.terms;
  const fixed = work.edit ? undefined : work.fixedTerms;
  const terms = { ...invocation.terms };
  if (typeof tool.idempotency === 'function') {
    terms.idempotency = fixed?.idempotency ?? checkIdempotency(await invocation.call(tool.idempotency));
    if (terms.idempotency === 'key') terms.keyLifetime = keyLifetimeOf(tool);
  }
  if (typeof tool.settleWithin === 'function') {
    const within = fixed ? fixed.settleWithin : checkSettleWithin(await invocation.call(tool.settleWithin));
    if (within !== undefined) terms.settleWithin = within;
  }
  return terms;
}

function checkIdempotency(given: unknown): ToolSettings['idempotency'] {
  if (given === 'key' || given === 'natural' || given === 'none') return given;
  throw new Refused(`its idempotency must be "key", "natural" or "none", not ${excerpt(given)}`);
}

function checkSettleWithin(given: unknown): number | undefined {
  const within = parseDuration(given);
  if (given === undefined || within !== undefined) return within;
  throw new Refused(
    `its settleWithin must be milliseconds, a duration such as "30s" or undefined, not ${excerpt(given)}`,
  );
}
