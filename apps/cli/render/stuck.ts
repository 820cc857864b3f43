import type { Ledger, Stuck } from '../../../contract/ledger/ledger.js';
import { redactWith } from '../../../contract/secrets/redact.js';
import { oneLine } from '../../../contract/common/text.js';
import { readableState } from '../../../contract/wording/states.js';
import { renderAttempts } from './attempts.js';
import { repairCommand } from './command.js';
import { bold, fields, indent, moment, red } from './style.js';
import { valueLines } from './value.js';

/** What an operator needs in order to repair the step. */
export function renderStuck(ledger: Ledger, held: Stuck): string[] {
  const { step, stuck } = redactWith(ledger, { step: ledger.steps.find(({ id }) => id === held.step), stuck: held });
  return [
    `${bold(red(`Stuck (${oneLine(stuck.cause)}):`))} ${oneLine(stuck.discrepancy)}`,
    ...fields({
      step: step && oneLine(`${step.id} (${step.tool})${stuck.on ? `, its ${stuck.on}` : ''}`),
      args: valueLines(step?.args),
      expected: valueLines(readableState(stuck.expected)),
      found: valueLines(readableState(stuck.found)),
      attempts: step && renderAttempts(step),
      since: moment(stuck.since),
      owner: oneLine(stuck.owner ?? ''),
      'still owed': stuck.owed.length > 0 ? oneLine(`the undo of ${stuck.owed.join(', then ')}`) : undefined,
      advice: oneLine(stuck.advice ?? ''),
    }),
  ];
}

export function repairCommands(id: string, stuck: Stuck, signer?: string[]): string[] {
  const ways = stuck.repairs.flatMap((repair) => [
    oneLine(repair.meaning),
    `  ${repairCommand(id, stuck.step, repair, signer)}`,
  ]);
  return [bold(stuck.step === undefined ? 'Ways out' : `Ways out for ${oneLine(stuck.step)}`), ...indent(ways)];
}
