// A plan runs its steps in order, and stops at the first that goes wrong. ../unwind.ts then undoes them.
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import type { BranchStop } from '../../../contract/ledger/tree.js';
import { reasonText } from '../../../contract/wording/reasons.js';
import { DONE, type Env, type Move } from '../step/move.js';
import { endSaga } from '../step/status.js';
import { advanceGroup, groupOf, isOpen, isPassed } from './group.js';

export function advancePlan(saga: Ledger, env: Env): Move {
  const step = currentStep(saga);
  if (!step) return endSaga(saga, 'completed', env.now);
  if (isOpen(step)) return advanceGroup(saga, groupOf(saga, step).filter(isOpen), env);

  saga.stop = stopAt(saga, step);
  return DONE;
}

/** Why the plan stops at this step, which has gone wrong. */
export function stopAt(saga: Ledger, step: Step): BranchStop {
  const expired = saga.decisions.findLast((decision) => decision.step === step.id)?.action === 'expire';
  const cause = step.state !== 'rejected' ? 'failed' : expired ? 'expired' : 'rejected';
  return { cause, step: step.id, reason: reasonText({ code: 'step-stopped', step }) };
}

/**
 * The first step that the plan has not passed. In a `parallel` group, one that has gone wrong comes before the others.
 * Among consecutive reads it does not: the plan stops where it would have, had they run one by one.
 */
export function currentStep(saga: Ledger): Step | undefined {
  const first = saga.steps.find((step) => !isPassed(step));
  if (first?.readGroup) return first;
  const wrong = first ? groupOf(saga, first).filter((step) => !isPassed(step) && !isOpen(step)) : [];
  return wrong.find(({ id }) => id === saga.stop?.step) ?? wrong[0] ?? first;
}
