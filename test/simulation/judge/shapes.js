// What must hold for the providers in shapes/, beyond what holds for all. Most of it is that nobody is asked needlessly.
import { hasNoEffect } from './facts.js';
import { hold } from './violation.js';

const needed = (condition, detail) => hold('no-needless-stop', condition, detail);
const isOpen = ({ outcome, ruledOut }) => outcome === 'unknown' && !ruledOut;
const hasFailed = ({ answer, message }) => answer === 'error' || /provider is unavailable|no worker took/.test(message);
const keyOf = (track) => track?.part?.key ?? track?.key;
const attemptsOf = ({ attempts, again }) => attempts.slice(again?.attempts ?? 0);
const waiting = (track) => attemptsOf(track).findLast((attempt) => attempt.deferred && isOpen(attempt));
const readsSinceSent = ({ checks, attempts, round }) =>
  checks.slice(round?.checks ?? 0).filter(({ afterAttempts }) => afterAttempts === attempts.length);

/** A request that the provider has taken as a job is not sent again, or undone, while its answer is due. */
export function checkShapeScheduled({ step, name, saga }, { kind }) {
  if (kind !== 'run' && kind !== 'undo') return;
  hold('once', !waiting(kind === 'run' ? step : step.undo), `the deferred ${kind} of ${name} was sent again`);
  const isDue = kind === 'undo' && step.inDoubt && saga.sim.now < Date.parse(waiting(step)?.deferred.until);
  hold('in-order', !isDue, `${name} is undone while the answer to its call is due`);
}

/** A batch that is confirmed has every row, or says that it is broken and names the rows that it has. */
export function checkRows({ rows, isWhole, tampered, name, record }, { part, broken, result, undo }) {
  if (!rows || tampered || undo) return;
  if (!part) return hold('truthful', isWhole, () => `${name} is confirmed, with only the rows ${[...rows]}`);
  const isExact = result.rows.length === record.run.size && result.rows.every((row) => rows.has(row));
  hold('truthful', broken && isExact, () => `${name} is said to have the rows ${result.rows}, and has ${[...rows]}`);
}

/** A step does not give up on a lock that only its own request can hold, once it knows that this cannot land. */
export function checkOwnLock({ spec, resource, name, step, saga }) {
  const track = step?.undo ?? step;
  if (!spec.shape || resource !== name || saga.isTree || track?.attempts.at(-1)?.cause !== 'locked') return;
  const hasGivenUp =
    step.state === 'failed'
      ? !saga.ledger.stop || saga.ledger.stop.step === step.id
      : saga.ledger.stuck?.step === step.id;
  const isSettled = ({ attempts }) => attempts.every((each) => !isOpen(each) && each.ruledOut !== 'person');
  const wasDisturbed = saga.sim.hasStoppedWorker || saga.ledger.decisions.some((each) => each.action === 'resolve');
  needed(!hasGivenUp || wasDisturbed || ![step, track].every(isSettled), `${name} gave up on its own lock`);
}

/** The provider's only answer under a key is turned away only if a person has settled the step, or it has left the saga. */
export function checkCompletion(target, job, status) {
  const { step, name, saga, jobs } = target;
  const isOnlyJob = jobs.filter(({ key }) => key === job.key).length === 1;
  const track = job.kind === 'run' ? step : step.undo;
  const isAwaited = keyOf(track) === job.key && track.attempts.some((each) => each.key === track.key && isOpen(each));
  const isWaiting = step.state === (job.kind === 'run' ? 'submitted' : 'undoing') && !step.inDoubt && isAwaited;
  const isHeld = saga.ledger.steps.some(({ id }) => id === step.id);
  const isTaken = status === 'accepted' || status === 'repeated';
  hold('answered', isTaken || !isOnlyJob || !isWaiting || !isHeld, `the completion of ${name} was ${status}`);
}

/** Each returns why the stop is needless, if it is. `reads` are those since the last attempt, and none of them failed. */
const NEEDLESS = {
  deferred({ jobs, spec, saga }, { kind, track, reads }) {
    if (saga.sim.now < Date.parse(waiting(track)?.deferred.until)) return 'its answer is not due yet';
    const lastRead = Date.parse(reads.at(-1)?.startedAt);
    const wasDone = jobs.some(
      ({ key, state, endedAt }) => key === keyOf(track) && state === 'done' && endedAt < lastRead,
    );
    return kind === 'run' && spec.lookup && wasDone && 'its lookup finds the job';
  },
  activity({ answered }, { track, reads }) {
    const lastRead = Date.parse(reads.at(-1)?.startedAt);
    const isOpenThen = ({ sentAt }) =>
      isOpen(track.attempts.findLast(({ startedAt }) => Date.parse(startedAt) <= sentAt));
    const isRecorded = answered.some((each) => each.key === track.key && each.at < lastRead && isOpenThen(each));
    // The record can only say that the request was answered. That is no news once a resend has been.
    const isAnswered = attemptsOf(track).some(({ outcome, ruledOut }) => outcome === 'ok' && !ruledOut);
    return isRecorded && !isAnswered && 'the other worker answered in time';
  },
  batch({ spec, record, tampered }, { kind, track }) {
    const canSettle = kind === 'run' && spec.lookup && spec.settleWithin !== undefined && !tampered && !waiting(track);
    return canSettle && record.run.size > 0 && !track.part?.byHand && 'its lookup says where it stopped';
  },
  lagging({ appliedAt, spec, saga, stands }, { kind, reads }) {
    const canRead = kind === 'run' || (spec.verifyUndo && !stands);
    const hadLanded = appliedAt[kind] < Date.parse(reads[0]?.startedAt);
    return saga.ledger.format > 1 && canRead && hadLanded && `it shows after ${spec.lag} ms`;
  },
  'already-done'({ spec }, { kind, track }) {
    // A late 409 to a first attempt does not say whether its resend was ever sent.
    const isToResend = ({ late, message }) => !late || !message.includes('by another attempt or by someone else');
    const wasTold = attemptsOf(track).some(
      (each) => each.outcome === 'refused' && each.message.includes('409') && isToResend(each),
    );
    return wasTold && !(kind === 'run' && spec.lookup) && 'its resend was told that it is done';
  },
  upsert({ value }, { kind, reads }) {
    return kind === 'run' && reads.at(-1)?.found === value && 'the state that it intended is there';
  },
};

function stuckTrack({ ledger: { stuck } }, target) {
  const [kind, track] = stuck.on === 'undo' ? ['undo', target.step.undo] : ['run', target.step];
  return { kind, track, reads: readsSinceSent(track) };
}

/** Counts each stop of such a provider's step, and fails if it is needless. */
export function checkShapeStop(saga) {
  const { cause, on, step, discrepancy } = saga.ledger.stuck;
  const target = saga.target(step);
  const shape = target?.spec.shape;
  if (!shape || !['unknown-outcome', 'undo-failed'].includes(cause)) return;
  saga.sim.count(`stop: ${shape}, ${cause} of the ${on}`);
  const at = stuckTrack(saga, target);
  const wasJudged = !hasNoEffect(target) && !target.byHand;
  if (!wasJudged || at.reads.some(hasFailed)) return;
  const isAboutOutcome = cause === 'unknown-outcome' || at.reads.at(-1)?.answer === 'absent';
  const why = isAboutOutcome && (NEEDLESS[shape]?.(target, at) || NEEDLESS[target.spec.via]?.(target, at));
  needed(!why, () => `${why}: ${discrepancy}`);
}

/** With nothing under way, no step is stuck on a request whose only answer has been stored. */
export function checkShapeAtRest(saga) {
  const { stuck } = saga.ledger;
  const target = stuck?.cause === 'unknown-outcome' && saga.target(stuck.step);
  if (!target?.completions || saga.head.closed) return;
  const { track, reads } = stuckTrack(saga, target);
  const own = target.completions.filter(({ job }) => job.key === keyOf(track));
  // Requests under one key share a token, so a refusal may be that of any whose own answer did not settle it.
  const mayBeRefused = track.attempts.filter(
    ({ key, outcome, deferred }) => key === track.key && (deferred || outcome === 'unknown' || outcome === 'refused'),
  );
  const isClear = ({ job, status }) =>
    status === 'accepted' && (job.state === 'done' || mayBeRefused.length === 1 || target.spec.idempotency === 'key');
  const isStored = own.some(isClear) && own.every(({ status }) => status !== 'refused');
  needed(!isStored || reads.slice(-1).some(hasFailed), `its completion is stored: ${stuck.discrepancy}`);
}
