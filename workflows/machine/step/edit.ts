// An approval with new arguments. They are prepared while the gate stays open, and replace the call only if they pass.
import { sameJson } from '../../../contract/common/json.js';
import type { Gate, Ledger, Proof, Step } from '../../../contract/ledger/ledger.js';
import type { Command, Outcome, Work, WorkOf } from '../../../contract/protocol/messages.js';
import type { Refusal } from '../../../contract/wording/refusals.js';
import { unnamedApprover } from '../../../contract/wording/waits.js';
import { sent } from './attempts.js';
import { timeOf } from './move.js';
import { workFor } from './work.js';

/** Each version stays in the ledger. */
const MAX_EDITS = 20;

export type EditCommand = Extract<Command, { action: 'approve' }> & Required<Pick<Work, 'args'>>;
type Prepared = Extract<Outcome, { kind: 'prepared' }>;

export function isEdit(command: Command): command is EditCommand {
  return command.action === 'approve' && command.args !== undefined;
}

export function gateWithCode({ gates }: Ledger, given: string): Gate | undefined {
  return gates.find(({ code }) => code === given.trim().toUpperCase());
}

/** The work whose outcome `applyCommand` needs for this command. Nothing if it is no edit, or its gate is not open. */
export function editWork(saga: Ledger, command: Command, now: number): { work: Work; step: Step } | undefined {
  if (!isEdit(command)) return undefined;
  const gate = gateWithCode(saga, command.gate);
  const step = saga.steps.find(({ id }) => id === gate?.step);
  if (!gate || !step) return undefined;
  const work = workFor('prepare', saga, step, now) as WorkOf<'prepare'>;
  return { work: { ...work, edit: { args: command.args, shownArgs: gate.args } }, step };
}

export function whyNotEditable(gate: Gate, step: Step): Refusal | undefined {
  if (gate.kind !== 'call') return { code: 'edit-of-undo', gate };
  // A provider that has seen the key would refuse other arguments, or answer for the old ones.
  if (sent(step).some(({ key }) => key === step.key)) return { code: 'edit-after-send', gate };
  return (step.edits?.length ?? 0) >= MAX_EDITS ? { code: 'too-many-edits', gate, count: MAX_EDITS } : undefined;
}

/** The edited call, or why there is none. */
export function editedCall(gate: Gate, outcome: Outcome): Prepared | Refusal {
  // An older worker ignores the edit, and prepares the old arguments.
  if (outcome.kind === 'prepared') return outcome.edited ? outcome : { code: 'edit-not-understood', gate };
  if (outcome.kind === 'objected') return { code: 'edit-refused', gate, why: outcome.reason };
  return { code: 'edit-not-checked', gate, why: outcome.kind === 'attempted' ? outcome.attempt.message : undefined };
}

export function changesCall(step: Step, { args }: Prepared): boolean {
  return !sameJson(args, step.args);
}

/** The signed approval, with all that a worker needs to verify it once the step has changed. */
export function proofOf(command: Command, gate: Gate, step: Step): Proof | undefined {
  const { by, reason, signature } = command;
  if (!by || !signature) return undefined;
  if (!isEdit(command)) return { by, reason, signature };
  const replaced = { args: step.args, shownArgs: gate.args, fingerprint: step.call?.fingerprint };
  return { by, reason, signature, edit: { gate: gate.code, args: command.args, replaced } };
}

/** Replaces the call of a step whose gate has been closed. No earlier answer counts for the new call. */
export function replaceCall(step: Step, gate: Gate, command: EditCommand, prepared: Prepared, now: number): void {
  const { by, reason } = command;
  const { args, call, terms, before, bytes, secrets, edited } = prepared;
  const proof = proofOf(command, gate, step);
  const replaced = { args: step.args, summary: gate.summary };
  step.edits = [...(step.edits ?? []), { at: timeOf(now), by, reason, gate: gate.code, replaced }];
  Object.assign(step, { args, call, terms, before, state: 'pending', engine: { bytes } });
  if (secrets?.values.length) step.secrets = [...new Set([...(step.secrets ?? []), ...secrets.values])];
  if (step.live && edited)
    Object.assign(step.live, { likeness: edited.argsHash, scope: call.resources, repeats: undefined });
  delete step.approval;
  // Where the user is to confirm again, the old confirmation stays until then: it marks that gate as reopened.
  if (!call.confirm) delete step.confirmation;

  // Nobody has yet been shown that the call is now harder to take back.
  if (call.tier > gate.tier && call.needs) return;
  const names = [by ?? unnamedApprover('call')];
  const approval = { gate: gate.code, by: names, fingerprint: call.fingerprint ?? '', proofs: proof && [proof] };
  if ((call.needs?.approvals ?? 1) === 1) step.approval = approval;
  else if (by) step.engine.editorApproval = approval;
}
