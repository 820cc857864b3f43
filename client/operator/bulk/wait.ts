// Waits for the work that a decision has started.
import type { Ledger } from '../../../contract/ledger/ledger.js';
import { deferredSteps } from '../../../contract/ledger/awaited.js';
import { withArchive } from '../../read.js';
import { hasCode, type Link } from '../../link.js';
import { isIdle, PROVIDER_MS, waitsForProvider } from '../../saga-state.js';
import { watch } from '../../watch.js';

/** A live saga whose agent keeps calling is never idle, so only the calls in `from` count. */
export function isIdleSince(from: Ledger, ledger: Ledger): boolean {
  const known = new Set(from.steps.map(({ id }) => id));
  return isIdle({ ...ledger, steps: ledger.steps.filter(({ id }) => known.has(id)) });
}

/** How much longer a wait for providers alone is worth. */
function patienceLeft(link: Link, ledger: Ledger): number | undefined {
  if (!waitsForProvider(ledger)) return undefined;
  const sent = deferredSteps(ledger).flatMap(({ step }) => (step.undo ?? step).attempts.slice(-1));
  const latest = Math.max(...sent.map(({ startedAt, endedAt = startedAt }) => Date.parse(endedAt)));
  return Math.max(latest + PROVIDER_MS - link.backend.now(), 0);
}

/** The ledger once the saga is idle or waits long for a provider, or the latest that was seen when `within` ran out or `signal` fired. */
export async function untilIdle(link: Link, from: Ledger, within: number, signal?: AbortSignal): Promise<Ledger> {
  if (within <= 0 || isIdle(from) || patienceLeft(link, from) === 0) return withArchive(link, from);
  let latest = from;
  let timer: NodeJS.Timeout | undefined;
  const gaveUp = new AbortController();
  const stop = signal ? AbortSignal.any([signal, gaveUp.signal]) : gaveUp.signal;
  try {
    for await (const ledger of watch(link, from.id, { until: 'end', signal: stop, timeout: within })) {
      if (ledger.revision < from.revision) continue;
      latest = ledger;
      const left = patienceLeft(link, ledger);
      if (isIdleSince(from, ledger) || left === 0) break;
      clearTimeout(timer);
      if (left !== undefined) timer = setTimeout(() => gaveUp.abort(), left);
    }
  } catch (error) {
    if (!stop.aborted && !hasCode(error, 'timeout')) throw error;
  } finally {
    clearTimeout(timer);
  }
  return withArchive(link, latest);
}
