import type {
  Attempt,
  AttemptOutcome,
  Check,
  CheckAnswer,
  NotSentCause,
  Step,
  Track,
} from '../../../contract/ledger/ledger.js';
import { excerpt, oneLine } from '../../../contract/common/text.js';
import { readableState } from '../../../contract/wording/states.js';
import { dim, table, timestamp } from './style.js';

const OUTCOMES: Record<AttemptOutcome, string> = {
  'in-flight': 'no answer yet',
  ok: 'acknowledged',
  refused: 'refused',
  unavailable: 'unavailable',
  conflict: 'conflict',
  'not-sent': 'not sent',
  unknown: 'outcome unknown',
  partly: 'stopped halfway',
};

const NOT_SENT: Record<Exclude<NotSentCause, 'no-worker'>, string> = {
  locked: 'another request holds the resource',
  changed: 'the state has changed',
  unreadable: 'the state could not be read',
  needless: 'there was nothing to restore',
  'not-shown': "the call's change did not show",
  'already-back': 'someone else had restored the state',
  objected: 'a guard objected',
  unfit: "the worker's tool cannot take this call",
  barred: 'it was barred',
  unapproved: 'it was not approved',
  'no-result': 'it has no usable result',
};

const ANSWERS: Record<CheckAnswer, string> = {
  found: 'it has taken effect',
  partly: 'a part of it has taken effect',
  absent: 'no sign of it',
  changed: 'the state has changed',
  pending: 'still pending',
  error: 'could not check',
  blind: 'the tool has no way to tell',
};

/** A completion is what the provider said, and not something that takeback saw. */
const COMPLETIONS: Partial<Record<CheckAnswer, string>> = {
  found: 'the provider answered that it is done',
  absent: 'the provider answered that it did nothing',
};

function whyNotSent(cause: NotSentCause, step: Step): string {
  if (cause !== 'no-worker') return NOT_SENT[cause];
  if (step.terms.target) return `no worker whose ${step.tool} works on ${step.terms.target}`;
  return step.terms.queue ? `no worker on queue ${step.terms.queue}` : "no worker on the saga's queue";
}

/** How an attempt ended, with the provider's answer. */
export function describeAttempt(attempt: Attempt, step: Step): string {
  const { outcome, cause, message, status, requestId, ruledOut } = attempt;
  const found = readableState(attempt.found);
  const details = [
    status !== undefined && `status ${status}`,
    requestId !== undefined && `request ${requestId}`,
    found !== undefined && `found ${excerpt(found)}`,
    attempt.deferred && `answer due by ${timestamp(attempt.deferred.until)}`,
    attempt.late && 'answered late',
    ruledOut && 'later shown to have done nothing',
  ].filter(Boolean);
  const ended = attempt.deferred && outcome === 'unknown' ? 'submitted' : OUTCOMES[outcome];
  // The message of a change says what has changed, or that this is not known.
  const head = !cause || (cause === 'changed' && message) ? ended : `${ended}, ${whyNotSent(cause, step)}`;
  return oneLine(`${head}${message ? `: ${message}` : ''}${details.length > 0 ? ` (${details.join(', ')})` : ''}`);
}

export function describeCheck({ answer, message, found: state, completed }: Check): string {
  const found = readableState(state);
  const head = answer ? ((completed && COMPLETIONS[answer]) ?? ANSWERS[answer]) : 'no answer yet';
  return oneLine(`${head}${message ? `: ${message}` : ''}${found === undefined ? '' : ` (found ${excerpt(found)})`}`);
}

/** Every attempt and check of a step's call and of its undo, in the order that they were made. */
export function renderAttempts(step: Step): string[] {
  const rows = (name: string, track: Track | undefined): string[][] => {
    if (!track) return [];
    const checksAfter = (count: number): string[][] =>
      track.checks
        .filter((check) => check.afterAttempts === count)
        .map((check) => ['check', `${dim(timestamp(check.startedAt))}  ${describeCheck(check)}`]);
    const attempts = track.attempts.flatMap((attempt, index) => [
      ...(attempt.key === track.attempts[index - 1]?.key ? [] : [[dim('key'), dim(oneLine(attempt.key))]]),
      [`${name} ${index + 1}`, `${dim(timestamp(attempt.startedAt))}  ${describeAttempt(attempt, step)}`],
      ...checksAfter(index + 1),
    ]);
    return [...checksAfter(0), ...attempts];
  };
  return table([...rows('call', step), ...rows('undo', step.undo)]);
}
