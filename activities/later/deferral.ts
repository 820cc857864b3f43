// What the ledger keeps of a `deferred(...)` that a hook returned.
import { storable } from '../../contract/common/storable.js';
import { deferralIn, deferred as defer, LONGEST_WAIT } from '../../contract/deferred.js';
import { messageOf } from '../../contract/errors.js';
import type { Deferral, ToolSettings } from '../../contract/ledger/ledger.js';
import type { Work } from '../../contract/protocol/messages.js';
import { OPEN_WITHIN } from '../../contract/protocol/open-activity.js';
import { REDACTED } from '../../contract/secrets/scrub.js';
import { replaceTokens } from '../../contract/secrets/tokens.js';
import { dueText } from '../../contract/wording/waits.js';
import type { Secrets } from '../hooks/secrets.js';
import type { Task } from '../ports.js';

/** Each poll's input holds it. */
const HANDLE_BYTES = 2048;

/** Nothing if the hook returned anything else. The provider has the request, so a bad handle does not end the wait. */
export function deferralOf(
  returned: unknown,
  now: number,
  secrets: Secrets,
): { deferred: Deferral; message: string; retryAfter?: number } | undefined {
  const options = deferralIn(returned);
  if (!options) return undefined;
  const deferred: Deferral = { until: new Date(now + options.within).toISOString() };
  const message = dueText(deferred.until);
  if (options.handle === undefined) return { deferred, message };
  try {
    secrets.learn('result', options.handle);
    const handle = replaceTokens(storable('its handle', options.handle, HANDLE_BYTES), () => REDACTED);
    secrets.learnPersisted('result', handle);
    return { deferred: { ...deferred, handle }, message, retryAfter: options.retryAfter };
  } catch (error) {
    return { deferred, message: `${message}; ${messageOf(error)}` };
  }
}

/** By name, since the tool may load another copy of Temporal's SDK. */
export function asksToStayOpen(error: unknown): boolean {
  return error instanceof Error && error.name === 'CompleteAsyncError';
}

/** What a hook that threw `CompleteAsyncError` would have returned, had it used `deferred`. */
export function deferOpen(task: Task, { patience }: Work, { settleWithin = OPEN_WITHIN }: ToolSettings): unknown {
  task.completesLater = true;
  return defer({ within: Math.min(Math.max(settleWithin, patience), LONGEST_WAIT) });
}
