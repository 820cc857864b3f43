// Waits for what a decision has set going.
import type { Ledger } from '../../../contract/ledger.js';
import { withArchive } from '../../archive.js';
import type { Link } from '../../link.js';
import { isAtRest } from '../../standing.js';
import { watch } from '../../watch.js';

/** An agent that goes on calling never lets its live saga rest, so only the calls that `from` has count. */
export function hasRested(from: Ledger, ledger: Ledger): boolean {
  const known = new Set(from.steps.map(({ id }) => id));
  return isAtRest({ ...ledger, steps: ledger.steps.filter(({ id }) => known.has(id)) });
}

/** The ledger once the saga has come to rest, or the latest that was seen when `within` ran out or `signal` fired. */
export async function rest(link: Link, from: Ledger, within: number, signal?: AbortSignal): Promise<Ledger> {
  if (within <= 0 || isAtRest(from)) return withArchive(link, from);
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), Math.min(within, 2 ** 31 - 1));
  const stop = AbortSignal.any([late.signal, ...(signal ? [signal] : [])]);
  let latest = from;
  try {
    for await (const ledger of watch(link, from.id, { until: 'end', signal: stop })) {
      if (ledger.revision < from.revision) continue;
      latest = ledger;
      if (hasRested(from, ledger)) break;
    }
  } catch (error) {
    if (!stop.aborted) throw error;
  } finally {
    clearTimeout(timer);
  }
  return withArchive(link, latest);
}
