import { groupBy } from '../../../contract/common/group-by.js';
import { excerpt, oneLine, plural } from '../../../contract/common/text.js';
import { type Change, type Difference, type DrillCell, type DrillReport } from '../../../testing/index.js';
import { DRILL_FAULTS, type DrillFault, SHAPE_FAULTS } from '../../../testing/drill/report.js';
import { section } from './ledger.js';
import { bold, brief, dim, green, indent, paragraphs, red, table, yellow } from './style.js';

const MAX_CHANGES = 10;

export function renderDrill(report: DrillReport, observed: boolean): string[] {
  const { rows, unobserved, leftOut, gatesPassed, leftBehind, worldChanges = [] } = report;
  const about = ({ step, tool }: { step: string; tool: string }, text: string): string =>
    oneLine(`${step} (${tool}): ${text}`);
  const people = rows.flatMap((row) =>
    Object.entries(row.cells).flatMap(([fault, { needsPerson }]) =>
      needsPerson ? [about(row, `${fault}: ${needsPerson}`)] : [],
    ),
  );
  const left = leftBehind.flatMap((each) => {
    const results = each.results.map((result) => `, result ${excerpt(result, 80)}`).join('');
    return [
      about(each, `${each.certain ? '' : 'perhaps; '}${brief(each.reason, 200)}`),
      dim(`  args ${excerpt(each.args, 80)}, key ${each.key}${results}`),
    ];
  });
  return paragraphs(
    grid(rows, DRILL_FAULTS),
    grid(rows, SHAPE_FAULTS),
    section('Differences', paragraphs(...differenceBlocks(report.differences))),
    section('Needs a person (the drill stood in)', people),
    section('Not observed', [
      ...unobserved.map((each) => about(each, each.reason)),
      ...(observed ? [] : ["Anything that the tools' own hooks do not read: the config file exports no `observe`."]),
    ]),
    section(
      'Left out',
      leftOut.map((each) => about(each, each.reason)),
    ),
    section(
      'Gates that the drill passed itself',
      gatesPassed.map((each) => about(each, each.why)),
    ),
    section('Left behind', [...left, ...changeLines(worldChanges)]),
    [summary(report)],
  );
}

/** It has only the rows and the columns that have a cell. */
function grid(all: DrillReport['rows'], faults: readonly DrillFault[]): string[] {
  const columns = faults.filter((fault) => all.some(({ cells }) => cells[fault]));
  const rows = all.filter(({ cells }) => columns.some((fault) => cells[fault]));
  if (rows.length === 0) return [];
  return table([
    ['step', 'tool', ...columns].map(dim),
    ...rows.map(({ step, tool, cells }) => [
      brief(step, 30),
      brief(tool, 30),
      ...columns.map((fault) => (cells[fault] ? cellText(cells[fault]) : '')),
    ]),
  ]);
}

function cellText({ outcome, note, dueTo, needsPerson }: DrillCell): string {
  const word = {
    passed: green('ok'),
    'needs-person': yellow('needs a person'),
    differs: red('DIFFERS'),
    unobserved: yellow(needsPerson ? 'needs a person, not observed' : 'not observed'),
    'not-applicable': dim(brief(note)),
    'not-run': dim('not run'),
  }[outcome];
  return dueTo === undefined ? word : `${word} (${brief(dueTo, 20)})`;
}

/** A broken undo shows in every scenario that reaches it, so each cause is spelled out once, with where it showed. */
function differenceBlocks(differences: Difference[]): string[][] {
  const groups = groupBy(differences, ({ step, cause }) => `${step}\n${cause}`);
  const place = ({ scenario, step }: Difference): string =>
    scenario.step === step ? scenario.fault : `${scenario.fault} of ${scenario.step}`;
  return ([...groups.values()] as [Difference, ...Difference[]][]).map(([first, ...others]) => [
    bold(oneLine(`${first.step} (${first.tool}), under ${place(first)}`)),
    ...indent([
      oneLine(first.what),
      ...changeLines(first.changes),
      oneLine(`Likely cause: ${first.cause}`),
      ...(others.length > 0 ? [dim(brief(`Also under ${others.map(place).join(', ')}`, 300))] : []),
    ]),
  ]);
}

function changeLines(changes: Change[]): string[] {
  const more = changes.length - MAX_CHANGES;
  return [
    ...changes
      .slice(0, MAX_CHANGES)
      .map(({ path, before, after }) => `${oneLine(path)}: before ${excerpt(before)}, after ${excerpt(after)}`),
    ...(more > 0 ? [`and ${plural(more, 'more place')}: --json has them all`] : []),
  ];
}

function summary({ verdict, rows, leftOut }: DrillReport): string {
  const cells = rows.flatMap((row) => Object.values(row.cells));
  const count = (...outcomes: DrillCell['outcome'][]): number =>
    cells.filter(({ outcome }) => outcomes.includes(outcome)).length;
  const parts = [
    `${plural(count('passed', 'needs-person'), 'scenario')} restored the world`,
    count('differs') > 0 && `${count('differs')} differed`,
    count('unobserved') > 0 && `${count('unobserved')} could not be observed`,
    count('not-run') > 0 && `${count('not-run')} did not run`,
    leftOut.length > 0 && `${plural(leftOut.length, 'step')} left out`,
  ];
  const word = { passed: green, failed: red, incomplete: yellow, interrupted: yellow }[verdict](verdict);
  const verb = { passed: '', failed: '', incomplete: 'is ', interrupted: 'was ' }[verdict];
  return `The drill ${verb}${bold(word)}: ${parts.filter(Boolean).join(', ')}.`;
}
