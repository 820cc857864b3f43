import type { Comparison } from '../../../contract/ledger/comparison.js';
import { landsUntil } from '../../../contract/ledger/landing.js';
import type { Ledger, Stuck } from '../../../contract/ledger/ledger.js';
import { redactWith } from '../../../contract/secrets/redact.js';
import { oneLine } from '../../../contract/common/text.js';
import { owedUndos } from '../../../contract/wording/stuck.js';
import { renderAttempts } from './attempts.js';
import { repairCommand } from './command.js';
import { renderComparison } from './comparison.js';
import { originFields } from './origin.js';
import { bold, fields, indent, moment, red } from './style.js';
import { valueLines } from './value.js';

const FIRST_OWED = 10;

/** What a worker has read of the stuck steps. With `whole`, no diff is cut short. */
export interface Compared {
  comparisons?: Comparison[];
  whole?: boolean;
}

function owedLines(ledger: Ledger, stuck: Stuck): string[] {
  const owed = redactWith(ledger, owedUndos(ledger, stuck));
  const lines = owed.slice(0, FIRST_OWED).map(({ step, summary }) => oneLine(`${summary} (${step})`));
  return owed.length > FIRST_OWED ? [...lines, `and ${owed.length - FIRST_OWED} more`] : lines;
}

/** What an operator needs in order to repair the step. */
export function renderStuck(ledger: Ledger, held: Stuck, { comparisons, whole }: Compared = {}): string[] {
  const { step, stuck } = redactWith(ledger, { step: ledger.steps.find(({ id }) => id === held.step), stuck: held });
  const until = landsUntil(step, stuck.on, Date.now());
  const comparison = comparisons?.find((each) => each.step === held.step);
  return [
    `${bold(red(`Stuck (${oneLine(stuck.cause)}):`))} ${oneLine(stuck.discrepancy)}`,
    ...fields({
      step: step && oneLine(`${step.id} (${step.tool})${stuck.on ? `, its ${stuck.on}` : ''}`),
      ...originFields(ledger, stuck.step),
      args: valueLines(step?.args),
      attempts: step && renderAttempts(step),
      'may still land':
        until === Infinity
          ? 'at any time: the tool sets no limit'
          : until === undefined
            ? undefined
            : `until ${moment(new Date(until).toISOString())}`,
      since: moment(stuck.since),
      owner: oneLine(stuck.owner ?? ''),
      'still owed': stuck.owed.length > 0 ? owedLines(ledger, stuck) : undefined,
      advice: oneLine(stuck.advice ?? ''),
    }),
    ...(comparison ? ['', ...renderComparison(comparison, whole)] : []),
  ];
}

export function repairCommands(id: string, stuck: Stuck, signer?: string[], { comparisons }: Compared = {}): string[] {
  const seen = comparisons?.find(({ step }) => step === stuck.step)?.seen;
  const ways = stuck.repairs.flatMap((repair) => [
    oneLine(repair.meaning),
    `  ${repairCommand(id, stuck.step, repair, repair.force && seen && stuck.cause === 'conflict' ? ['--seen', seen, ...(signer ?? [])] : signer)}`,
  ]);
  return [bold(stuck.step === undefined ? 'Ways out' : `Ways out for ${oneLine(stuck.step)}`), ...indent(ways)];
}
