// What a scenario that has been played adds to the report.
import type { Ledger, Step } from '../../contract/ledger/ledger.js';
import { type Json, sameJson } from '../../contract/common/json.js';
import { redactValue, redactWith } from '../../contract/secrets/redact.js';
import { REDACTED } from '../../contract/secrets/scrub.js';
import type { Change, DrillCell, DrillFault, DrillReport } from './report.js';
import type { ScenarioRun } from './scenario.js';

/** The whole world around a scenario: how it changed, or why that is not known. */
export type WorldDiff = { changes: Change[] } | { failure: string } | undefined;

/** The step that went wrong with no help from the drill, and would again. */
export function failedByItself(run: ScenarioRun): Step | undefined {
  return run.ledger.steps.find(({ id, state, reason, broken, attempts }) => {
    if (id === run.requests.blocked?.step) return false;
    if (id === run.scenario.step && run.requests.injected && run.scenario.fault === 'fail-before') return false;
    const { effects: [effect] = [], unanswered } = run.requests.observers.get(id) ?? {};
    if (unanswered) return false;
    if (effect) return broken && effect.broken !== undefined;
    const interrupted = run.ledger.stop?.cause === 'cancelled' && state === 'failed';
    return !interrupted && reason !== undefined && (state === 'failed' || attempts.length > 0);
  });
}

export function whyItFailed(step: Step): string {
  return `it failed with no fault injected: ${step.broken ? step.reason : (step.attempts.at(-1)?.message ?? step.reason)}`;
}

function whyNotInjected(fault: DrillFault): string {
  if (fault === 'stop-halfway') return 'the drill could not send half of it: its arguments need a list of two or more';
  if (fault === 'stop-undo-halfway')
    return 'the drill could not undo half of it: its result needs a list of two or more';
  return 'no request was answered that the fault fits';
}

export function addOnce<T>(list: T[], item: T): void {
  if (!list.some((other) => sameJson(other, item))) list.push(item);
}

/** A change is one place in a state, so only its path says whether it is in a secret field. */
function shown(ledger: Ledger, step: string, change: Change): Change {
  const hide = (state: Json): Json => redactValue(ledger, step, 'snapshot', state);
  const keys = change.path.split(/[.[\]"]+/).filter((key) => !/^\d*$/.test(key));
  const probe = keys.reduceRight<Json>((inner, key) => ({ [key]: inner }), true);
  const side = (state: Json): Json => (sameJson(hide(probe), probe) ? hide(state) : REDACTED);
  const { before, after } = change;
  return {
    ...change,
    ...(before !== undefined && { before: side(before) }),
    ...(after !== undefined && { after: side(after) }),
  };
}

/** Adds the run's findings to the report, and returns its cell. */
export function addFindings(report: DrillReport, run: ScenarioRun, worldDiff: WorldDiff, aborted: boolean): DrillCell {
  const { scenario, needsPerson } = run;
  const own = run.step(scenario.step);
  for (const { step, tool, kind, why } of run.gates) addOnce(report.gatesPassed, { step, tool, kind, why });

  const hide = (step: string, changes: Change[]): Change[] => changes.map((each) => shown(run.ledger, step, each));

  const cells: DrillCell[] = [];
  const add = (outcome: DrillCell['outcome'], { id, tool }: Step, note: string): void => {
    cells.push({ outcome, note, ...(id !== own.id && { dueTo: id }) });
    if (outcome === 'unobserved') addOnce(report.unobserved, { step: id, tool, reason: note });
  };
  for (const [id, { difference, unobserved, left, effects }] of [...run.requests.observers].reverse()) {
    const step = run.step(id);
    const { tool, args, key } = redactWith(run.ledger, step);
    const results = effects.map(({ result }) => redactValue(run.ledger, id, 'result', result ?? null));
    if (left) report.leftBehind.push({ scenario, step: id, tool, args, key, results, ...left });
    if (difference) {
      report.differences.push({ scenario, step: id, tool, ...difference, changes: hide(id, difference.changes) });
      add('differs', step, difference.cause);
    } else if (unobserved) add('unobserved', step, unobserved);
  }

  const explained = [...run.requests.observers.values()].some(
    ({ difference, taintsWorld }) => difference ?? taintsWorld,
  );
  if (worldDiff && 'failure' in worldDiff) add('unobserved', own, worldDiff.failure);
  else if (worldDiff && worldDiff.changes.length > 0 && !explained) {
    const cause = 'A hook that should only read, such as a guard, writes; or something else is using this world.';
    const what = 'The world changed outside any call or undo.';
    report.differences.push({
      scenario,
      step: own.id,
      tool: own.tool,
      what,
      changes: hide(own.id, worldDiff.changes),
      cause,
    });
    add('differs', own, cause);
  }

  const failed = failedByItself(run);
  const blind = !worldDiff && !own.terms.hooks.includes('snapshot') && run.requests.observers.size === 0;
  if (failed) add('unobserved', failed, whyItFailed(failed));
  else if (run.requests.blocked?.step === own.id)
    add('not-applicable', own, `it is ${run.requests.blocked.reversibility}`);
  else if (run.requests.blocked)
    add('unobserved', own, `it was not reached: ${run.requests.blocked.step} came out as tier 2 or 3`);
  else if (!run.requests.injected && aborted) add('not-run', own, 'the drill was interrupted');
  else if (!run.requests.injected && cells.length === 0) add('unobserved', own, whyNotInjected(scenario.fault));
  else if (blind) cells.push({ outcome: 'not-applicable', note: 'nothing was sent' });

  const cell = cells.find(({ outcome }) => outcome === 'differs') ?? cells[0];
  if (!needsPerson || (cell?.outcome === 'differs' && !cell.dueTo)) return cell ?? { outcome: 'passed' };
  return { ...(cell ?? { outcome: 'needs-person', note: needsPerson }), needsPerson };
}
