// When a piece of work takes its resources, and when they are free again.
import { messageOf } from '../contract/errors.js';
import type { Outcome, Work } from '../contract/messages.js';
import { clip } from '../contract/text.js';
import { notSent } from './failure.js';
import type { Invocation } from './invocation.js';
import type { Claim, Locks } from './locks.js';

type Task = (invocation: Invocation) => Promise<Outcome>;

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
export function underLock(task: Task, invocation: Invocation, locks: Locks): Promise<Outcome> {
  const { kind, lock } = invocation.work;
  if (!lock) return task(invocation);
  return (kind === 'run' || kind === 'undo' ? write : check)(task, invocation, locks, claimOf(invocation, lock));
}

async function write(task: Task, invocation: Invocation, locks: Locks, claim: Claim): Promise<Outcome> {
  const { work, terms, secrets, onLate } = invocation;
  let hold: Awaited<ReturnType<Locks['acquire']>>;
  try {
    hold = await locks.acquire(claim, secrets.text);
  } catch (error) {
    // A slow Temporal is no failure of the tool, so it costs none of its attempts.
    return notSent('no-worker', clip(`its resources could not be locked: ${messageOf(error)}`, 500));
  }
  if ('busy' in hold) return notSent('locked', `another call holds ${hold.busy}`);

  const own = hold;
  async function release(outcome: Outcome): Promise<void> {
    if (outcome.kind !== 'attempted' || outcome.attempt.outcome === 'unknown') return;
    const { cause, outcome: answer } = outcome.attempt;
    // It is prepared again at once. At the back of the line, it could find a new change every time.
    await own.release({ keepPlace: work.kind === 'run' && cause === 'changed' && !work.again });
    // The provider has now used the key, so an earlier request that is still on its way will do nothing.
    const usedKey = terms.idempotency === 'key' && (answer === 'ok' || cause === 'needless');
    if (work.again && usedKey) await locks.releaseEarlier(claim);
  }
  invocation.onLate = (late) => Promise.all([onLate?.(late), release(late)]);
  const outcome = await task(invocation);
  await release(outcome);
  return outcome;
}

async function check(task: Task, invocation: Invocation, locks: Locks, claim: Claim): Promise<Outcome> {
  const { work, terms } = invocation;
  const outcome = await task(invocation);
  // Nothing deduplicates a 'natural' request. If one of several has landed, the others still can.
  const othersMayLand = terms.idempotency === 'natural' && (work.unanswered?.length ?? 0) > 1;
  if (outcome.kind === 'checked' && outcome.check.answer === 'found' && !othersMayLand)
    await locks.releaseEarlier(claim);
  return outcome;
}
