// The locks of a private embedded server's workers, in real files.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { appendFileSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { claim, locksIn } from '../../support/locks.js';

let home, folder;
beforeEach(() => void (folder = join((home = mkdtempSync(join(tmpdir(), 'takeback-locks-'))), 'locks')));
afterEach(() => rmSync(home, { recursive: true }));

const take = (...given) => locksIn(folder).acquire(claim(...given));
const isBusy = async (resource) => 'busy' in (await take([resource], { wait: 0 }));

/** Takes and releases other locks until the log has moved on to a new file. */
async function fillFile() {
  const [locks, [first]] = [locksIn(folder), readdirSync(folder)];
  const table = randomUUID();
  const rows = Array.from({ length: 100 }, (_, row) => `${table}/${'deep/'.repeat(20)}${row}`);
  while (readdirSync(folder).includes(first)) await (await locks.acquire(claim(rows))).release();
}

test('a holder keeps out other workers until it releases, and the file shows no name', async () => {
  const hold = await take(['db:orders']);
  expect([await isBusy('db:orders/7'), await isBusy('db:users')]).toEqual([true, false]);
  expect(readFileSync(join(folder, '1'), 'utf8')).not.toContain('orders');
  if (process.platform !== 'win32') expect(statSync(folder).mode & 0o777).toBe(0o700);
  const waiter = take(['db:orders/8']);
  await hold.release();
  expect(await waiter).toHaveProperty('release');
});

test("a dead holder's lock lapses", async () => {
  const dead = claim(['dir'], { lease: 200 });
  await locksIn(folder).acquire(dead);
  expect(await take(['dir/file'])).toHaveProperty('release');
  expect(Date.now()).toBeGreaterThanOrEqual(dead.until);
});

test('a holder and its line outlast a file, which is deleted', async () => {
  const hold = await take(['dir']);
  let got = false;
  const waiter = take(['dir/a']).then((taken) => (got = 'release' in taken));
  await fillFile();
  await fillFile();
  expect([readdirSync(folder), await isBusy('dir/b'), got]).toEqual([['3'], true, false]);
  await hold.release();
  expect(await waiter).toBe(true);
});

test('a line that was cut off loses no other', async () => {
  await take(['before']);
  appendFileSync(join(folder, '1'), '\n{"kind":"change","at":17');
  await take(['after']);
  expect([await isBusy('before'), await isBusy('after')]).toEqual([true, true]);
});

test('a worker that died after ending a file stops nobody, and a line after the end does not count', async () => {
  const hold = await take(['held']);
  const file = join(folder, '1');
  const held = readFileSync(file, 'utf8');
  await hold.release();
  writeFileSync(file, `${held}{"kind":"end","at":${Date.now()}}${readFileSync(file, 'utf8').slice(held.length)}`);
  expect([await isBusy('held'), readdirSync(folder)]).toEqual([true, ['2']]);
});

test('an old file that a slow worker makes again is ignored', async () => {
  await take(['early']);
  const old = readFileSync(join(folder, '1'));
  await fillFile();
  await take(['late']);
  writeFileSync(join(folder, '1'), old);
  expect([await isBusy('early'), await isBusy('late')]).toEqual([true, true]);
});

test('processes that add to one file under a lock lose no write, across many files', { timeout: 60_000 }, async () => {
  const count = join(home, 'count');
  writeFileSync(count, '0');
  const script = fileURLToPath(new URL('../../support/lock-counter.js', import.meta.url));
  await Promise.all([1, 2, 3].map(() => promisify(execFile)(process.execPath, [script, folder, count, '40'])));
  expect(readFileSync(count, 'utf8')).toBe('120');
  expect(Math.max(...readdirSync(folder).map(Number))).toBeGreaterThan(3);
});
