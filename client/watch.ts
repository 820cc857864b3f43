// Follows a saga through its history, across continue-as-new and follow-ups.
import { type Duration, parseDuration } from '../contract/duration.js';
import { TakebackError } from '../contract/errors.js';
import { hasEnded, type Ledger, waitsForPerson } from '../contract/ledger.js';
import { excerpt } from '../contract/text.js';
import { readPages } from '../history/fetch.js';
import { ledgerOf } from '../history/ledger.js';
import { type Head, locate } from '../history/locate.js';
import { diagnose } from './health.js';
import { type Link, reach, translate } from './link.js';

export interface WaitOptions {
  /** `'stop'`, the default: until the saga ends or waits for a person. `'end'`: until it ends. */
  until?: 'stop' | 'end';
  /** Stops the waiting, not the saga. */
  signal?: AbortSignal;
  timeout?: Duration;
}

const DIAGNOSE_EVERY = 1500;

export async function* watch(
  link: Link,
  id: string,
  { until = 'stop', signal, timeout }: WaitOptions = {},
): AsyncGenerator<Ledger> {
  const limit = timeout === undefined ? undefined : parseDuration(timeout);
  if (timeout !== undefined && limit === undefined) {
    throw new TakebackError('usage', `timeout: expected milliseconds or text such as "30s", got ${excerpt(timeout)}.`);
  }
  const stop = new AbortController();
  const timedOut = (): void =>
    stop.abort(new TakebackError('timeout', `Saga ${id} was still going after ${timeout}. It has not been stopped.`));
  const timer = limit === undefined ? undefined : setTimeout(timedOut, Math.min(limit, 2 ** 31 - 1));
  const aborted = AbortSignal.any([stop.signal, link.closed, ...(signal ? [signal] : [])]);
  try {
    let shown: string | undefined;
    for await (const { ledger, settled } of follow(link, id, aborted)) {
      // An answer can be in history one step ahead of the revision that stores it.
      const mark = `${ledger.revision} ${ledger.status} ${ledger.steps.filter(({ engine }) => engine.busy).length}`;
      if (mark !== shown) yield ledger;
      shown = mark;
      if (settled && (hasEnded(ledger.status) || (until === 'stop' && waitsForPerson(ledger.status)))) return;
    }
  } catch (error) {
    throw aborted.aborted && !link.closed.aborted ? aborted.reason : translate(link, error);
  } finally {
    clearTimeout(timer);
    stop.abort();
  }
}

/** Yields the present ledger, then each later one. `settled` means that nothing which has reached the saga is unhandled. */
async function* follow(
  link: Link,
  id: string,
  signal: AbortSignal,
): AsyncGenerator<{ ledger: Ledger; settled: boolean }, void, undefined> {
  const { client } = link;
  const findHead = (): Promise<Head> => reach(link, () => locate(client, id));
  for (let head = await findHead(); ;) {
    signal.throwIfAborted();
    const pages = readPages(client, { workflowId: head.workflowId, runId: head.runId }, signal);
    let log = (await awaitPage(link, head, pages.next())).value;
    for (; log && !log.closed; log = (await awaitPage(link, head, pages.next(), log.failure)).value) {
      // Older pages are the past, and a gate that they show may be long closed.
      if (log.length < head.historyLength) continue;
      const ledger = await ledgerOf(client, log);
      if (!hasEnded(ledger.status)) yield { ledger, settled: log.caughtUp };
    }
    // A reset, a continue-as-new or a follow-up may have taken over from the run that closed.
    const justEnded = head.status.name === 'RUNNING' && log?.ledger && !log.closed?.how && !log.closed?.next;
    const next = justEnded ? head : await findHead();
    if (log && next.runId === head.runId) return yield { ledger: await ledgerOf(client, log), settled: true };
    head = next;
  }
}

/** Waits for the next page, and meanwhile asks why it is not coming. */
async function awaitPage<T>(link: Link, { workflowId }: Head, page: Promise<T>, failure?: string): Promise<T> {
  const since = Date.now();
  const silent = Symbol('silent');
  for (;;) {
    const silence = Date.now() - since;
    let timer: NodeJS.Timeout | undefined;
    const tick = new Promise<typeof silent>(
      (resolve) => (timer = setTimeout(resolve, DIAGNOSE_EVERY + silence / 10, silent)),
    );
    const first = await Promise.race([page, tick]).finally(() => clearTimeout(timer));
    if (first !== silent) return first;
    await diagnose(link, workflowId, Date.now() - since, failure);
  }
}
