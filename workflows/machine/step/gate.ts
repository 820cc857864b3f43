// Gates. Each opening has a new code, each approval is used once, and a gate that nobody answers expires.
import type { Decision, Gate, Ledger, Step } from '../../../contract/ledger/ledger.js';
import type { Command, Outcome } from '../../../contract/protocol/messages.js';
import { redactWith } from '../../../contract/secrets/redact.js';
import { personOf } from '../../../contract/common/text.js';
import { undoSummary } from '../../../contract/wording/phrases.js';
import { type Reason, reasonText } from '../../../contract/wording/reasons.js';
import type { Refusal } from '../../../contract/wording/refusals.js';
import {
  gateReason,
  type RejectionEffect,
  rejectionText,
  unnamedApprover,
  waitText,
} from '../../../contract/wording/waits.js';
import { editStep } from './draft.js';
import { changesCall, editedCall, gateWithCode, isEdit, proofOf, replaceCall, whyNotEditable } from './edit.js';
import { endStep, idsOf, keep, pointOfNoReturn, stepsToUndo } from './effects.js';
import { type Env, type Move, setupOf, timeOf } from './move.js';
import { asSaga, branchWithId, isOfPlan } from '../tree/branches.js';

/** Without the characters that are easily confused. */
const CODE_ALPHABET = 'ABCDEFGHJKMNPQRSTVWXYZ23456789';

export function gateOf(saga: Ledger, step: Step): Gate | undefined {
  return saga.gates.find((gate) => gate.step === step.id);
}

export function openGate(kind: Gate['kind'], saga: Ledger, step: Step, env: Env): Move {
  const { call } = step;
  if (!call) throw new Error(`Step ${step.id} was not prepared.`);
  const answer = kind === 'call' ? 'approval' : 'confirmation';
  const reopened = kind !== 'undo' && step[answer] !== undefined;
  const rejection = rejectionEffect(kind, saga, step);
  const { editorApproval } = step.engine;
  const begun = kind === 'call' && editorApproval?.fingerprint === call.fingerprint ? editorApproval : undefined;
  const needs = kind === 'call' ? (call.needs?.approvals ?? 1) : 1;
  const given = needs > 1 ? begun : undefined;
  saga.gates.push({
    code: Array.from({ length: 6 }, () => CODE_ALPHABET[Math.floor(env.random() * CODE_ALPHABET.length)]).join(''),
    tool: step.tool,
    kind,
    tier: call.tier,
    ...redactWith(saga, { step: step.id, args: call.shownArgs ?? step.args, resources: call.resources }),
    approvals: [...(given?.by ?? [])],
    ...(given?.proofs && { proofs: [...given.proofs] }),
    roles: kind === 'confirm' ? undefined : step.terms.roles,
    owner: step.terms.owner,
    openedAt: timeOf(env.now),
    deadline: timeOf(env.now + setupOf(saga).gateTimeout),
    ...(kind === 'undo'
      ? { summary: undoSummary(step), guards: [] }
      : { summary: call.summary, guards: call.guards, preview: call.preview }),
    why: gateReason(kind, step, reopened),
    ...(reopened && { reopened }),
    needs,
    rejectionUndoes: rejection.code === 'unwinds' ? rejection.steps : [],
    onRejection: rejectionText(rejection),
  });
  if (kind !== 'undo') {
    step.state = 'awaiting-approval';
    step.engine.gatesOpened = (step.engine.gatesOpened ?? 0) + 1;
    delete step[answer];
    delete step.engine.fresh;
    if (kind === 'call') delete step.engine.editorApproval;
  }
  return waitAtGate(saga, step);
}

function rejectionEffect(kind: Gate['kind'], whole: Ledger, step: Step): RejectionEffect {
  if (kind === 'undo') return { code: 'keeps-effect' };
  const plan = isOfPlan(step) ? branchWithId(whole, step.live?.branch) : undefined;
  if (whole.live && !plan) return { code: 'stops-call' };
  const saga = plan ? asSaga(whole, plan) : whole;
  const past = pointOfNoReturn(saga)?.id;
  return past
    ? { code: 'undoes-nothing', past }
    : { code: 'unwinds', steps: idsOf(stepsToUndo(saga)), inBranch: plan !== undefined };
}

export function waitAtGate(saga: Ledger, step: Step): Move {
  const gate = gateOf(saga, step);
  if (!gate) throw new Error(`Step ${step.id} awaits a gate that is not open.`);
  return { kind: 'wait', until: Date.parse(gate.deadline), why: waitText({ code: 'gate', gate }) };
}

function closeGate(saga: Ledger, gate: Gate): Step {
  saga.gates = saga.gates.filter(({ code }) => code !== gate.code);
  return editStep(saga, gate.step);
}

function reject(saga: Ledger, gate: Gate, reason: Reason): void {
  const step = closeGate(saga, gate);
  if (gate.kind !== 'undo') return endStep(step, 'rejected', reason);
  keep(step, { code: 'undo-not-approved', why: reasonText(reason) }, { onPurpose: true });
}

export function withdrawGate(saga: Ledger, step: Step, env: Env): void {
  const gate = gateOf(saga, step);
  if (!gate) return;
  closeGate(saga, gate);
  saga.decisions.push({ at: timeOf(env.now), action: 'withdraw', via: 'engine', gate: gate.code, step: step.id });
}

export function expireGates(saga: Ledger, env: Env): void {
  for (const gate of saga.gates.filter(({ deadline }) => env.now >= Date.parse(deadline))) {
    reject(saga, gate, { code: 'gate-expired', gate });
    saga.decisions.push({ at: timeOf(env.now), action: 'expire', via: 'engine', gate: gate.code, step: gate.step });
  }
}

/**
 * Applies an approval or a rejection, and adds its gate and step to `decision`. `prepared` is the outcome of an edit's work.
 * Without it, an edit is only refused or not, and its gate stays as it is.
 */
export function answerGate(
  saga: Ledger,
  command: Command & { gate: string },
  decision: Decision,
  env: Env,
  prepared?: Outcome,
): Refusal | undefined {
  const { action, by, reason } = command;
  const gate = gateWithCode(saga, command.gate);
  if (!gate) {
    const wanted = command.gate.trim().toUpperCase();
    if (saga.status === 'abandoned') return { code: 'gate-terminated' };
    const last = saga.decisions.findLast((each) => each.gate === wanted);
    return { code: 'gate-not-open', gate: wanted, last, others: saga.gates.length > 0 };
  }
  // After a worker outage, a late answer is handled before the gate's own timer.
  if (env.now >= Date.parse(gate.deadline)) return { code: 'gate-expired', gate };
  const fromUser = action === 'confirm' || action === 'decline';
  if (fromUser !== (gate.kind === 'confirm')) return { code: fromUser ? 'gate-of-operators' : 'gate-of-user', gate };
  Object.assign(decision, { gate: gate.code, step: gate.step });

  if (action === 'reject' || action === 'decline') {
    reject(saga, gate, { code: fromUser ? 'declined' : 'rejected', by, reason });
    return undefined;
  }
  if (gate.needs > 1 && !by) return { code: 'name-needed', gate };
  const gated = saga.steps.find(({ id }) => id === gate.step) as Step;
  if (isEdit(command)) {
    const refusal = whyNotEditable(gate, gated);
    if (refusal ?? !prepared) return refusal;
    const edited = editedCall(gate, prepared);
    if ('code' in edited) return edited;
    if (changesCall(gated, edited)) {
      decision.edited = true;
      replaceCall(closeGate(saga, gate), gate, command, edited, env.now);
      return undefined;
    }
  }
  if (by && gate.approvals.some((name) => personOf(name) === personOf(by))) return { code: 'same-approver', gate, by };
  gate.approvals.push(by ?? unnamedApprover(gate.kind));
  const proof = proofOf(command, gate, gated);
  if (proof) (gate.proofs ??= []).push(proof);
  if (gate.approvals.length < gate.needs) return undefined;

  const step = closeGate(saga, gate);
  const fingerprint = step.call?.fingerprint ?? '';
  const approval = { gate: gate.code, by: gate.approvals, fingerprint, proofs: gate.proofs };
  if (gate.kind === 'undo' && step.undo) step.undo.approval = approval;
  else Object.assign(step, { [gate.kind === 'call' ? 'approval' : 'confirmation']: approval, state: 'pending' });
  return undefined;
}
