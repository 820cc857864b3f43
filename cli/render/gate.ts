import type { Gate } from '../../contract/ledger.js';
import { oneLine } from '../../contract/text.js';
import { command } from './command.js';
import { bold, fields, indent, moment, valueLines, yellow } from './style.js';

export function hasExpired(gate: Pick<Gate, 'deadline'>): boolean {
  return Date.parse(gate.deadline) <= Date.now();
}

export function approvalCount({ approvals, needs }: Pick<Gate, 'approvals' | 'needs'>): string {
  const names = approvals.length > 0 ? ` (${oneLine(approvals.join(', '))})` : '';
  return `${approvals.length} of ${needs}${names}`;
}

/** All that an approver decides by. */
export function renderGate(gate: Gate): string[] {
  const subject = gate.kind === 'undo' ? 'Approval needed to undo' : 'Approval needed';
  return [
    `${bold(yellow(`${subject}:`))} ${bold(oneLine(gate.summary))}`,
    ...fields({
      gate: oneLine(gate.code),
      step: oneLine(`${gate.step} (${gate.tool}, tier ${gate.tier})`),
      why: oneLine(gate.why),
      args: valueLines(gate.args),
      touches: oneLine(gate.resources.join(', ')),
      'guards passed': oneLine(gate.guards.join(', ')),
      preview: valueLines(gate.preview),
      approvals: gate.needs > 1 ? `${approvalCount(gate)}, from different people` : undefined,
      'if rejected': oneLine(gate.onRejection),
      [hasExpired(gate) ? 'expired' : 'expires']: moment(gate.deadline),
    }),
  ];
}

export function gateCommands(id: string, gate: Pick<Gate, 'code' | 'deadline'>): string[] {
  if (hasExpired(gate)) return [`The gate has expired. It counts as a rejection once a worker runs: ${command('dev')}`];
  return indent([
    command('approve', id, '--gate', gate.code, '--by', 'NAME'),
    command('reject', id, '--gate', gate.code, '--by', 'NAME', '--reason', 'TEXT'),
  ]);
}
