import { allStuck, isOpen } from '../../../client/saga-state.js';
import { formatFault, type Fault } from '../../../contract/errors.js';
import { type Ledger, type Remaining, type Step, waitsForPerson } from '../../../contract/ledger/ledger.js';
import { savedPaths } from '../../../contract/ledger/saved.js';
import { parentOf } from '../../../contract/ledger/origin.js';
import { oneLine } from '../../../contract/common/text.js';
import { deferredSteps } from '../../../contract/ledger/awaited.js';
import { isUndoable } from '../../../workflows/machine/index.js';
import { renderAttempts } from './attempts.js';
import { command } from './command.js';
import { gateCommands, renderGate } from './gate.js';
import { describeDecision, summaryOf } from './steps.js';
import { type Compared, renderStuck, repairCommands } from './stuck.js';
import { bold, dim, fields, indent, moment, paragraphs, statusWord, table, timestamp } from './style.js';
import { renderTree } from './tree.js';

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

function deferredLines(ledger: Ledger): string[] {
  return table(
    deferredSteps(ledger).map(({ step, of: on, until }) => [
      oneLine(step.id),
      dim(oneLine(step.tool)),
      `the provider's answer to its ${on}, until ${moment(until)}`,
    ]),
  );
}

function savedLines({ id, steps }: Ledger): string[] {
  return steps.flatMap(({ id: step, undo }) =>
    undo?.saved
      ? [`${oneLine(step)}  ${savedPaths(undo.saved)}`, `  To bring back: ${command('restore', id, step)}`]
      : [],
  );
}

export function statusLine(ledger: Ledger): string {
  const { id, status, reason, gates, stuck } = ledger;
  // A gate or a stuck saga gives its reason in full below.
  const why = reason && gates.length === 0 && !stuck ? `: ${oneLine(reason)}` : '';
  const kind = ledger.live?.branch?.kind ?? (isOpen(ledger) ? 'live, and open' : '');
  return `${bold(oneLine(id))} ${bold(statusWord(status))}${why}${kind && dim(` (${kind})`)}`;
}

/** The open gates, or why the saga is stuck, and what remains. */
export function renderFindings(ledger: Ledger, compared?: Compared): string[] {
  return paragraphs(
    section('Faults', faultLines(ledger.faults)),
    ...ledger.gates.map((gate) => renderGate(gate, ledger)),
    ...allStuck(ledger).map((stuck) => renderStuck(ledger, stuck, compared)),
    section('Waiting for an answer', deferredLines(ledger)),
    section('Saved before the undo replaced it', savedLines(ledger)),
    section('Remaining', remainingLines(ledger.remaining)),
  );
}

/** A correction sends nothing once the saga has ended, so what it brings to light waits for an undo. */
function isLeftByCorrection({ status, decisions, steps }: Ledger): boolean {
  const canUndo = (step: Step): boolean => step.state === 'confirmed' && isUndoable(step);
  return status === 'partly-undone' && decisions.at(-1)?.corrects !== undefined && steps.some(canUndo);
}

/** The commands that move the saga on. */
export function renderNextSteps(ledger: Ledger, compared?: Compared): string[] {
  const { id, gates, status, live } = ledger;
  const signer = ledger.setup?.signed && ['--credential', 'FILE'];
  if (status === 'abandoned') return section('To unwind it', [command('undo', id)]);
  if (isLeftByCorrection(ledger)) return section('To undo what remains', [command('undo', id, ...(signer ?? []))]);
  return paragraphs(
    ...allStuck(ledger).map((stuck) => repairCommands(id, stuck, signer, compared)),
    ...gates.map((gate) => [
      ...(live ? [bold(`The gate of ${oneLine(gate.step)}`)] : []),
      ...gateCommands(id, gate, signer),
    ]),
    ledger.paused && !ledger.stop && waitsForPerson(status)
      ? section('To end the pause', [command('resume', id, ...(signer ?? []))])
      : [],
  );
}

/** What an open live saga can still undo, the latest first. */
function undoableLines(ledger: Ledger): string[] {
  const sentAt = ({ attempts }: Step): string => attempts.at(-1)?.startedAt ?? '';
  const steps = (isOpen(ledger) ? ledger.steps : [])
    .filter(({ state, live }) => state === 'confirmed' && live?.settledAt && !live.stuck)
    .filter(({ undoableUntil = '' }) => Date.parse(undoableUntil) > Date.now())
    .sort((a, b) => sentAt(a).localeCompare(sentAt(b)))
    .reverse();
  return table(
    steps.map((step) => [
      oneLine(step.id),
      `until ${moment(step.undoableUntil!)}`,
      summaryOf(step) || oneLine(step.tool),
    ]),
  );
}

/** The whole ledger. With `attempts`, those of every step, and not only of the one that is stuck. */
export function renderLedger(
  ledger: Ledger,
  { url, attempts, ...compared }: Compared & { url?: string; attempts?: boolean },
): string[] {
  const decisions = ledger.decisions.map((decision) => [
    dim(timestamp(decision.at)),
    oneLine(decision.step ?? ''),
    describeDecision(decision) + dim(oneLine(decision.gate ? ` (gate ${decision.gate})` : '')),
    dim(decision.signed ? 'signed' : decision.by ? 'self-declared' : ''),
  ]);
  const ignored = ledger.ignored.map(({ at, signal, data, why }) => [
    dim(timestamp(at)),
    oneLine(signal),
    oneLine(why) + dim(data && ` (${oneLine(data)})`),
  ]);
  const branch = ledger.live?.branch;
  const about = fields({
    [branch?.kind === 'child' ? 'name' : 'goal']: oneLine(ledger.goal ?? ''),
    'part of': branch && oneLine(parentOf(branch.id)),
    agent: oneLine(ledger.agent ?? ''),
    user: oneLine(ledger.user ?? ''),
    started: moment(ledger.startedAt),
    ended: ledger.endedAt && moment(ledger.endedAt),
    'not shown':
      ledger.live?.archive && `${ledger.live.archive.steps} older steps, in a blob store that could not be read`,
    'Temporal UI': url && oneLine(url),
  });
  return paragraphs(
    [statusLine(ledger), ...about],
    ledger.steps.length > 0 || ledger.live?.branches?.length ? [bold('Steps'), ...renderTree(ledger)] : [],
    ...(attempts ? ledger.steps.map((step) => section(`Attempts of ${oneLine(step.id)}`, renderAttempts(step))) : []),
    section('Can be undone', undoableLines(ledger)),
    section('Decisions', table(decisions)),
    section('Ignored signals', table(ignored)),
    renderFindings(ledger, compared),
    renderNextSteps(ledger, compared),
  );
}
