import { type Duration, parseDuration } from '../contract/common/duration.js';
import { TakebackError } from '../contract/errors.js';
import { hasEnded, type Ledger, waitsForPerson } from '../contract/ledger/ledger.js';
import { excerpt } from '../contract/common/text.js';
import { withGateContext } from '../contract/ledger/gate-context.js';
import type { FollowOptions } from './backend.js';
import { resolveId } from './branches.js';
import { disconnected, type Link } from './link.js';
import { partOf } from './read.js';

export interface WaitOptions {
  /** `'stop'`, the default: until the saga ends or waits for a person. `'end'`: until it ends. */
  until?: 'stop' | 'end';
  /** Stops the waiting, not the saga. */
  signal?: AbortSignal;
  timeout?: Duration;
}

export function readMillis(name: string, duration: Duration): number {
  const millis = parseDuration(duration);
  if (millis !== undefined) return millis;
  throw new TakebackError('usage', `${name}: expected milliseconds or text such as "30s", got ${excerpt(duration)}.`);
}

/** Yields the saga's ledger, and again each time that it changes. */
export async function* watch(
  link: Link,
  id: string,
  { until = 'stop', signal, timeout }: WaitOptions = {},
  hints: Pick<FollowOptions, 'lastOnly' | 'startedRun'> = {},
): AsyncGenerator<Ledger> {
  const limit = timeout === undefined ? undefined : readMillis('timeout', timeout);
  if (link.closed.aborted) throw disconnected();
  void link.wakeWorker?.();
  const stop = new AbortController();
  const timedOut = (): void =>
    stop.abort(new TakebackError('timeout', `Saga ${id} was still going after ${timeout}. It has not been stopped.`));
  const timer = limit === undefined ? undefined : setTimeout(timedOut, Math.min(limit, 2 ** 31 - 1));
  const aborted = signal ? AbortSignal.any([stop.signal, signal]) : stop.signal;
  // With `AbortSignal.any`, a signal that lives as long as the client would keep a reference for every wait.
  const closed = (): void => stop.abort(disconnected());
  link.closed.addEventListener('abort', closed);
  try {
    let shown: string | undefined;
    const options = { ...hints, signal: aborted, cancellable: signal !== undefined };
    const { root, branch } = await resolveId(link, id);
    // A branch can end long before the last ledger of its root.
    if (branch !== undefined) options.lastOnly = false;
    for await (const { ledger: whole, caughtUp } of link.backend.follow(root, options)) {
      const ledger = await partOf(link, withGateContext(whole), branch);
      // An activity's result can be in history before the revision that persists it.
      const version = `${ledger.revision} ${ledger.status} ${ledger.steps.filter(({ engine }) => engine.busy).length}`;
      if (version !== shown) yield ledger;
      shown = version;
      if (caughtUp && (hasEnded(ledger.status) || (until === 'stop' && waitsForPerson(ledger.status)))) return;
    }
  } catch (error) {
    throw aborted.aborted ? aborted.reason : error;
  } finally {
    clearTimeout(timer);
    link.closed.removeEventListener('abort', closed);
    stop.abort();
  }
}
