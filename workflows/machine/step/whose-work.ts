// An attempt that finds its work already done says who did it, from what was known when it was scheduled. A frozen
// worker can send it after its resend, and other answers can come meanwhile. So a late answer is judged again.
import type { Attempt, Track } from '../../../contract/ledger/ledger.js';
import type { Attempted, AttemptReport } from '../../../contract/protocol/messages.js';
import { type Doer, withDoer } from '../../../contract/wording/already-done.js';
import { acknowledged, unanswered } from './attempts.js';

/** The late answer to `own`, as the track's other attempts now explain it. */
export function judgeLateAnswer(track: Track, own: Attempt, answer: Attempted, isUndo: boolean): Attempted {
  const { cause, doneBy, ...facts } = answer.attempt;
  const wasSent = facts.outcome !== 'not-sent';
  const by = (doer: Doer): AttemptReport =>
    wasSent ? { ...facts, outcome: 'refused', message: withDoer(doer, facts.message ?? '') } : facts;
  const mayBeOwnWork = [...unanswered(track), ...acknowledged(track)].some((each) => each !== own);

  // It settles nothing: the other attempt may have done it, or may not even have been sent.
  if (mayBeOwnWork && (doneBy === 'others' || cause === 'already-back'))
    return { kind: 'attempted', attempt: by('either') };
  if (mayBeOwnWork || doneBy !== 'attempt' || track.part) return answer;
  // Every other attempt is known to have done nothing.
  const attempt: AttemptReport = { ...by('others'), doneBy: 'others', ...(isUndo && { cause: 'already-back' }) };
  return wasSent ? { kind: 'attempted', attempt } : { ...answer, attempt };
}
