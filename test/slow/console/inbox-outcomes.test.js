import { describe, expect, test } from 'vitest';
import { withoutBrowser } from '../../support/browser.js';
import { held, plan } from '../../support/provider.js';
import { armed, button, openRow, outcomesOn, rowOf, SCREENS, sees, useBrowser } from '../../support/console/page.js';
import { ended, gateOf, startShop } from '../../support/console/support.js';

describe.skipIf(withoutBrowser("the inbox's outcomes"))("the inbox's outcomes", { timeout: 120_000 }, () => {
  const visit = useBrowser();

  test('says why an approved call failed, until that is dismissed', async () => {
    const { provider, start, link } = await startShop({ inMemory: true });
    const call = held(() => 422);
    provider.fail('add mail', call);
    const saga = await start('order', plan('send:mail'));
    const page = await visit(link, { name: 'Ana' });
    await openRow(page, 'Add mail');
    await page.getByLabel('Reason').fill('looks right');
    await button(page, 'Approve order').click();
    await sees(outcomesOn(page), 'The call is still under way');
    call.release();
    for (const part of [outcomesOn(page), page.getByRole('complementary')]) await sees(part, /The call failed.*422/);
    await sees(rowOf(page, 'Add mail'), 'Went wrong');
    expect((await ended(saga)).decisions).toMatchObject([{ by: 'Ana', reason: 'looks right' }]);
    expect(provider.record).toEqual([]);

    await page.getByRole('link', { name: 'Containment' }).click();
    await page.reload();
    await sees(outcomesOn(page), 'Approved, but it went wrong: Add mail');
    await button(page, 'Dismiss').click();
    await page.locator('.report').waitFor({ state: 'detached' });
  });

  test('says why a click was refused at 1,000 px, and shows no count on a closed gate', async () => {
    const { provider, start, ops, link } = await startShop({
      inMemory: true,
      config: ({ tool }) => ({ tools: [tool('wipe', { reversibility: 'catastrophic' })] }),
    });
    const [mail, wipe] = [await start('order', plan('send:mail')), await start('wipe', plan('wipe:disk'))];
    await ops.approve('wipe', { gate: await gateOf(wipe), by: 'Ben' });
    const page = await visit(link, { name: 'Ana', ...SCREENS['1,000 px'] });
    await page.route(
      '**/api/approve',
      async (route) => {
        await ops.reject('order', { gate: await gateOf(mail), by: 'Ben' });
        await route.continue();
      },
      { times: 1 },
    );
    await button(page, 'Approve order').click();
    for (const text of ['Not approved: Add mail', 'was already rejected']) await sees(outcomesOn(page), text);

    await sees(rowOf(page, 'Add disk'), '1 of 2');
    await button(page, 'Approve wipe').click();
    await button(page.getByRole('dialog'), 'Approve').click();
    await button(page, 'Done').click();
    await sees(outcomesOn(page), 'The call was made');
    expect(await rowOf(page, 'Add disk').textContent()).not.toContain('of 2');
    expect(provider.record).toEqual(['add disk']);
  });

  test('lists what a rejection of many will undo, and keeps its failures through a double click', async () => {
    const { provider, start, ops, link } = await startShop({ inMemory: true });
    const sagas = [];
    for (const n of [1, 2, 3]) sagas.push(await start(`order-${n}`, plan(`charge:pay${n}`, `send:mail${n}`)));
    provider.fail('remove pay2', 400);
    const page = await visit(link, { name: 'Ana' });
    const dialog = page.getByRole('dialog');
    await page.getByLabel('Select all').click();
    await button(page, 'Reject selected').click();
    await sees(dialog, 'This will undo 3 earlier steps');
    expect(await dialog.locator('.stake li').allTextContents()).toEqual([1, 2, 3].map((n) => `Undo: Add pay${n}`));

    await ops.approve('order-3', { gate: await gateOf(sagas[2]), by: 'Ben' });
    await dialog.getByLabel('Reason').fill('wrong list');
    await button(dialog, 'Reject 3').click();
    await sees(dialog, '2 of 3 rejected, 1 failed, 1 stuck');
    // The second half of a double click, on the button that has taken the first one's place.
    await button(dialog, 'Done').hover();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await button(dialog, 'Done').click();
    for (const text of ['was already approved', 'The saga is stuck']) await sees(outcomesOn(page), text);
    await ended(sagas[2]);
    expect(provider.items.sort()).toEqual(['mail3', 'pay2', 'pay3']);
  });

  test('counts a retry as made, also when the step is stuck again', async () => {
    const { provider, start, link } = await startShop({ inMemory: true });
    for (const n of [1, 2]) {
      provider.fail(`add no${n}`, 422);
      provider.fail(`remove pay${n}`, ...Array(n).fill(400));
      await start(`order-${n}`, plan(`charge:pay${n}`, `charge:no${n}`));
    }
    const page = await visit(link, { name: 'Ana' });
    await page.getByRole('link', { name: 'Stuck' }).click();
    await button(page, 'Retry all 2').click();
    await button(page, 'Retry 2').click();
    await page.getByRole('dialog').getByText('2 of 2 retried, 1 still failing', { exact: true }).waitFor();
    expect(provider.items).toEqual(['pay2']);
    await page.reload();
    await sees(outcomesOn(page), '2 of 2 retried, 1 still failing');
  });

  test('marks what is paused or disabled, and asks before approving it', async () => {
    const { provider, start, ops, link } = await startShop({ inMemory: true });
    await start('waits', plan('send:a'));
    const barred = await start('barred', plan('send:b'), { agent: 'rogue-bot' });
    await ops.pause('waits', { by: 'Ben' });
    await ops.disable({ agent: 'rogue-bot' }, { by: 'Ben', reason: 'a loop' });
    const page = await visit(link, { name: 'Ana' });
    const dialog = page.getByRole('dialog');
    for (const [id, text, mark, warning, outcome] of [
      ['waits', 'Add a', 'Paused', 'the call waits until it is resumed', 'The saga is paused'],
      ['barred', 'Add b', 'Agent disabled', 'the call fails without being sent', /The call failed.*disabled by Ben/],
    ]) {
      await sees(rowOf(page, text), mark);
      await button(page, `Approve ${id}`).click();
      await sees(dialog, warning);
      await button(dialog, 'Approve').click();
      await sees(dialog, outcome);
      await button(dialog, 'Done').click();
    }
    await ended(barred);
    expect(provider.record).toEqual([]);
  });

  test('lays Hebrew out from the right, and overlaps nothing on a phone', async () => {
    const { start, link } = await startShop({
      inMemory: true,
      config: ({ tool }) => ({
        tools: [tool('post', { reversibility: 'irreversible', describe: ({ args }) => args.name })],
      }),
    });
    await start('order', { steps: [{ tool: 'post', args: { name: 'שלח החזר ללקוח 42!' } }] });
    const page = await visit(link, { name: 'Ana', ...SCREENS.phone });
    await page.getByLabel('Select all').tap();
    await button(page, 'Approve selected').waitFor();
    const overflowing = (boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.className);
    expect(await page.locator('html, .sidebar, .list-head, .list-head label, .row').evaluateAll(overflowing)).toEqual(
      [],
    );
    await openRow(page, 'order');
    await armed(page);
    const directions = (all) => all.map((each) => globalThis.getComputedStyle(each).direction);
    expect(await page.locator('.row-title, .subject h2, .string').evaluateAll(directions)).toEqual([
      'rtl',
      'rtl',
      'rtl',
    ]);
  });
});
