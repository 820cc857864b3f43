// When a piece of work takes its resources, and when they are free again.
import { messageOf } from '../../contract/errors.js';
import { mayBeOthersChange } from '../../contract/ledger/accepted.js';
import type { Attempted, Outcome, Work } from '../../contract/protocol/messages.js';
import { clip } from '../../contract/common/text.js';
import { notSent } from '../hooks/failure.js';
import type { Invocation, OnLate } from '../hooks/invocation.js';
import { endsEveryRequest } from '../other-workers/record.js';
import { afterRead, holdForDeferral, holdUntil } from './deferred.js';
import type { Claim, Locks } from './index.js';

export type Handler = (invocation: Invocation, onLate: OnLate) => Promise<Outcome>;

function claimOf({ work, terms }: Invocation, { resources, until }: NonNullable<Work['lock']>): Claim {
  const attempt = Date.parse(work.scheduledAt);
  return {
    saga: work.saga,
    key: work.key,
    attempt,
    since: Date.parse(work.startedAt),
    resources,
    giveUpAt: attempt + work.patience,
    until: Date.parse(until),
    once: terms.idempotency === 'none',
  };
}

/** While a request may still land, its lock stays until it is answered or found, or its lease runs out. */
export function writeUnderLock(handle: Handler, invocation: Invocation, reportLate: OnLate): Promise<Outcome> {
  const { lock } = invocation.work;
  return lock ? write(handle, invocation, claimOf(invocation, lock), reportLate) : handle(invocation, reportLate);
}

/** Frees the locks of the requests that a read has settled. */
export async function releaseSettled(invocation: Invocation, outcome: Outcome): Promise<void> {
  const { work, host } = invocation;
  if (!work.lock || mayStillBeQueued(invocation, outcome)) return;
  const claim = claimOf(invocation, work.lock);
  // A call in doubt may never have happened. That its effect is not there does not show that its undo has landed.
  const isFound = outcome.kind === 'checked' && outcome.check.answer === 'found' && !work.inDoubt;
  if (isFound || (outcome.kind === 'late' && endsEveryRequest(invocation, outcome.answer)))
    await host.locks.releaseEarlier(claim);
  else await afterRead(invocation, claim, outcome);
}

/** Some change has shown after a 202, and nothing says that it is the call's. It can land until `settleWithin` is over. */
function mayStillBeQueued({ work, terms }: Invocation, outcome: Outcome): boolean {
  if (!work.accepted || terms.settleWithin === undefined || outcome.kind !== 'checked') return false;
  const { answer, completed } = outcome.check;
  return answer === 'found' && mayBeOthersChange(terms, { after: work.after, deferred: work.deferred, completed });
}

/**
 * The provider acknowledged an undo, and a later read must show whether it worked. Until then another saga could
 * restore the state, which would pass for the undo's work, or write a state that a queued undo then overwrites.
 */
function isUndoUnseen({ attempt, check }: Attempted): boolean {
  if (attempt.outcome !== 'ok' || !check || check.answer === 'found' || check.answer === 'blind') return false;
  return attempt.accepted === true || check.answer !== 'changed';
}

async function write(handle: Handler, invocation: Invocation, claim: Claim, reportLate: OnLate): Promise<Outcome> {
  const { work, terms } = invocation;
  const { locks } = invocation.host;
  let hold: Awaited<ReturnType<Locks['acquire']>>;
  try {
    const over = work.lock?.over?.map(({ key, startedAt }) => ({ key, attempt: Date.parse(startedAt) }));
    hold = await locks.acquire({ ...claim, over });
  } catch (error) {
    // A slow Temporal is not the tool's failure, so this does not count as one of its attempts.
    return notSent('no-worker', clip(`its resources could not be locked: ${messageOf(error)}`, 500));
  }
  if ('busy' in hold) return notSent('locked', `another request holds ${hold.busy}`);

  const own = hold;
  async function release(outcome: Outcome): Promise<void> {
    if (outcome.kind !== 'attempted') return;
    const { deferred } = outcome.attempt;
    if (deferred && (await holdForDeferral(invocation, claim, deferred))) return own.release();
    if (outcome.attempt.outcome === 'unknown') {
      // Another worker's activity can end long before its lease does. The step's next attempt must not wait that out.
      const { notAfter = work.notAfter } = outcome.attempt;
      const until = claim.until - (Date.parse(work.notAfter) - Date.parse(notAfter));
      if (invocation.entry.activities && !deferred && (await holdUntil(invocation, claim, until))) await own.release();
      return;
    }
    if (isUndoUnseen(outcome)) return void (await own.shareWithSaga());
    // A call that was only accepted can land until `settleWithin` is over.
    if (work.kind === 'run' && outcome.attempt.accepted && terms.settleWithin !== undefined)
      return void (await own.shareWithSaga());
    const { cause, outcome: answer } = outcome.attempt;
    // A call whose state changed is prepared again at once. If it lost its place, it could find a new change every time.
    if (work.kind === 'run' && cause === 'changed' && !work.again) return own.release({ keepPlace: true });
    // The answer does not wait for this. Until it lands, the lock only lasts longer than it must.
    void own.release();
    // The provider has now used the key, so an earlier request that is still on its way will do nothing.
    const usedKey = terms.idempotency === 'key' && (answer === 'ok' || (cause === 'needless' && !work.inDoubt));
    if (work.again && usedKey) await locks.releaseEarlier(claim);
  }
  const outcome = await handle(invocation, async (late) => {
    // The read that a report prompts may end a deferred request's hold, so that hold must be there first.
    if (late.kind === 'attempted' && late.attempt.deferred) return release(late).then(() => reportLate(late));
    return Promise.all([reportLate(late), release(late)]);
  });
  await release(outcome);
  return outcome;
}
