import { formatFault, type Fault } from '../../contract/errors.js';
import type { Ledger, Remaining } from '../../contract/ledger.js';
import { oneLine } from '../../contract/text.js';
import { renderAttempts } from './attempts.js';
import { command } from './command.js';
import { gateCommands, renderGate } from './gate.js';
import { describeDecision, renderSteps } from './steps.js';
import { renderStuck, repairCommands } from './stuck.js';
import { bold, dim, fields, indent, moment, paragraphs, statusWord, table, timestamp } from './style.js';

export function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? [bold(title), ...indent(lines)] : [];
}

export function faultLines(faults: Fault[]): string[] {
  return faults.map((fault) => oneLine(formatFault(fault)));
}

export function remainingLines(remaining: Remaining[]): string[] {
  return table(
    remaining.map(({ step, tool, certain, reason, correction }) => [
      oneLine(step),
      dim(oneLine(tool)),
      oneLine(`${certain ? 'stays' : 'may stay'}: ${reason}${correction ? ` (correct it with ${correction})` : ''}`),
    ]),
  );
}

export function statusLine({ id, status, reason, gates, stuck }: Ledger): string {
  // A gate or a stuck saga gives its reason in full below.
  const why = reason && gates.length === 0 && !stuck ? `: ${oneLine(reason)}` : '';
  return `${bold(oneLine(id))} ${bold(statusWord(status))}${why}`;
}

/** What a person must weigh: the open gates, or why the saga is stuck, and what remains. */
export function renderFindings(ledger: Ledger): string[] {
  return paragraphs(
    section('Faults', faultLines(ledger.faults)),
    ...ledger.gates.map(renderGate),
    ledger.stuck ? renderStuck(ledger, ledger.stuck) : [],
    section('Remaining', remainingLines(ledger.remaining)),
  );
}

/** The commands that move the saga on. */
export function renderNextSteps({ id, gates, stuck, status }: Ledger): string[] {
  if (stuck) return repairCommands(id, stuck);
  if (status === 'abandoned') return section('To unwind it', [command('undo', id)]);
  return gates.flatMap((gate) => gateCommands(id, gate));
}

/** The whole ledger. With `attempts`, those of every step, and not only of the one that is stuck. */
export function renderLedger(ledger: Ledger, { url, attempts }: { url?: string; attempts?: boolean }): string[] {
  const decisions = ledger.decisions.map((decision) => [
    dim(timestamp(decision.at)),
    oneLine(decision.step ?? ''),
    describeDecision(decision) + dim(oneLine(decision.gate ? ` (gate ${decision.gate})` : '')),
  ]);
  const ignored = ledger.ignored.map(({ at, signal, data, why }) => [
    dim(timestamp(at)),
    oneLine(signal),
    oneLine(why) + dim(data && ` (${oneLine(data)})`),
  ]);
  const about = fields({
    goal: oneLine(ledger.goal ?? ''),
    agent: oneLine(ledger.agent ?? ''),
    user: oneLine(ledger.user ?? ''),
    started: moment(ledger.startedAt),
    ended: ledger.endedAt && moment(ledger.endedAt),
    'Temporal UI': url && oneLine(url),
  });
  return paragraphs(
    [statusLine(ledger), ...about],
    ledger.steps.length > 0 ? [bold('Steps'), ...renderSteps(ledger)] : [],
    ...(attempts ? ledger.steps.map((step) => section(`Attempts of ${oneLine(step.id)}`, renderAttempts(step))) : []),
    section('Decisions', table(decisions)),
    section('Ignored signals', table(ignored)),
    renderFindings(ledger),
    renderNextSteps(ledger),
  );
}
