// Past the point of no return, a person lets the plan go on: it runs the step at which it stopped again, or skips it.
import type { Step } from '../../../contract/ledger/ledger.js';
import type { Command } from '../../../contract/protocol/messages.js';
import { acknowledged, grantRetry } from '../step/attempts.js';
import { endStep } from '../step/effects.js';
import { reopenPart } from '../step/part.js';

export function continueAt(step: Step, { action, by, reason }: Command): void {
  if (action === 'retry' && step.part) reopenPart(step);
  else if (action === 'retry') {
    Object.assign(step, { state: 'pending', engine: { bytes: step.engine.bytes } });
    for (const field of ['reason', 'approval', 'confirmation'] as const) delete step[field];
    if (step.unchanged) forgetUnchangedCall(step);
    grantRetry(step);
  } else if (step.state === 'pending' || step.state === 'failed' || step.state === 'rejected') {
    endStep(step, 'skipped', { code: 'skipped', by, reason });
  } else {
    step.passedOver = true;
  }
}

/** The last call was seen to change nothing. The next is a new call, not a resend, and may change something. */
function forgetUnchangedCall(step: Step): void {
  for (const attempt of acknowledged(step)) attempt.ruledOut = 'check';
  for (const field of ['unchanged', 'notShown', 'unread', 'accepted', 'result', 'resultLost', 'after'] as const)
    delete step[field];
}
