// A call that has done a part: send the rest, or end there.
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import type { Reason } from '../../../contract/wording/reasons.js';
import { stopAround } from '../tree/branches.js';
import { thisRound } from './attempts.js';
import { lateWritesEndAt } from './conflicts.js';
import { BUSY, DONE, type Env, type Move, setupOf } from './move.js';
import { stopAtPart } from './part.js';
import { isHeldByPause } from './pause.js';
import { isFinalRefusal, mayTryAgain, nextAttemptAt } from './retry.js';
import { registerWorkAt } from './work.js';

/** The rest is never prepared again: the undo needs the snapshot from before the first part, and its approval covers it all. */
export function advanceRest(saga: Ledger, step: Step, env: Env): Move {
  const why = whyNoRest(saga, step);
  if (why) {
    stopAtPart(step, why);
    return DONE;
  }
  if (isHeldByPause(saga, step)) return BUSY;
  return registerWorkAt(Math.max(nextAttemptAt(step, step.terms), lateWritesEndAt(saga, step)), 'run', saga, step, env);
}

/** Whether the rest would be sent, if the call were found to have stopped halfway. */
export function mayFinish(saga: Ledger, step: Step): boolean {
  return step.terms.resumable === true && !saga.stop && !stopAround(saga, step.live?.branch);
}

function whyNoRest(saga: Ledger, step: Step): Reason | undefined {
  if (!mayFinish(saga, step)) return { code: step.terms.resumable ? 'saga-stopped' : 'not-resumable' };
  const attempts = thisRound(step);
  const last = attempts.at(-1);
  if (isFinalRefusal(last) || last?.cause === 'changed' || last?.cause === 'unapproved')
    return { code: 'refused', step };
  return mayTryAgain(step, step.terms, setupOf(saga).queueTimeout)
    ? undefined
    : { code: 'out-of-attempts', step, attempts };
}
