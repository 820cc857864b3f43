// Runs a range of seeds, and adds up what they met.
import { SHAPES } from './shapes/scenario.js';
import { simulate } from './simulation.js';
import { TREES } from './tree/scenario.js';

const TRANSCRIPT_LINES = 40;
const FLAGS = new Map([
  [undefined, ''],
  [TREES, '--trees '],
  [SHAPES, '--shapes '],
]);

export const emptyTally = () => ({ seeds: [], scenarios: 0, sagas: 0, cpuSeconds: 0, failures: [], counts: {} });

export function add(total, more) {
  for (const field of ['scenarios', 'sagas', 'cpuSeconds']) total[field] += more[field];
  for (const field of ['seeds', 'failures']) total[field].push(...more[field]);
  for (const [what, count] of Object.entries(more.counts)) total.counts[what] = (total.counts[what] ?? 0) + count;
  return total;
}

/** Runs the seeds from `seed` on, until it has run `sagas` sagas or has come to the seed `until`. */
export async function search({ seed: first, until = Infinity, sagas = Infinity, steer, onFailure }) {
  const tally = emptyTally();
  const began = process.cpuUsage();
  let seed = first;
  for (; seed < until && tally.sagas < sagas; seed++) {
    const { counts, violation, sagas: played } = await simulate(seed, { steer });
    tally.scenarios++;
    tally.sagas += played.length;
    for (const [what, count] of counts) tally.counts[what] = (tally.counts[what] ?? 0) + count;
    if (!violation) continue;
    tally.failures.push({ seed, invariant: violation.invariant, message: violation.message });
    await onFailure?.(seed, violation);
  }
  const { user, system } = process.cpuUsage(began);
  return { ...tally, seeds: [[first, seed - 1]], cpuSeconds: (user + system) / 1e6 };
}

/** Plays the seed again, this time with a transcript. */
export async function describeFailure(seed, steer) {
  const { transcript, violation } = await simulate(seed, { steer, transcribe: true });
  const replay = FLAGS.has(steer) ? [`Replay it alone: npm run simulate -- ${FLAGS.get(steer)}--replay ${seed}`] : [];
  return [`Seed ${seed}: ${violation?.message}`, ...transcript.slice(-TRANSCRIPT_LINES), ...replay, ''].join('\n');
}

export function format({ seeds, scenarios, sagas, cpuSeconds, failures, counts }) {
  const number = (count) => count.toLocaleString('en-US');
  const rows = Object.keys(counts)
    .sort()
    .map((what) => `${number(counts[what]).padStart(11)}  ${what}`);
  return [
    ...rows,
    '',
    `${number(sagas)} sagas in ${number(scenarios)} scenarios, seeds ${seeds.map((range) => range.join(' to ')).join(', ')}.`,
    `${cpuSeconds.toFixed(1)} s of CPU, ${Math.round(sagas / cpuSeconds)} sagas a second.`,
    `${number(failures.length)} failed.`,
  ].join('\n');
}
