// Waits for the work that a decision has started.
import type { Ledger } from '../../../contract/ledger/ledger.js';
import { withArchive } from '../../read.js';
import { hasCode, type Link } from '../../link.js';
import { isIdle } from '../../saga-state.js';
import { watch } from '../../watch.js';

/** A live saga whose agent keeps calling is never idle, so only the calls in `from` count. */
export function isIdleSince(from: Ledger, ledger: Ledger): boolean {
  const known = new Set(from.steps.map(({ id }) => id));
  return isIdle({ ...ledger, steps: ledger.steps.filter(({ id }) => known.has(id)) });
}

/** The ledger once the saga is idle, or the latest that was seen when `within` ran out or `signal` fired. */
export async function untilIdle(link: Link, from: Ledger, within: number, signal?: AbortSignal): Promise<Ledger> {
  if (within <= 0 || isIdle(from)) return withArchive(link, from);
  let latest = from;
  try {
    for await (const ledger of watch(link, from.id, { until: 'end', signal, timeout: within })) {
      if (ledger.revision < from.revision) continue;
      latest = ledger;
      if (isIdleSince(from, ledger)) break;
    }
  } catch (error) {
    if (!signal?.aborted && !hasCode(error, 'timeout')) throw error;
  }
  return withArchive(link, latest);
}
