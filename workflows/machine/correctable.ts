// Which `resolve` decisions can still be corrected, and to what. correct.ts carries a correction out.
import {
  type Decision,
  hasEnded,
  type Ledger,
  type Repair,
  type Resolution,
  type Step,
} from '../../contract/ledger/ledger.js';
import { correctionText } from '../../contract/wording/corrections.js';
import { acknowledged, sent, unanswered } from './step/attempts.js';
import { undoWasSent } from './step/effects.js';
import { endedAtPart, hasSeenPart } from './step/part.js';

/** A `resolve` that the ledger still relies on, and what can be said in its place. */
export interface Correctable {
  step: string;
  tool: string;
  /** Give its `as` as `corrects`. */
  decision: Decision & { as: Resolution };
  repairs: Repair[];
}

/** Each `resolve` of this saga that can be corrected now. */
export function correctable(saga: Ledger): Correctable[] {
  const latest = new Map(saga.decisions.flatMap((each) => (each.as && each.step ? [[each.step, each] as const] : [])));
  return saga.steps.flatMap((step) => {
    const decision = latest.get(step.id);
    if (!decision?.as || step.engine.busy || !restsOn(step, decision.as)) return [];
    const repairs = correctionsOf(saga, step, decision.as);
    return repairs.length > 0
      ? [{ step: step.id, tool: step.tool, decision: { ...decision, as: decision.as }, repairs }]
      : [];
  });
}

/** False once the step has been run or undone since: the ledger then has better evidence than a person's word. */
function restsOn(step: Step, said: Resolution): boolean {
  const isThere =
    ['confirmed', 'undoing', 'kept'].includes(step.state) && !(step.undo && unanswered(step.undo).length > 0);
  const isPartThere = isThere && endedAtPart(step) && !step.undo?.part;
  switch (said) {
    case 'happened':
      return isThere;
    case 'partly':
      return isPartThere && step.part?.byHand === true;
    case 'not-happened':
    case 'skipped':
      return (
        (step.state === 'failed' || step.state === 'skipped' || isPartThere) && sent(step).some(isRuledOutByPerson)
      );
    case 'undone':
      return step.state === 'undone' && step.undo.byHand === true;
    case 'kept':
      return step.state === 'kept' && step.keptOnPurpose === true;
  }
}

const isRuledOutByPerson = ({ ruledOut }: Step['attempts'][number]): boolean => ruledOut === 'person';

/** To correct such an answer to `happened` says that a batch is whole. After any other, it says that the part is still there. */
export function isAboutRest(said: Resolution | undefined): boolean {
  return said === 'partly' || said === 'not-happened';
}

/** Whether no answer and no lookup has shown that the call happened. */
export function wasNeverSeen(step: Step): boolean {
  return acknowledged(step).length === 0 && step.checks.at(-1)?.answer !== 'found';
}

function isInRunningPlan({ live, stop, status }: Ledger, step: Step): boolean {
  if (stop || hasEnded(status)) return false;
  if (!live) return true;
  const branch = live.branches?.find(({ id }) => id === step.live?.branch);
  return branch?.kind === 'plan' && !branch.stop && !branch.endedAt;
}

function correctionsOf(saga: Ledger, step: Step, said: Resolution): Repair[] {
  const neverSeen = wasNeverSeen(step);
  const takesResult = neverSeen || step.resultByHand === true;
  // A plan goes on only from a call that happened and has not been dealt with by hand.
  const planGoesOn = isInRunningPlan(saga, step) && !step.passedOver;
  const offer = (as: Resolution, meaning: string): Repair => ({
    action: 'resolve',
    as,
    ...((as === 'partly' || (as === 'happened' && takesResult)) && { takesResult: true }),
    meaning: planGoesOn && as !== 'happened' ? `${meaning}. ${correctionText({ code: 'plan-stops' })}` : meaning,
  });
  const isBeingUndone = step.state === 'undoing' || (step.undo !== undefined && acknowledged(step.undo).length > 0);
  const mayChangeResult = takesResult && step.state === 'confirmed' && !isBeingUndone;
  return [
    said !== 'happened' &&
      !step.expired &&
      offer(
        'happened',
        correctionText({ code: endedAtPart(step) && !isAboutRest(said) ? 'part-still-there' : 'still-there' }),
      ),
    said === 'happened' && mayChangeResult && offer('happened', correctionText({ code: 'other-result' })),
    neverSeen &&
      !hasSeenPart(step) &&
      said !== 'not-happened' &&
      said !== 'skipped' &&
      offer('not-happened', correctionText({ code: 'never' })),
    said !== 'undone' && offer('undone', correctionText({ code: 'undone' })),
    said !== 'kept' && offer('kept', correctionText({ code: 'kept' })),
    neverSeen && !step.expired && !undoWasSent(step) && offer('partly', correctionText({ code: 'partly' })),
  ].flatMap((repair) => repair || []);
}
