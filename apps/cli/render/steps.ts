import type { Decision, Ledger, Step, StepState } from '../../../contract/ledger/ledger.js';
import { oneLine } from '../../../contract/common/text.js';
import type { Awaited } from '../../../contract/ledger/awaited.js';
import { answerPhrase } from '../../../contract/wording/waits.js';
import { brief, cyan, dim, green, moment, pad, red, widest, yellow } from './style.js';

export const MARKS: Record<StepState, string> = {
  pending: dim('·'),
  'awaiting-approval': yellow('?'),
  rejected: red('✗'),
  skipped: dim('-'),
  submitted: yellow('…'),
  confirmed: green('✓'),
  failed: red('✗'),
  undoing: yellow('…'),
  undone: cyan('↩'),
  kept: yellow('!'),
};

export type StepLine = (mark: string, step: Step, text: string) => string;

/** Makes lines whose columns line up across all the steps of a saga. */
export function stepLines({ steps }: Ledger): StepLine {
  const ids = Math.min(24, widest(steps.map(({ id }) => oneLine(id))));
  const tools = Math.min(28, widest(steps.map(({ tool }) => oneLine(tool))));
  return (mark, step, text) =>
    `  ${mark} ${pad(oneLine(step.id), ids)}  ${dim(pad(oneLine(step.tool), tools))}  ${text}`;
}

/** Empty if there is nothing to say but the tool's name. */
export function summaryOf(step: Step): string {
  const waiver = step.call?.waivedBy ? dim(` (gate waived by ${oneLine(step.call.waivedBy)})`) : '';
  // The default summary starts with the tool's name, which has a column of its own.
  const summary = step.call?.summary === step.tool ? '' : (step.call?.summary ?? '');
  const lost = step.resultLost ? yellow(` (its result was not recorded: ${brief(step.resultLost, 120)})`) : '';
  const edit = step.edits?.at(-1);
  const edited = edit
    ? yellow(` (edited${edit.by ? ` by ${oneLine(edit.by)}` : ''}; it was: ${brief(edit.replaced.summary, 120)})`)
    : '';
  const { redoes, redoneAs } = step.live ?? {};
  const accepted = step.accepted ? yellow(' (accepted, not verified)') : '';
  return (
    brief(summary.startsWith(`${step.tool} (`) ? summary.slice(step.tool.length + 1) : summary, 160) +
    edited +
    (redoes ? dim(` (redo of ${redoes})`) : '') +
    (redoneAs ? dim(` (redo: ${redoneAs})`) : '') +
    waiver +
    lost +
    accepted
  ).trimStart();
}

/** A step's summary, and what became of it. */
export const withOutcome = (summary: string, outcome: string): string =>
  [summary, outcome].filter(Boolean).join(` ${dim('→')} `);

export function waitOf(awaited: Awaited): string {
  return `${awaited.of === 'undo' ? 'undo ' : ''}submitted, waits for ${answerPhrase(awaited, moment)}`;
}

/** A step's state in words. An undo says whether it was verified, and what it left. */
export function stateOf(step: Step, awaited?: Awaited): string {
  if (awaited) return waitOf(awaited);
  if (step.state === 'submitted') return 'sent, outcome not yet known';
  if (step.live?.setAside && step.live.stuck) return 'not undone: its conflict is set aside';
  const { byHand, verified, forced } = step.undo ?? {};
  const undone = verified ? 'undone, verified' : byHand ? 'undone by hand' : 'undone, acknowledged only';
  const state = step.state === 'undone' ? undone + (forced ? ', forced' : '') : oneLine(step.state);
  const reason = oneLine(step.reason ?? '');
  // The line always starts with the state. A reason such as "skipped by Ana" already does.
  const line = reason.startsWith(`${state} `) ? reason : [state, reason].filter(Boolean).join(': ');
  if (step.state !== 'undone') return line;
  return [line, step.undo?.residue ? yellow(`; this stays: ${oneLine(step.undo.residue)}`) : ''].join('');
}

export function renderStep(line: StepLine, step: Step, awaited?: Awaited): string {
  const summary = summaryOf(step);
  const state = step.state === 'confirmed' && !step.reason && summary ? '' : stateOf(step, awaited);
  const mark = step.state === 'confirmed' && step.broken ? yellow('!') : MARKS[step.state];
  return line(mark, step, withOutcome(summary, state));
}

const DECISIONS: Record<Decision['action'], string> = {
  approve: 'approved',
  reject: 'rejected',
  confirm: 'confirmed',
  decline: 'declined',
  open: 'opened again',
  close: 'closed',
  expire: 'gate expired',
  withdraw: 'gate withdrawn',
  cancel: 'cancelled',
  pause: 'paused',
  resume: 'resumed',
  retry: 'retried',
  resolve: 'resolved',
  undo: 'undo asked for',
};

export function describeDecision({ action, as, force, by, reason, edited, corrects, branch, turn }: Decision): string {
  const verb = corrects ? `corrected "${corrects}": resolved` : edited ? 'edited and approved' : DECISIONS[action];
  const words = [
    verb,
    (turn ?? branch) && `(${turn ?? branch})`,
    as && `as ${as}`,
    force && 'with force',
    by && `by ${by}`,
  ].filter(Boolean);
  return oneLine(words.join(' ') + (reason ? `: ${reason}` : ''));
}
