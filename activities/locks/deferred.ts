// The lock of a deferred request, which can land at any time until its deadline.
import { messageOf } from '../../contract/errors.js';
import type { Deferral } from '../../contract/ledger/ledger.js';
import type { Outcome } from '../../contract/protocol/messages.js';
import type { Invocation } from '../hooks/invocation.js';
import type { Claim } from './index.js';

const LOCK_WAIT = 2000;
/** A lock table that nothing changes is deleted with retention, so a long wait asks for its lock again. */
const RENEW_AFTER = 6 * 3_600_000;

/** Adds a hold beside the attempt's own. Any later read can release it. */
export async function holdUntil(invocation: Invocation, claim: Claim, until: number): Promise<boolean> {
  const { host, job } = invocation;
  const longer = { ...claim, attempt: claim.attempt - 1, giveUpAt: invocation.now() + LOCK_WAIT, until, once: false };
  const hold = await host.locks.acquire(longer).catch((error: unknown) => ({ busy: messageOf(error) }));
  if ('busy' in hold) job.log.warn({ reason: hold.busy }, 'its resources could not be locked until its deadline');
  return !('busy' in hold);
}

/** Past its deadline it is like any request with no answer, so its lock lasts for `settleWithin` more. */
export function holdForDeferral(invocation: Invocation, claim: Claim, { until }: Deferral): Promise<boolean> {
  return holdUntil(invocation, claim, Math.max(claim.until, Date.parse(until) + (invocation.terms.settleWithin ?? 0)));
}

/** After a read that did not find the effect: starts, renews or ends the hold. */
export async function afterRead(invocation: Invocation, claim: Claim, outcome: Outcome): Promise<void> {
  const { work, host } = invocation;
  const check = outcome.kind === 'checked' ? outcome.check : undefined;
  const late = outcome.kind === 'late' ? outcome.answer.attempt : undefined;
  const begun = check?.deferred ?? late?.deferred;
  if (begun) return void (await holdForDeferral(invocation, claim, begun));
  const isSettled = check?.refused ?? check?.part?.final ?? (check?.completed && check.answer === 'blind');
  if (isSettled) return host.locks.releaseEarlier(claim);
  if (!work.deferred) return;
  if (late ?? check?.completed ?? check?.gaveUp) {
    // The wait is over, but the effect was not seen. It keeps its lock for as long as any unanswered request does.
    const sooner = late?.notAfter ? Date.parse(work.notAfter) - Date.parse(late.notAfter) : 0;
    if (await holdUntil(invocation, { ...claim, attempt: claim.attempt + 1 }, claim.until - sooner))
      await host.locks.releaseEarlier(claim);
    return;
  }
  const [since, until] = [Date.parse(work.deferred.startedAt), Date.parse(work.deferred.until)];
  if (claim.attempt - since >= RENEW_AFTER && claim.attempt < until)
    await holdForDeferral(invocation, { ...claim, attempt: since }, work.deferred);
}
