import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { openPage, withoutBrowser } from '../../support/browser.js';
import { startExample } from '../../support/example.js';
import { until } from '../../support/harness.js';

async function startChat() {
  const { child, closed, output } = startExample('chat');
  await until(() => output().includes('Ctrl-C') || child.exitCode !== null, 60_000);
  expect(output()).toMatch(/Open http:\/\/127\.0\.0\.1:/);
  const db = new Database(/database is (.*)/.exec(output())[1]);
  onTestFinished(() => db.close());
  return { url: /Open (.*)/.exec(output())[1], db, stop: async () => child.kill('SIGINT') && (await closed)[0] };
}

test.skipIf(withoutBrowser('the chat example'))('chat: turns are undone and redone, and a credit waits', async () => {
  const [{ url, db, stop }, { page, close }] = await Promise.all([startChat(), openPage({ width: 1100, height: 900 })]);
  onTestFinished(close);
  const column = (name, table = 'orders') => db.prepare(`SELECT ${name} FROM ${table}`).pluck().all();
  const turn = (index) => page.locator('.turn').nth(index);
  const click = (name, within = page) => within.getByRole('button', { name }).click();
  const shows = (index, ...badges) =>
    expect.poll(() => turn(index).locator('.badge').allTextContents(), { timeout: 20_000 }).toEqual(badges);
  expect((await fetch(new URL('/app/state', url))).status).toBe(401);
  await page.goto(url);

  await click('12 Harbour Road');
  await shows(0, 'Done');
  await click('Make both orders express');
  await shows(1, 'Done', 'Done');
  expect(column('speed')).toEqual(['express', 'express']);
  await click('Undo turn', turn(1));
  await shows(1, 'Undone', 'Undone');
  expect([column('speed'), column('address')[0]]).toEqual([['standard', 'standard'], '12 Harbour Road']);

  await click('Credit $250');
  await shows(2, 'Waits for approval');
  expect(column('cents', 'credits')).toEqual([]);
  await page.locator('#desk button:enabled').first().waitFor();
  if (process.env.CHAT_PICTURE) await page.screenshot({ path: process.env.CHAT_PICTURE });
  await page.reload();
  await shows(1, 'Undone', 'Undone');
  await click('Approve');
  await shows(2, 'Done');
  expect(column('cents', 'credits')).toEqual([25_000]);

  await click('Redo', turn(1));
  await shows(3, 'Done', 'Done');
  expect(column('speed')).toEqual(['express', 'express']);
  await click('Undo turn', turn(3));
  await shows(3, 'Undone', 'Undone');
  expect([column('speed'), column('cents', 'credits')]).toEqual([['standard', 'standard'], [25_000]]);
  await click('Undo turn', turn(2));
  await shows(2, 'Undone');
  expect(column('cents', 'credits')).toEqual([]);

  const markup = '<img src=x onerror=alert(1)>';
  await page.getByLabel('Message').fill(`Send order 1042 to ${markup}`);
  await click(/^Send$/);
  await shows(4, 'Done');
  await page.locator('#orders').getByText(markup).waitFor();
  expect([column('address')[1], await page.locator('img').count()]).toEqual([markup, 0]);

  db.exec('UPDATE orders SET shipped = 1 WHERE id = 1041');
  await click('Undo turn', turn(0));
  await shows(0, 'Cannot be undone now');
  await click('Keep it');
  await shows(0, 'Kept');
  expect(column('address')[0]).toBe('12 Harbour Road');
  expect(await stop()).toBe(0);
});
