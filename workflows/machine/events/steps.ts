// A step and a gate as an end user may see them.
import type { GateEvent, StepEvent, StepStatus } from '../../../contract/ledger/events.js';
import { type Gate, hasEnded, type Ledger, type Step } from '../../../contract/ledger/ledger.js';
import { awaitedIn } from '../../../contract/ledger/awaited.js';
import { leftBehindBy } from '../live/undo-replies.js';
import { awaitsUndo, surelyHasEffect } from '../step/effects.js';
import { gateOf } from '../step/gate.js';
import { turnOf } from '../tree/branches.js';

function statusOf(saga: Ledger, step: Step): StepStatus {
  const isStuck = step.live?.stuck !== undefined || saga.stuck?.step === step.id;
  const made = step.inDoubt ? 'unknown' : step.broken ? 'broken' : step.accepted ? 'accepted' : 'done';
  switch (step.state) {
    case 'pending':
      return (saga.stop ?? hasEnded(saga.status)) ? 'skipped' : 'waiting';
    case 'awaiting-approval':
      return gateOf(saga, step)?.kind === 'confirm' ? 'awaiting-confirmation' : 'awaiting-approval';
    case 'submitted':
      if (awaitedIn(saga, step)) return 'deferred';
      return isStuck || step.attempts.some(({ outcome, ruledOut }) => outcome === 'unknown' && !ruledOut)
        ? 'unknown'
        : 'running';
    case 'confirmed':
      return made;
    case 'failed':
    case 'rejected':
    case 'skipped':
      return step.state;
    case 'undoing':
      if (step.live?.setAside) return 'undo-blocked';
      if (isStuck || hasEnded(saga.status)) return 'undo-stuck';
      if (awaitedIn(saga, step)) return 'undo-deferred';
      return gateOf(saga, step) ? 'undo-awaiting-approval' : 'undoing';
    case 'undone': {
      const left = leftBehindBy(saga, [step]);
      return left.length === 0 ? 'undone' : left.every(({ certain }) => certain) ? 'partly-undone' : 'unknown';
    }
    case 'kept':
      if (!surelyHasEffect(step)) return 'unknown';
      return step.expired || step.accepted ? made : 'kept';
  }
}

/** `turnsOf` is the child whose turns count. Without it, the root's do. */
export function stepEvent(saga: Ledger, step: Step, turnsOf: string | undefined): StepEvent {
  return {
    type: 'step',
    step: step.id,
    tool: step.tool,
    status: statusOf(saga, step),
    waitsUntil: awaitedIn(saga, step)?.until,
    // `describe` is not asked about a refused call: it could show what the guard protects.
    summary: step.call?.summary ?? (step.state === 'pending' ? undefined : step.tool),
    branch: step.live?.branch,
    turn: turnOf(step, turnsOf),
    undoable: (awaitsUndo(step) && !step.resultLost) || undefined,
    redoes: step.live?.redoes,
    edited: step.edits && true,
  };
}

/** `gate` is open in `saga`, or has just closed. */
export function gateEvent(saga: Ledger, gate: Gate): GateEvent {
  const { code, kind, needs, deadline } = gate;
  const step = saga.steps.find(({ id }) => id === gate.step);
  const about = { type: 'gate', step: gate.step, branch: step?.live?.branch, kind, needs, deadline } as const;
  if (saga.gates.includes(gate)) return { ...about, status: 'open', approvals: gate.approvals.length };
  if ([step?.approval, step?.confirmation, step?.undo?.approval].some((given) => given?.gate === code))
    return { ...about, status: 'approved' };
  const action = saga.decisions.findLast((decision) => decision.gate === code)?.action;
  if (action === 'reject' || action === 'decline') return { ...about, status: 'rejected' };
  return { ...about, status: action === 'expire' ? 'expired' : 'closed' };
}
