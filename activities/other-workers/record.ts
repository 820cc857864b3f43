// Settles an attempt from the record of its activity: after takeback's worker died, or when a deferred activity has ended.
import type { ActivitySpec } from '../../contract/activity-hooks.js';
import { deferralIn, deferred } from '../../contract/deferred.js';
import type { Time } from '../../contract/ledger/ledger.js';
import type { Attempted, AttemptReport, Outcome } from '../../contract/protocol/messages.js';
import { ACTIVITY_TIMES, type ActivityEnd, type OtherWorkers } from '../../contract/protocol/other-workers.js';
import { effectOfEarlier } from '../already-done.js';
import { effectOf, readStateAfter } from '../hooks/effect.js';
import { classifyWrite, explain } from '../hooks/failure.js';
import type { Invocation } from '../hooks/invocation.js';
import { deferralOf } from '../later/deferral.js';
import { stateByLookup } from '../look-up.js';
import { outcomeOfUndo } from '../undo.js';
import { answerOf, describeActivity, factsOf } from './answer.js';
import { mayDefer, recordId } from './call.js';

/** Far below any retention. So a record that is missing within this time was never made. */
const MISSING_COUNTS_FOR = 10 * 60_000;
/** A state that is read this soon after the activity ended is still under its lock, and counts as its work. */
const STATE_IS_FRESH_FOR = 5000;

/** Nothing if the records say no more than the ledger does. The tool's own reads then decide. */
export async function readRecords(invocation: Invocation): Promise<Outcome | undefined> {
  const { work, entry, host } = invocation;
  const spec = entry.activities?.[work.kind === 'verify' ? 'undo' : 'run'];
  if (!spec || !host.otherWorkers) return undefined;
  const open = [...(work.unanswered ?? []), ...(work.deferred ? [work.deferred.startedAt] : [])];
  try {
    for (const startedAt of open.toSorted().toReversed()) {
      const end = await endOf(invocation, host.otherWorkers, spec, startedAt);
      if (end?.state === 'open' && !work.completed) return stillOpen(invocation, spec, startedAt);
      if (!end || end.state === 'open') continue;
      const answer = await attemptOf(invocation, spec, end, open.length === 1);
      if (isNews(invocation, startedAt, answer.attempt)) return { kind: 'late', startedAt, answer };
    }
    return undefined;
  } catch (error) {
    // The activity may still be running, so an empty lookup would prove nothing.
    const message = `the record of ${describeActivity(spec)} could not be read: ${explain(error)}`;
    return { kind: 'checked', check: { answer: 'error', message } };
  }
}

/** Whether no request under the key can still land, and no read is due that needs the lock. */
export function endsEveryRequest({ work, terms }: Invocation, { attempt, check }: Attempted): boolean {
  if (attempt.outcome === 'unknown' || (check && check.answer !== 'found' && check.answer !== 'blind')) return false;
  const open = (work.unanswered?.length ?? 0) + (work.deferred ? 1 : 0);
  return open === 1 || (attempt.outcome === 'ok' && terms.idempotency === 'key' && !work.inDoubt);
}

async function endOf(
  invocation: Invocation,
  otherWorkers: OtherWorkers,
  spec: ActivitySpec,
  startedAt: Time,
): ReturnType<OtherWorkers['read']> {
  const { work, terms } = invocation;
  const id = recordId(work.key, startedAt);
  const wait = work.deferred ? 0 : mayDefer(spec) ? ACTIVITY_TIMES.deferAfter : terms.timeout;
  const found = await otherWorkers.read(id, wait);
  // With no target, the attempt is from before this tool was made of activities, and left no record.
  if (found || !work.target || invocation.now() - Date.parse(startedAt) > MISSING_COUNTS_FOR) return found;
  // The attempt's worker may only be frozen. Once the id is taken by a request that is too late, it can start nothing.
  const { name: activity, taskQueue } = spec;
  await otherWorkers.start({ id, activity, taskQueue, args: [], startBy: 0, timeout: 1 });
  return otherWorkers.read(id, Math.max(wait, ACTIVITY_TIMES.deferAfter));
}

function stillOpen(invocation: Invocation, spec: ActivitySpec, startedAt: Time): Outcome {
  const { work, terms, secrets } = invocation;
  const now = invocation.now();
  // No attempt lasts longer than this.
  const within = Date.parse(startedAt) + ACTIVITY_TIMES.toStart + terms.timeout - now;
  const defers = !work.deferred && mayDefer(spec) && within > 0;
  const deferral = defers && deferralOf(deferred({ within, handle: recordId(work.key, startedAt) }), now, secrets);
  if (deferral)
    return {
      kind: 'late',
      startedAt,
      answer: { kind: 'attempted', attempt: { outcome: 'unknown', accepted: true, ...deferral } },
    };
  return { kind: 'checked', check: { answer: 'pending', message: `${describeActivity(spec)} has not ended` } };
}

/** An answer that leaves the outcome unknown is news only once, when it starts or ends a wait. */
function isNews({ work }: Invocation, startedAt: Time, attempt: AttemptReport): boolean {
  if (attempt.outcome !== 'unknown') return true;
  const waiting = work.deferred?.startedAt === startedAt ? work.deferred : undefined;
  if (!waiting) return attempt.deferred !== undefined && !work.deferred;
  return waiting.handle === recordId(work.key, startedAt) && work.scheduledAt < waiting.until;
}

async function attemptOf(
  invocation: Invocation,
  spec: ActivitySpec,
  end: ActivityEnd,
  isOnlyAttempt: boolean,
): Promise<Attempted> {
  const { work, tool, secrets } = invocation;
  let returned: unknown;
  try {
    returned = answerOf(end, spec);
  } catch (error) {
    // A frozen worker can start its activity after its resend has, so any other open attempt may have come first.
    const sent = { kind: work.kind === 'verify' ? 'undo' : 'run', again: !isOnlyAttempt || undefined } as const;
    const { attempt: said, already } = classifyWrite(error, { tool, work: sent }, undefined);
    const attempt = { ...said, ...factsOf(end) };
    if (already && sent.kind === 'undo') return outcomeOfUndo(invocation, { attempt });
    if (already)
      return { kind: 'attempted', attempt, effect: await effectOfEarlier(invocation, already, false, undefined) };
    // One that has timed out may still be running.
    const stopped = end.state === 'failed' && attempt.outcome === 'unknown';
    return { kind: 'attempted', attempt, ...(stopped && { stopped }) };
  }
  const endedAt = end.state === 'returned' ? end.at : 0;
  // The activity only handed the request on, and its `returns` says to wait.
  if (deferralIn(returned))
    return {
      kind: 'attempted',
      attempt: { outcome: 'unknown', accepted: true, ...deferralOf(returned, endedAt, secrets) },
    };

  secrets.learn('result', returned);
  const attempt = { outcome: 'ok' } as const;
  const isFresh = (): boolean => invocation.now() - endedAt <= STATE_IS_FRESH_FOR;
  if (work.kind === 'verify') {
    const answer = await outcomeOfUndo(invocation, { attempt, returned });
    if (answer.check?.bySnapshot && !isFresh()) answer.check.unverified = true;
    return answer;
  }
  const effect = await effectOf(invocation, returned, async (result) => {
    if (isOnlyAttempt && isFresh()) {
      const state = await readStateAfter(invocation, result);
      if (isFresh()) return state;
    }
    return stateByLookup(invocation);
  });
  return { kind: 'attempted', attempt, effect };
}
