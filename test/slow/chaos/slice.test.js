import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { CASES } from '../../../bench/chaos/later/cases.js';
import { FAULTS, FEWEST_SAGAS } from '../../../bench/chaos/scenarios.js';

async function chaos(...args) {
  const child = spawn(process.execPath, [
    fileURLToPath(new URL('../../../bench/chaos/main.js', import.meta.url)),
    ...args,
  ]);
  onTestFinished(() => void child.kill());
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
  return { stdout, stderr, code };
}

const slice = (section) => chaos('--sagas', `${FEWEST_SAGAS}`, '--engine', 'takeback', '--section', section, '--json');

test(
  'under every fault, nothing is duplicated, overwritten, unapproved, untrue or needlessly stuck',
  { timeout: 600_000 },
  async () => {
    const { stdout, stderr, code } = await slice('comparison');
    expect(code, stderr).toBe(0);

    const { kinds, faults, continued, trees } = JSON.parse(stdout).engines.takeback;
    const zeros = {
      duplicated: 0,
      overwritten: 0,
      unapproved: 0,
      untrue: 0,
      restless: 0,
      stopped: 0,
      sagas: FEWEST_SAGAS / 3,
    };
    expect(kinds).toMatchObject({ keys: zeros, lookup: zeros, neither: zeros });
    for (const { unaided, transient } of [kinds.keys, kinds.lookup]) expect(unaided / transient).toBe(1);
    expect(FAULTS.filter((fault) => !faults[fault].struck)).toEqual([]);
    expect(continued).toBeGreaterThan(0);
    expect(trees).toMatchObject({ conversations: 6, findings: [] });
    expect(Object.values(trees.kills)).toEqual([1, 1]);
    expect(trees.continued).toBeGreaterThan(0);
  },
);

test(
  'effects that run elsewhere or later meet each of their faults, with no finding',
  { timeout: 600_000 },
  async () => {
    const { stdout, stderr, code } = await slice('later');
    expect(code, stderr).toBe(0);
    const { later } = JSON.parse(stdout);
    expect(later).toMatchObject({ findings: [], notMet: [] });
    expect(later.sagas).toBeGreaterThanOrEqual(CASES.length);
  },
);

test('a run too short for every fault is refused', async () => {
  expect(await chaos('--sagas', '3')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`from ${FEWEST_SAGAS}`),
  });
});
