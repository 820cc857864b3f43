// What a decision did to the world, as far as the ledger knows. Give these a redacted ledger.
import { plural } from '../../contract/common/text.js';
import { type Decision, hasEnded, type Ledger, type Step } from '../../contract/ledger/ledger.js';
import { undoSummary } from '../../contract/wording/phrases.js';
import { awaitedIn, deferredSteps } from '../../contract/ledger/awaited.js';
import { answerPhrase } from '../../contract/wording/waits.js';
import { allStuck, isIdle, isOpen, waitsForProvider } from '../../client/saga-state.js';
import type { Progress, Stake } from './gate-views.js';
import type { Target } from './views.js';

const done = (text: string): Progress => ({ phase: 'done', text });
const waits = (text: string): Progress => ({ phase: 'waits', text });
const working = (text: string): Progress => ({ phase: 'working', text });

function failed(what: string, why?: string): Progress {
  return { phase: 'failed', text: why ? `${what}: ${why.replace(/\.$/, '')}.` : `${what}.` };
}

export function stakeOf(ledger: Ledger, { gate: code }: Target): Stake {
  const gate = ledger.gates.find((each) => each.code === code);
  if (!gate) return { text: 'This gate has closed, so the rejection will be refused.', undoes: [] };
  const steps = gate.rejectionUndoes.flatMap((id) => ledger.steps.filter((step) => step.id === id));
  return { text: gate.onRejection, undoes: steps.map(undoSummary) };
}

function ofSaga(ledger: Ledger): Progress {
  const { status, remaining, stuck, reason } = ledger;
  if (stuck) return failed('The saga is stuck', stuck.discrepancy);
  if (status === 'abandoned') return failed('The saga was abandoned', reason);
  if (status === 'partly-undone')
    return waits(`The saga is partly undone. Still there: ${remaining.map(({ step }) => step).join(', ')}.`);
  if (hasEnded(status)) return done(`The saga is ${status}.`);
  if (status === 'paused') return waits('The saga is paused.');
  const [awaited] = deferredSteps(ledger);
  if (awaited && waitsForProvider(ledger)) return waits(`The saga waits for ${answerPhrase(awaited)}.`);
  return isIdle(ledger) ? waits('The saga waits at a gate.') : working(`The saga is still ${status}.`);
}

function ofUndo(ledger: Ledger, step: Step): Progress {
  if (step.state === 'undone') return done('The step was undone.');
  if (step.state === 'kept') return failed('The step was not undone', step.reason);
  if (step.state === 'failed' || step.state === 'skipped') return done('There was nothing to undo.');
  return isIdle(ledger) ? failed('The undo did not finish', ledger.reason) : working('The undo is still under way.');
}

function ofCall(ledger: Ledger, step: Step): Progress {
  const made = step.accepted ? 'The provider accepted the call' : 'The call was made';
  if (step.broken)
    return failed(step.part ? 'The call stopped halfway' : `${made}, but its result is wrong`, step.reason);
  if (step.inDoubt) return failed('It is not known whether the call was made', step.reason);
  switch (step.state) {
    case 'confirmed':
    case 'kept':
      return done(`${made}.`);
    case 'undoing':
    case 'undone':
      return failed(`The saga ${step.state === 'undone' ? 'has undone' : 'is undoing'} the call`, ledger.reason);
    case 'failed':
      return failed('The call failed', step.reason);
    case 'skipped':
    case 'rejected':
      return failed('The call was not made', step.reason);
    case 'submitted':
      if (hasEnded(ledger.status)) return failed('It is not known whether the call was made', ledger.reason);
      return working('The call is still under way.');
    case 'pending':
    case 'awaiting-approval':
      if (ledger.stop || hasEnded(ledger.status)) return failed('The call was not made', ledger.reason);
      if (ledger.paused) return waits('The saga is paused, so the call waits until it is resumed.');
      return isIdle(ledger) || waitsForProvider(ledger)
        ? waits('The call waits for another step.')
        : working('The call has not been sent yet.');
  }
}

function ofStep(ledger: Ledger, step: Step, { gate: code, action }: Decision): Progress {
  const stuck = allStuck(ledger).find((each) => each.step === step.id);
  if (stuck) return failed(action === 'retry' ? 'It is stuck again' : 'The step is stuck', stuck.discrepancy);
  const onUndo = action === 'retry' ? step.undo !== undefined : step.undo?.approval?.gate === code;
  const gate = ledger.gates.find((each) => each.step === step.id);
  if (gate?.kind === 'confirm') return waits('The call now waits for the end user to confirm it.');
  if (gate) {
    const needed = plural(gate.needs - gate.approvals.length, 'more approval');
    if (gate.code === code) return waits(`It needs ${needed}.`);
    return waits(`It waits at a new gate for ${needed}.`);
  }
  const awaited = awaitedIn(ledger, step);
  if (awaited && awaited.of === (onUndo ? 'undo' : 'call'))
    return waits(`The ${awaited.of} was submitted, and waits for ${answerPhrase(awaited)}.`);
  return onUndo ? ofUndo(ledger, step) : ofCall(ledger, step);
}

/** Follows the last decision on a gate or, with no gate, the last retry of a step. */
export function progressOf(ledger: Ledger, { gate, step: stepId }: Target): Progress {
  const decision = ledger.decisions.findLast((each) =>
    gate === undefined ? each.action === 'retry' && each.step === stepId : each.gate === gate,
  );
  if (!decision) return failed('The ledger holds no such decision');
  const step = ledger.steps.find(({ id }) => id === decision.step);
  if (step && ['approve', 'confirm', 'retry'].includes(decision.action)) return ofStep(ledger, step, decision);
  if (!isOpen(ledger)) return ofSaga(ledger);
  return done(step?.undo ? 'The step is kept, and the saga goes on.' : 'The call was not made, and the saga goes on.');
}
