// What a tool returns when its provider answers later, and that later answer.
import { type Duration, parseDuration } from './common/duration.js';
import type { Json } from './common/json.js';
import { excerpt } from './common/text.js';
import { TakebackError } from './errors.js';

// A registered symbol, so that a tool and its worker can load different copies of the package.
const BRAND = Symbol.for('takeback.deferred');
export const LONGEST_WAIT = 365 * 24 * 3_600_000;

export interface DeferredOptions {
  /** How long to wait for the answer: at most 365 days. After that the outcome is unknown. */
  within: Duration;
  /** The provider's name for the job, such as an id or an address: at most 2 KiB. `lookup` and `verifyUndo` get it. */
  handle?: Json;
  /** @internal How many milliseconds to wait before the first read of `handle`. */
  retryAfter?: number;
}

/** How a deferred call or undo ended. `refused` says that nothing happened, and why. */
export type Completion = { result: unknown; refused?: undefined } | { refused: string; result?: undefined };

export interface CompletionReceipt {
  saga: string;
  step: string;
  on: 'call' | 'undo';
  /** `accepted`: it is stored, and the ledger will follow. `repeated`: this was already known. */
  status: 'accepted' | 'repeated';
}

/**
 * Return this from `run` or `undo` when the provider has taken the request and will answer later. The request is never
 * sent again. Its type is that of the result to come, so that the other hooks keep their types.
 */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export function deferred<Result = any>(options: DeferredOptions): Result {
  const { within, handle, retryAfter } = (options as Partial<DeferredOptions> | undefined) ?? {};
  const millis = parseDuration(within);
  if (!millis || millis > LONGEST_WAIT)
    throw new TakebackError(
      'usage',
      `deferred() needs "within", a duration of up to 365 days such as '2h', and got ${excerpt(within, 60)}`,
    );
  return { [BRAND]: { within: millis, handle, retryAfter } } as Result;
}

/** The options, if the value is what `deferred` returned. */
export function deferralIn(value: unknown): (DeferredOptions & { within: number }) | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  return Reflect.get(value, BRAND) as ReturnType<typeof deferralIn>;
}
