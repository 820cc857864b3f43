import type { Gate, Ledger } from '../../../contract/ledger/ledger.js';
import { oneLine } from '../../../contract/common/text.js';
import { earlierLines } from '../../../contract/wording/earlier.js';
import { command } from './command.js';
import { originFields } from './origin.js';
import { bold, fields, indent, moment, yellow } from './style.js';
import { valueLines } from './value.js';

export function hasExpired(gate: Pick<Gate, 'deadline'>): boolean {
  return Date.parse(gate.deadline) <= Date.now();
}

export function approvalCount({ approvals, needs }: Pick<Gate, 'approvals' | 'needs'>): string {
  const names = approvals.length > 0 ? ` (${oneLine(approvals.join(', '))})` : '';
  return `${approvals.length} of ${needs}${names}`;
}

const SUBJECTS: Record<Gate['kind'], string> = {
  call: 'Approval needed',
  undo: 'Approval needed to undo',
  confirm: 'The end user must confirm',
};

/** What an approver needs in order to decide. */
export function renderGate(gate: Gate, ledger?: Ledger): string[] {
  return [
    `${bold(yellow(`${SUBJECTS[gate.kind]}:`))} ${bold(oneLine(gate.summary))}`,
    ...fields({
      gate: oneLine(gate.code),
      step: oneLine(`${gate.step} (${gate.tool}, tier ${gate.tier})`),
      ...(ledger && originFields(ledger, gate.step)),
      why: oneLine(gate.why),
      'earlier calls': earlierLines(gate).map((line) => yellow(oneLine(line))),
      args: valueLines(gate.args),
      touches: oneLine(gate.resources.join(', ')),
      'guards passed': oneLine(gate.guards.join(', ')),
      preview: valueLines(gate.preview),
      approvals: gate.needs > 1 ? `${approvalCount(gate)}, from different people` : undefined,
      [gate.kind === 'confirm' ? 'if declined' : 'if rejected']: oneLine(gate.onRejection),
      [hasExpired(gate) ? 'expired' : 'expires']: moment(gate.deadline),
    }),
  ];
}

export function gateCommands(id: string, gate: Gate, who = ['--by', 'NAME']): string[] {
  if (hasExpired(gate)) return [`The gate has expired. It counts as a rejection once a worker runs: ${command('dev')}`];
  if (gate.kind === 'confirm') {
    const code = oneLine(gate.code);
    return indent([
      `The host application must ask its user, and answer with confirm('${code}') or decline('${code}').`,
    ]);
  }
  return indent([
    command('approve', id, '--gate', gate.code, ...who),
    command('reject', id, '--gate', gate.code, ...who, '--reason', 'TEXT'),
  ]);
}
