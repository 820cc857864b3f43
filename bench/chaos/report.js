// A run's figures as the Markdown of docs/measurements/chaos.md.
import { laterFaultRows, laterRows } from './later/tally.js';
import { FAULTS } from './scenarios.js';
import { ZEROS } from './tally.js';
import { KINDS } from './terms.js';
import { treeRows } from './trees/tally.js';

function table(head, rows) {
  const all = [head, ...rows].map((row) => row.map(String));
  const widths = head.map((_, column) => Math.max(3, ...all.map((row) => row[column].length)));
  const line = (row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`;
  return [all[0], widths.map((width) => '-'.repeat(width)), ...all.slice(1)].map(line).join('\n');
}

/** Rounded down, so that a near miss never reads as a hit. */
function share(part, whole) {
  return whole === 0 ? 'none' : `${Math.floor((1000 * part) / whole) / 10}% (${part}/${whole})`;
}

function spread(takeovers) {
  if (takeovers.length === 0) return 'no sample';
  const times = takeovers.map(({ ms }) => ms / 1000).sort((a, b) => a - b);
  const [median, longest] = [times[Math.floor(times.length / 2)], times.at(-1)].map((time) => time.toFixed(1));
  return `median ${median} s, longest ${longest} s; ${times.filter((time) => time <= 10).length}/${times.length} within 10 s`;
}

function comparison({ seed, sagas, machine, engines }) {
  const names = Object.keys(engines);
  const row = (label, cell) => [label, ...names.map((name) => cell(engines[name]))];
  const split = (count) => (result) => {
    const counts = KINDS.map((kind) => count(result.kinds[kind]) ?? 0);
    const total = counts.reduce((sum, each) => sum + each);
    return total === 0 ? '0' : `${total} (${counts.join(' / ')})`;
  };
  const shares = (label, counter) =>
    KINDS.map((kind) => row(`${label}: ${kind}`, ({ kinds }) => share(kinds[kind][counter], kinds[kind].transient)));
  const seen = Object.values(engines).flatMap(({ kinds }) =>
    KINDS.flatMap((kind) => Object.keys(kinds[kind].statuses)),
  );

  const outcomes = [
    ...Object.entries(ZEROS).map(([what, label]) =>
      row(
        label,
        split((counts) => counts[what]),
      ),
    ),
    ...shares('Transient faults only, no person needed', 'unaided'),
    ...shares('Transient faults only, ended as planned', 'asPlanned'),
    row(
      'Apart: writes delivered twice without keys',
      split(({ redelivered }) => redelivered),
    ),
    row(
      'Apart: hidden tickets counted as undone, not verified',
      split(({ unproven }) => unproven),
    ),
    ...[...new Set(seen)].sort().map((status) =>
      row(
        `Left \`${status}\``,
        split(({ statuses }) => statuses[status]),
      ),
    ),
    row('Continued as new', ({ continued }) => continued),
    row('Taken up after a SIGKILL, running alone', ({ takeovers }) => spread(takeovers.filter((t) => t.alone))),
    row('Taken up after a SIGKILL, amid load and other faults', ({ takeovers }) =>
      spread(takeovers.filter((t) => !t.alone)),
    ),
    row('Length of the run', ({ seconds }) => `${seconds} s`),
  ];
  return [
    `${sagas} sagas for each engine, seed ${seed}, on ${machine}.\nBrackets split a count by kind of tool: ${KINDS.join(' / ')}.`,
    table(['Sagas', ...names], outcomes),
    table(
      ['Sagas that met this fault', ...names.flatMap((name) => [name, 'with a finding', 'left `stuck`'])],
      FAULTS.map((fault) => row(fault, ({ faults }) => Object.values(faults[fault])).flat()),
    ),
    ...(engines.takeback?.trees
      ? [table(['Conversations with a tree', 'takeback'], treeRows(engines.takeback.trees))]
      : []),
  ].join('\n\n');
}

function laterSection({ seed, machine, later }) {
  return [
    `${later.sagas} sagas whose effects run elsewhere or answer later, seed ${seed}, on ${machine}.`,
    table(['Effects elsewhere or later', 'takeback'], laterRows(later)),
    table(['Tool', 'Sagas', 'Needed a person', 'With a finding', 'Faults that they met'], laterFaultRows(later)),
  ].join('\n\n');
}

export function markdown(result) {
  const compared = Object.keys(result.engines).length > 0;
  return [...(compared ? [comparison(result)] : []), ...(result.later ? [laterSection(result)] : [])].join('\n\n');
}
