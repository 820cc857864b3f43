// Follows a saga through its history, across continue-as-new and follow-ups.
import { type Duration, parseDuration } from '../contract/duration.js';
import { TakebackError } from '../contract/errors.js';
import { hasEnded, type Ledger, waitsForPerson } from '../contract/ledger.js';
import { excerpt } from '../contract/text.js';
import { readPages } from '../platform/history/fetch.js';
import { ledgerOf } from '../platform/history/ledger.js';
import { type Head, locate } from '../platform/history/locate.js';
import type { RunLog } from '../platform/history/run-log.js';
import { diagnose } from './health.js';
import { type Link, reach, translate } from './link.js';
import { resting } from './rest.js';

export interface WaitOptions {
  /** `'stop'`, the default: until the saga ends or waits for a person. `'end'`: until it ends. */
  until?: 'stop' | 'end';
  /** Stops the waiting, not the saga. */
  signal?: AbortSignal;
  timeout?: Duration;
}

type Run = Pick<Head, 'workflowId' | 'runId' | 'historyLength'> & { status: Pick<Head['status'], 'name'> };

interface Pace {
  /** Only the last ledger matters. An end is heard at once, and a stop for a person within a second. */
  lazy?: boolean;
  /** The run that was started just now, which needs no finding. */
  started?: string;
}

const DIAGNOSE_EVERY = 1500;

export function readMillis(name: string, duration: Duration): number {
  const millis = parseDuration(duration);
  if (millis !== undefined) return millis;
  throw new TakebackError('usage', `${name}: expected milliseconds or text such as "30s", got ${excerpt(duration)}.`);
}

export async function* watch(
  link: Link,
  id: string,
  { until = 'stop', signal, timeout }: WaitOptions = {},
  { lazy, started }: Pace = {},
): AsyncGenerator<Ledger> {
  const limit = timeout === undefined ? undefined : readMillis('timeout', timeout);
  void link.wakeWorker?.();
  const stop = new AbortController();
  const timedOut = (): void =>
    stop.abort(new TakebackError('timeout', `Saga ${id} was still going after ${timeout}. It has not been stopped.`));
  const timer = limit === undefined ? undefined : setTimeout(timedOut, Math.min(limit, 2 ** 31 - 1));
  const aborted = signal ? AbortSignal.any([stop.signal, signal]) : stop.signal;
  // `AbortSignal.any` would leave a trace of every wait on a signal that lives as long as the client.
  const closed = (): void => stop.abort(link.closed.reason);
  link.closed.addEventListener('abort', closed);
  try {
    link.closed.throwIfAborted();
    let shown: string | undefined;
    for await (const { ledger, settled } of follow(link, id, aborted, { lazy, started })) {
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
    link.closed.removeEventListener('abort', closed);
    stop.abort();
  }
}

/** Yields the present ledger, then each later one. `settled` means that nothing which has reached the saga is unhandled. */
async function* follow(
  link: Link,
  id: string,
  signal: AbortSignal,
  { lazy, started }: Pace,
): AsyncGenerator<{ ledger: Ledger; settled: boolean }, void, undefined> {
  const { client } = link;
  const findHead = (): Promise<Run> => reach(link, () => locate(client, id));
  const first = started && { workflowId: id, runId: started, historyLength: 0, status: { name: 'RUNNING' as const } };
  for (let head = first || (await findHead()); ;) {
    signal.throwIfAborted();
    const run = { workflowId: head.workflowId, runId: head.runId };
    const pages = readPages(client, run, signal);
    const rest = lazy && head.status.name === 'RUNNING' ? resting(client, run, signal) : undefined;
    let log: RunLog | undefined;
    for (let [rests, length] = [head === first, head.historyLength]; ;) {
      const woken = rests ? await rest?.() : undefined;
      if (woken?.result) return yield { ledger: woken.result, settled: true };
      signal.throwIfAborted();
      length = Math.max(length, woken?.length ?? 0);
      const { value } = await awaitPage(link, head, pages.next(), log?.failure);
      // Older pages are the past, and a gate that they show may be long closed.
      log = value;
      if (!log || log.closed) break;
      rests = log.length >= length;
      if (!rests) continue;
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
async function awaitPage<T>(link: Link, { workflowId }: Run, page: Promise<T>, failure?: string): Promise<T> {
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
