import type { VNode } from 'preact';
import type { Attempt, Check, Step, Track } from '../../../../contract/ledger/ledger.js';
import { excerpt } from '../../../../contract/common/text.js';
import { readableState } from '../../../../contract/wording/states.js';
import { ANSWER, type Label, OUTCOME } from '../words.js';
import { Badge, Clock } from './basics.js';

interface Entry {
  name: string;
  label: Label;
  startedAt: string;
  message?: string;
  details: (string | false | undefined)[];
}

function found(seen: Attempt | Check): string | false {
  const state = readableState(seen.found);
  return state !== undefined && `found ${excerpt(state)}`;
}

function entriesOf(name: string, track: Track | undefined): Entry[] {
  if (!track) return [];
  const checksAfter = (count: number): Entry[] =>
    track.checks
      .filter(({ afterAttempts }) => afterAttempts === count)
      .map((check) => {
        const label = check.answer ? ANSWER[check.answer] : OUTCOME['in-flight'];
        return { ...check, name: 'Check', label, details: [found(check)] };
      });
  const attempts = track.attempts.flatMap((attempt, index) => {
    const { outcome, cause, status, requestId, ruledOut, key } = attempt;
    const details = [
      cause,
      status !== undefined && `status ${status}`,
      requestId && `request ${requestId}`,
      found(attempt),
      attempt.deferred && `answer due by ${new Date(attempt.deferred.until).toLocaleString()}`,
      attempt.late && 'answered late',
      ruledOut && 'later shown to have done nothing',
      key !== track.attempts[index - 1]?.key && `key ${key}`,
    ];
    const label: Label = attempt.deferred && outcome === 'unknown' ? ['Submitted', 'warn'] : OUTCOME[outcome];
    return [{ ...attempt, name: `${name} ${index + 1}`, label, details }, ...checksAfter(index + 1)];
  });
  return [...checksAfter(0), ...attempts];
}

/** Every attempt and check of a step's call and of its undo, in the order that they were made. */
export function Attempts({ step }: { step: Step }): VNode {
  const entries = [...entriesOf('Call', step), ...entriesOf('Undo', step.undo)];
  if (entries.length === 0) return <p class="muted">Nothing has been sent.</p>;
  return (
    <ol class="lines attempts">
      {entries.map(({ name, label, startedAt, message, details }, index) => (
        <li key={index}>
          <strong>{name}</strong> <Badge label={label} /> <Clock at={startedAt} />
          {message && <p>{message}</p>}
          <small class="meta">{details.map((detail) => detail && <span key={detail}>{detail}</span>)}</small>
        </li>
      ))}
    </ol>
  );
}
