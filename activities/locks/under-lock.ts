// When a piece of work takes its resources, and when they are free again.
import { messageOf } from '../../contract/errors.js';
import type { Time } from '../../contract/ledger/ledger.js';
import type { Attempted, Outcome, Work } from '../../contract/protocol/messages.js';
import { clip } from '../../contract/common/text.js';
import { notSent } from '../hooks/failure.js';
import type { Invocation, OnLate } from '../hooks/invocation.js';
import { readLater } from '../later/read.js';
import { tokensOf } from '../later/tokens.js';
import { endsEveryRequest, readRecords } from '../other-workers/record.js';
import type { Claim, Locks } from './index.js';

type Handler = (invocation: Invocation, onLate: OnLate) => Promise<Outcome>;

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
export async function underLock(handle: Handler, invocation: Invocation): Promise<Outcome> {
  const { work, host, secrets, job } = invocation;
  const reportLate: OnLate = (late) => host.reportLate(job.stored, secrets.redact(late, job.stored));
  const tokens = tokensOf(host);
  if (work.kind !== 'lookup') await tokens.load();
  secrets.addToken(tokens.of(work));
  if (work.restKey) secrets.addToken(tokens.of({ ...work, key: work.restKey }));
  const claim = work.lock && claimOf(invocation, work.lock);
  if (work.kind === 'run' || work.kind === 'undo') {
    const outcome = await (claim ? write(handle, invocation, claim, reportLate) : handle(invocation, reportLate));
    if (outcome.kind === 'attempted' && outcome.attempt.deferred) await tokens.keep();
    return outcome;
  }

  const outcome = (await readRecords(invocation)) ?? (await readLater((each) => handle(each, reportLate), invocation));
  if (claim && outcome.kind === 'late' && endsEveryRequest(invocation, outcome.answer))
    await host.locks.releaseEarlier(claim);
  if (!claim || outcome.kind !== 'checked') return outcome;
  const { answer, deferred, refused, completed, part } = outcome.check;
  if (deferred) await holdUntil(invocation, claim, deferred.until);
  // A call in doubt may never have happened. That its effect is not there does not show that its undo has landed.
  if ((answer === 'found' && !work.inDoubt) || refused || part?.final || (completed && answer === 'blind'))
    await host.locks.releaseEarlier(claim);
  return outcome;
}

/** A deferred request can land at any time until its deadline. The read that settles it ends this hold. */
async function holdUntil({ host, secrets, job }: Invocation, claim: Claim, until: Time): Promise<boolean> {
  const longer = { ...claim, attempt: claim.attempt - 1, until: Date.parse(until), once: false };
  const hold = await host.locks.acquire(longer, secrets.text).catch((error: unknown) => ({ busy: messageOf(error) }));
  if ('busy' in hold) job.log.warn({ reason: hold.busy }, 'its resources could not be locked until its deadline');
  return !('busy' in hold);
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
  const { work, terms, secrets } = invocation;
  const { locks } = invocation.host;
  let hold: Awaited<ReturnType<Locks['acquire']>>;
  try {
    hold = await locks.acquire(claim, secrets.text);
  } catch (error) {
    // A slow Temporal is not the tool's failure, so this does not count as one of its attempts.
    return notSent('no-worker', clip(`its resources could not be locked: ${messageOf(error)}`, 500));
  }
  if ('busy' in hold) return notSent('locked', `another call holds ${hold.busy}`);

  const own = hold;
  async function release(outcome: Outcome): Promise<void> {
    if (outcome.kind !== 'attempted') return;
    const { deferred } = outcome.attempt;
    if (deferred && (await holdUntil(invocation, claim, deferred.until))) return own.release();
    if (outcome.attempt.outcome === 'unknown') return;
    if (isUndoUnseen(outcome)) return void (await own.shareWithSaga());
    const { cause, outcome: answer } = outcome.attempt;
    // A call whose state changed is prepared again at once. If it lost its place, it could find a new change every time.
    await own.release({ keepPlace: work.kind === 'run' && cause === 'changed' && !work.again });
    // The provider has now used the key, so an earlier request that is still on its way will do nothing.
    const usedKey = terms.idempotency === 'key' && (answer === 'ok' || (cause === 'needless' && !work.inDoubt));
    if (work.again && usedKey) await locks.releaseEarlier(claim);
  }
  const outcome = await handle(invocation, (late) => Promise.all([reportLate(late), release(late)]));
  await release(outcome);
  return outcome;
}
