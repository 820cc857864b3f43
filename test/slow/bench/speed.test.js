// That the benchmark runs, and reports. What it measures is not asserted here.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

const bench = (...args) => promisify(execFile)(process.execPath, ['bench/speed/main.js', ...args]);

test('a small run gives each of its targets a figure and a verdict', { timeout: 180_000 }, async () => {
  const { stdout } = await bench('latency', 'live', '--scale', '0.05', '--rounds', '1', '--json');
  const targets = JSON.parse(stdout).rows.filter(({ target }) => target);
  expect(targets).toHaveLength(6);
  for (const row of targets)
    expect(row).toMatchObject({ measured: expect.stringMatching(/^\d/), met: expect.any(Boolean) });
});

test('a bad argument is refused at once', () => expect(bench('--scale', '0')).rejects.toMatchObject({ code: 2 }));
