// A request with no answer can still take effect, so "it did not happen" may be true now and false later.
import type { Repair, Step, Stuck } from './ledger.js';

/** Until when the stuck request can still take effect, if it can after `now`. `Infinity` if nobody knows. */
export function landsUntil(step: Step | undefined, on: Stuck['on'], now: number): number | undefined {
  const { attempts = [] } = (on === 'undo' ? step?.undo : step) ?? {};
  const open = attempts.filter(
    ({ outcome, ruledOut, deferred }) => outcome === 'unknown' && !ruledOut && !deferred?.failed,
  );
  if (!step || open.length === 0) return undefined;
  const lastSent = Math.max(...open.map(({ notAfter, accepted }) => (accepted ? Infinity : Date.parse(notAfter))));
  const until = lastSent + (step.terms.settleWithin ?? Infinity);
  return until > now ? until : undefined;
}

/** Whether it says that the request, or the rest of it, did not happen. */
export const saysNotHappened = ({ as }: Repair): boolean =>
  as === 'not-happened' || as === 'skipped' || as === 'partly';
