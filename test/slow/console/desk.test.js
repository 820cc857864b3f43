// The stuck page, the saga page and their dialogs, over a real provider and a real worker.
import pLimit from 'p-limit';
import { z } from 'takeback';
import { createCredential } from 'takeback/operator';
import { describe, expect, test } from 'vitest';
import { withoutBrowser } from '../../support/browser.js';
import { fits, open } from '../../support/console/desk.js';
import { button, clicksOn, rowOf, sees, useBrowser } from '../../support/console/page.js';
import { startShop } from '../../support/console/support.js';
import { plan } from '../../support/provider.js';

describe.skipIf(withoutBrowser('the on-call desk'))('the on-call desk', { timeout: 180_000 }, () => {
  const visit = useBrowser();

  test('warns that a call may still land, wants its result, and corrects a wrong answer', async () => {
    const wire = { idempotency: 'none', settleWithin: '20m', output: z.object({ id: z.string() }) };
    const shop = await startShop({ config: (provider) => ({ tools: [provider.tool('wire', wire)] }) });
    shop.provider.fail('add rent', 'lose');
    const saga = await shop.start('order', plan('charge:fee', 'wire:rent'));
    const { page, dialog } = await open(visit, shop, 'saga?id=order');
    await sees(page.locator('.repairs'), /may still land for (19|20) min/);

    await button(page, 'It happened').click();
    await dialog.getByLabel('How do you know?').fill('the bank says so');
    await button(dialog, 'Resolve').click();
    await dialog.getByLabel("The call's result").fill('{id: 1}');
    await button(dialog, 'Resolve').click();
    await sees(dialog, 'The result is not JSON');
    expect(await dialog.textContent()).not.toMatch(/plan/i);
    await dialog.getByLabel("The call's result").fill('{"id": 1}');
    await button(dialog, 'Resolve').click();
    await sees(dialog, 'does not fit the output of wire');
    await button(dialog, 'Cancel').click();

    await button(page, 'It did not happen').click();
    await sees(dialog.locator('.owed'), 'Undo: Add fee');
    await dialog.getByLabel('How do you know?').fill('not in the statement');
    await button(dialog, 'Resolve').click();
    await fits(page, 'not-happened');
    expect((await saga.ledger()).decisions).toEqual([]);
    await dialog.getByRole('checkbox').check();
    await button(dialog, 'Resolve').click();
    await sees(page, 'Ended: undone');
    expect(await button(page, 'Undo…').isDisabled()).toBe(true);
    expect(shop.provider.items).toEqual(['rent']);

    await button(page, 'Correct…').click();
    await dialog.getByRole('radio', { name: /^It happened/ }).check();
    await dialog.getByLabel('How do you know?').fill('it arrived a day later');
    await dialog.getByLabel("The call's result").fill('{"id": "item-2"}');
    await fits(page, 'correct');
    await button(dialog, 'Correct it').click();
    const timeline = page.getByRole('list', { name: 'Timeline' });
    await sees(timeline, 'Corrected from not-happened to happened by Ana');
    await sees(timeline, 'Corrected later');
    await sees(timeline, 'Now: partly undone');
    await sees(page, 'What remains');
    await fits(page, 'corrected');
    await button(page, 'Undo…').click();
    await button(dialog, 'Undo').click();
    await expect.poll(() => shop.provider.items, { timeout: 30_000 }).toEqual([]);
  });

  test("shows a retried step's new error, dates its undo when it worked, and shows an edit and why its call failed", async () => {
    const shop = await startShop();
    shop.provider.fail('add edited', 422);
    shop.provider.fail('remove pay', 400, 403);
    const saga = await shop.start('order', plan('charge:pay', 'send:ship'));
    const gate = (await saga.ledger()).gates[0].code;
    await shop.ops.approve('order', { gate, by: 'Ben', args: { name: 'edited' } });
    const { page, dialog, pane } = await open(visit, shop, 'stuck');
    async function retry() {
      await button(pane, 'Retry').click();
      await button(dialog, 'Retry').click();
      await button(dialog, 'Done').click();
    }
    await rowOf(page, 'HTTP 400').click();
    await retry();
    await rowOf(page, 'HTTP 403').waitFor();
    await retry();
    await rowOf(page, 'Not stuck now').waitFor();
    expect(await page.locator('.rows').textContent()).not.toContain('HTTP');
    await sees(pane, 'Retried by Ana');

    await pane.getByRole('link', { name: 'order' }).click();
    const timeline = page.getByRole('list', { name: 'Timeline' });
    await sees(timeline, 'Ended: undone');
    expect((await timeline.locator('strong').allTextContents()).slice(-4)).toEqual([
      'Retried by Ana',
      'Retried by Ana',
      'Undo: Add pay',
      'Ended: undone',
    ]);
    const undone = timeline.locator('.event', { hasText: 'Undo: Add pay' });
    expect(await undone.locator('time').getAttribute('datetime')).toBe((await saga.ledger()).steps[0].undo.endedAt);
    const edit = timeline.locator('.event', { hasText: 'Edited and approved by Ben' });
    expect(await edit.locator('.diff > :is(ins, del)').allTextContents()).toEqual([
      '-   "name": "ship"',
      '+   "name": "edited"',
    ]);
    await sees(timeline.locator('.event', { hasText: 'Add edited' }), 'HTTP 422');
    await fits(page, 'timeline');
    expect(shop.provider.items).toEqual([]);
  });

  test('marks the point of no return, undoes after a dry run, and resolves a stuck step, all signed', async () => {
    const { credential, key } = createCredential('ana');
    const { provider, start, url, link } = await startShop({
      credential,
      config: () => ({ approvers: { ana: { key } } }),
    });
    const saga = await start('order', plan('charge:pay', 'send:ship', 'charge:tip'));
    const page = await visit(link);
    await sees(page, 'Signs decisions');
    await page.goto(`${url}/#/saga?id=order`);
    const [timeline, dialog] = [page.getByRole('list', { name: 'Timeline' }), page.getByRole('dialog')];
    await sees(timeline, 'not passed');
    await button(page, 'Approve').click();
    await button(dialog, 'Approve').click();
    await button(dialog, 'Done').click();
    await sees(timeline, 'Ended: completed');

    provider.fail('remove pay', 400);
    await button(page, 'Undo…').click();
    await sees(dialog, 'Would keep');
    expect(await dialog.locator('ol strong').allTextContents()).toEqual(['Undo: Add tip', 'Undo: Add pay']);
    expect(provider.items).toEqual(['pay', 'ship', 'tip']);
    await button(dialog, 'Undo').click();
    await button(page, 'Keep it').click();
    await dialog.getByLabel('How do you know?').fill('the customer took credit');
    await button(dialog, 'Resolve').click();
    await sees(timeline, 'Ended: partly undone');

    expect(await timeline.locator('strong').allTextContents()).toEqual([
      ...[
        'Started',
        'Add pay',
        'Approved by ana',
        'Point of no return',
        'Add ship',
        'Add tip',
        'Undo asked for by ana',
      ],
      ...['Undo: Add tip', 'Undo: Add pay', 'Resolved as kept by ana', 'Ended: partly undone'],
    ]);
    await sees(timeline, 'ship cannot be taken back');
    expect(await timeline.getByText('Signed', { exact: true }).count()).toBe(3);
    expect((await saga.ledger()).decisions.map(({ signed }) => signed)).toEqual([true, true, true]);
    expect(provider.items).toEqual(['pay', 'ship']);
  });

  test('repairs 15 stuck refunds in under 10 clicks', async () => {
    const { provider, start, link } = await startShop();
    const sagas = await pLimit(8).map([...Array(15).keys()], (n) => {
      provider.fail(`add stock${n}`, 422);
      provider.fail(`remove pay${n}`, 429, 429);
      return start(`order-${n}`, plan(`charge:pay${n}`, `charge:stock${n}`));
    });
    expect(provider.items).toHaveLength(15);

    const page = await visit(link);
    await page.getByRole('link', { name: 'Stuck' }).click();
    const group = page.getByRole('region', { name: 'charge: Undo failed' });
    await sees(group, '15 stuck');
    await sees(group, 'owner payments');
    await group.locator('.row-main').first().click();
    await sees(page.locator('.attempts li', { hasText: 'Undo 2' }), 'status 429');
    await button(group, 'Retry all 15').click();
    await button(page, 'Retry 15').click();
    await page.getByLabel('Your name').fill('Ana');
    await button(page, 'Continue').click();
    await sees(page, '15 of 15 retried');
    await button(page, 'Done').click();
    await button(page, 'Clear 15 closed').click();
    await sees(page, 'Nothing is stuck');

    expect(await clicksOn(page)).toBeLessThan(10);
    for (const saga of sagas) expect((await saga.wait({ until: 'end' })).status).toBe('undone');
    expect(provider.items).toEqual([]);
    expect(provider.record.filter((write) => write.startsWith('remove'))).toHaveLength(15);
  });
});
