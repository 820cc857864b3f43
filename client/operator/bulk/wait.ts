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

/** When a wait for providers alone is no longer worth it. */
function patienceEndsAt(ledger: Ledger): number {
  if (!waitsForProvider(ledger)) return Infinity;
  const sent = deferredSteps(ledger).flatMap(({ step }) => (step.undo ?? step).attempts.slice(-1));
  return Math.max(...sent.map(({ startedAt, endedAt = startedAt }) => Date.parse(endedAt))) + PROVIDER_MS;
}

/** The ledger once the saga is idle or waits long for a provider, or the latest that was seen when `within` ran out or `signal` fired. */
export async function untilIdle(link: Link, from: Ledger, within: number, signal?: AbortSignal): Promise<Ledger> {
  const endsAt = Date.now() + within;
  let latest = from;
  /** Resolves to true if the wait is to go on, with another time limit. */
  async function follow(): Promise<boolean> {
    const patience = patienceEndsAt(latest);
    const timeout = Math.ceil(Math.min(endsAt - Date.now(), patience - link.backend.now()));
    if (timeout <= 0) return false;
    // It adds no signal of its own: a test client ends a hopeless wait only if nothing else can.
    for await (const ledger of watch(link, from.id, { until: 'end', signal, timeout })) {
      if (ledger.revision < latest.revision) continue;
      latest = ledger;
      if (isIdleSince(from, ledger) || patienceEndsAt(ledger) <= link.backend.now()) return false;
      if (patienceEndsAt(ledger) !== patience) return true;
    }
    return false;
  }
  try {
    for (let goesOn = !isIdle(from); goesOn;) goesOn = await follow();
  } catch (error) {
    if (!signal?.aborted && !hasCode(error, 'timeout')) throw error;
  }
  return withArchive(link, latest);
}
