// Timing, and the rows of the report. A row is `{ name, measured, target, met }`.
import { readFileSync } from 'node:fs';

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

export async function timed(task) {
  const start = performance.now();
  await task();
  return performance.now() - start;
}

/** Does `count` tasks, `width` at a time. */
export async function inPool(count, width, task) {
  let next = 0;
  const lane = async () => {
    while (next < count) await task(next++);
  };
  await Promise.all(Array.from({ length: width }, lane));
}

export async function perSecond(count, width, task) {
  return count / ((await timed(() => inPool(count, width, task))) / 1000);
}

/**
 * Takes `pairs` samples of each side in each round, turn about and with the lead changing, after a round that is thrown
 * away. Gives each side's median, and the ratio of the medians in each round.
 */
export async function turnAbout(ours, theirs, { rounds, pairs }) {
  const all = [[], []];
  const ratios = [];
  for (let round = 0; round <= rounds; round++) {
    const samples = [[], []];
    for (let pair = 0; pair < pairs; pair++) {
      for (const side of (round + pair) % 2 ? [0, 1] : [1, 0]) samples[side].push(await [ours, theirs][side]());
    }
    if (round === 0) continue;
    ratios.push(median(samples[0]) / median(samples[1]));
    for (const side of [0, 1]) all[side].push(...samples[side]);
  }
  return { ours: median(all[0]), theirs: median(all[1]), ratios };
}

export const figure = (value) => Number(value.toPrecision(3)).toLocaleString('en-US');

export function ratioRow(name, { ours, theirs, ratios }, unit, { atMost, atLeast } = {}) {
  const ratio = median(ratios);
  const spread = ratios.length > 1 ? ` (${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)})` : '';
  const row = { name, measured: `${ratio.toFixed(2)}×${spread}: ${figure(ours)} against ${figure(theirs)} ${unit}` };
  if (atMost) return { ...row, target: `at most ${atMost}×`, met: ratio <= atMost };
  return atLeast ? { ...row, target: `at least ${atLeast}×`, met: ratio >= atLeast } : row;
}

/** A process's CPU time in milliseconds, where the system has /proc. */
export function cpuOf(pid) {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
    return (Number(fields[11]) + Number(fields[12])) * 10;
  } catch {
    return NaN;
  }
}

/** The CPU time that `task` takes in the server, the engine's workers and this process, in milliseconds. */
export async function cpuDuring(rig, engine, task) {
  const read = async () => {
    const { user, system } = process.cpuUsage();
    return [cpuOf(rig.serverPid), (await engine.report()).cpu, (user + system) / 1000];
  };
  const before = await read();
  const wall = await timed(task);
  const [server, workers, client] = (await read()).map((value, index) => value - before[index]);
  return { server, workers, client, wall };
}
