// What a thrown error says about the world.
import { parseDuration } from '../../contract/common/duration.js';
import { AlreadyDone, Conflict, messageOf, Refused, Unavailable } from '../../contract/errors.js';
import { isObject, type Json } from '../../contract/common/json.js';
import type { NotSentCause } from '../../contract/ledger/ledger.js';
import type { AttemptReport, CheckReport, Outcome, Work } from '../../contract/protocol/messages.js';
import { clip } from '../../contract/common/text.js';
import type { Tool } from '../../contract/tool.js';
import { alreadyDoneText } from '../../contract/wording/already-done.js';
import { hiddenWrite, neverConnected, possibleWrite, REFUSALS } from '../../platform/http/evidence.js';
import { type HeaderSource, isThrottled, retryAfterOf } from '../../platform/http/rate-limit.js';
import type { RequestWatch } from '../../platform/http/watch-requests.js';

export class TimedOut extends Error {}

/** The blob store failed, which says nothing about the provider. */
export class NotStored extends Error {}

export function notSent(cause: NotSentCause, message: string, found?: Json): Outcome {
  return { kind: 'attempted', attempt: { outcome: 'not-sent', cause, message, found } };
}

/** This worker cannot take the work as it was scheduled, and has called nothing. */
export function cannotPerform({ kind }: Work, message: string, cause: NotSentCause = 'unfit'): Outcome {
  return kind === 'lookup' || kind === 'verify'
    ? { kind: 'checked', check: { answer: 'error', message } }
    : notSent(cause, message);
}

/** What a guard or a postcondition returned, as a reason. Any other truthy value is a mistake, and also counts as an objection. */
export function objectionIn(returned: unknown): string | undefined {
  if (!returned) return undefined;
  return typeof returned === 'string' ? clip(returned, 500) : 'it must return a reason to object, or nothing';
}

export function explain(error: unknown): string {
  return clip(messageOf(error), 500);
}

const isClassified = (error: unknown): boolean =>
  [Refused, Unavailable, Conflict, AlreadyDone].some((kind) => error instanceof kind);

/** The error, or what the tool's `onError` makes of it. */
function mappedError(error: unknown, tool: Tool): unknown {
  if (isClassified(error) || error instanceof TimedOut || error instanceof NotStored) return error;
  try {
    return (tool.onError ?? defaultOnError)(error) ?? error;
  } catch {
    // If `onError` itself throws, the outcome stays unknown.
    return error;
  }
}

/**
 * Only an error that is known to mean "nothing happened" is classified so. Any other leaves the outcome unknown.
 */
export function classify(error: unknown, tool: Tool): AttemptReport {
  return reportOf(error, mappedError(error, tool), tool);
}

/**
 * As `classify`, for a call or an undo. `requests` is what its hook sent. `already` is set if the error means that
 * another attempt has succeeded.
 */
export function classifyWrite(
  error: unknown,
  { tool, work }: { tool: Tool; work: Pick<Work, 'kind' | 'again'> },
  requests: RequestWatch | undefined,
): { attempt: AttemptReport; already?: AlreadyDone } {
  const mapped = mappedError(error, tool);
  const attempt = reportOf(error, mapped, tool, requests);
  if (!(mapped instanceof AlreadyDone) || attempt.outcome === 'unknown') return { attempt };
  if (!work.again) {
    const cause = work.kind === 'undo' && { cause: 'already-back' as const };
    const message = alreadyDoneText('others', attempt.message);
    return { attempt: { ...attempt, ...cause, doneBy: 'others', message } };
  }
  // A lookup knows whose call it was. This attempt did nothing, and the earlier one is settled by reading.
  if (work.kind === 'run' && tool.lookup) return { attempt };
  const message = alreadyDoneText('attempt', attempt.message);
  return { attempt: { ...attempt, outcome: 'ok', doneBy: 'attempt', message }, already: mapped };
}

function reportOf(error: unknown, mapped: unknown, tool: Tool, requests?: RequestWatch): AttemptReport {
  const report = { message: explain(isClassified(mapped) ? mapped : error), status: statusOf(error) };
  if (requests && isClassified(mapped)) {
    // An error about one item of a batch says nothing about the items before it.
    if (tool.resumable && !isClassified(error)) return { ...report, outcome: 'unknown' };
    const explicit = isClassified(error) || tool.onError !== undefined;
    const doubt = explicit ? hiddenWrite(requests) : possibleWrite(requests);
    if (doubt) return { ...report, outcome: 'unknown', message: `${clip(report.message, 250)}; but ${doubt}` };
  }
  if (mapped instanceof Refused || mapped instanceof AlreadyDone) return { ...report, outcome: 'refused' };
  if (mapped instanceof Conflict) return { ...report, outcome: 'conflict' };
  if (mapped instanceof Unavailable)
    return { ...report, outcome: 'unavailable', retryAfter: parseDuration(mapped.retryAfter) };
  return { ...report, outcome: 'unknown' };
}

/** A read that failed proves nothing either way. */
export function failedRead(error: unknown, tool: Tool): CheckReport {
  const { outcome, message, retryAfter } = classify(error, tool);
  return { answer: outcome === 'unavailable' ? 'pending' : 'error', message, retryAfter };
}

function statusOf(error: unknown): number | undefined {
  if (!isObject(error)) return undefined;
  const status = error.status ?? error.statusCode ?? (isObject(error.response) ? error.response.status : undefined);
  return typeof status === 'number' ? status : undefined;
}

function defaultOnError(error: unknown): Refused | Unavailable | undefined {
  const [status, headers] = [statusOf(error) ?? 0, headersOf(error)];
  if (isThrottled(status, headers)) return new Unavailable(messageOf(error), { retryAfter: retryAfterOf(headers) });
  if (REFUSALS.has(status)) return new Refused(messageOf(error));
  return neverConnected(error) ? new Unavailable(messageOf(error)) : undefined;
}

/** SDKs put the headers on the error or on its response, as a plain object or as one with `get`. */
function headersOf(error: unknown): HeaderSource {
  const { headers, response } = (error ?? {}) as { headers?: unknown; response?: { headers?: unknown } };
  const all = (headers ?? response?.headers ?? {}) as Partial<HeaderSource>;
  return {
    get(name) {
      const value: unknown =
        typeof all.get === 'function'
          ? all.get(name)
          : Object.entries(all).find(([key]) => key.toLowerCase() === name)?.[1];
      return typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
    },
  };
}
