// The private embedded server's record of the inputs that have begun a run.
import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { claim, isInTime } from '../../../dist/workers/private/starts.js';

const HOUR = 3_600_000;
const sealOf = (hour) => ({ nonce: `nonce-${hour}`, at: Date.UTC(2030, 0, 1) + hour * HOUR, byClient: false });

function newHome() {
  const project = mkdtempSync(join(tmpdir(), 'takeback-starts-'));
  onTestFinished(() => rmSync(project, { recursive: true }));
  return join(project, '.takeback');
}

test('it stops growing, and forgets only inputs whose copies would come too late', () => {
  const [home, hours] = [newHome(), 2050];
  for (let hour = 0; hour < hours; hour++) claim(home, sealOf(hour), 'original');
  const kept = readdirSync(join(home, 'starts')).length;
  expect(kept).toBe(2001);
  const [forgotten, oldest] = [sealOf(hours - kept - 1), sealOf(hours - kept)];
  expect([claim(home, oldest, 'copy'), claim(home, oldest, 'original')]).toEqual([false, true]);
  expect(isInTime(forgotten, sealOf(hours).at)).toBe(false);
  expect(isInTime(forgotten, forgotten.at, kept * HOUR)).toBe(false);
  expect(isInTime(forgotten, forgotten.at + 24 * HOUR)).toBe(true);
  expect(isInTime({ ...forgotten, byClient: true }, forgotten.at + HOUR)).toBe(false);
});

test('a .takeback that was deleted under a running worker comes back closed to other accounts', () => {
  const home = newHome();
  claim(home, sealOf(0), 'original');
  expect(statSync(home).mode & 0o777).toBe(0o700);
});
