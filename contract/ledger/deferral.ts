// What a ledger says about calls and undos whose provider answers later.
import type { Step } from './step.js';
import type { Attempt, Deferral, Time, Track } from './track.js';

/** The attempt that was deferred and has no answer yet. Its deadline may have passed. */
export function deferredAttempt({ attempts, again }: Track): (Attempt & { deferred: Deferral }) | undefined {
  return attempts.findLast(
    (attempt, index): attempt is Attempt & { deferred: Deferral } =>
      attempt.deferred !== undefined &&
      attempt.outcome === 'unknown' &&
      !attempt.ruledOut &&
      index >= (again?.attempts ?? 0),
  );
}

/** What the step waits for. Nothing once it has its answer, or a read at its deadline has ended without one. */
export function awaitedAnswer(step: Step): { of: 'call' | 'undo'; until: Time } | undefined {
  if (step.state !== 'undoing' && (step.state !== 'submitted' || step.inDoubt)) return undefined;
  const [of, track] = step.state === 'undoing' ? (['undo', step.undo] as const) : (['call', step] as const);
  const until = deferredAttempt(track)?.deferred.until;
  if (until === undefined) return undefined;
  return track.checks.some(({ endedAt = '' }) => endedAt >= until) ? undefined : { of, until };
}
