import { describe, expect, test } from 'vitest';
import { withoutBrowser } from '../../support/browser.js';
import { until } from '../../support/harness.js';
import { plan } from '../../support/provider.js';
import { armed, button, openRow, rowOf, SCREENS, sees, useBrowser } from '../../support/console/page.js';
import { ended, gateOf, startShop } from '../../support/console/support.js';

async function shopWith(...names) {
  const shop = await startShop({ inMemory: true });
  const sagas = {};
  for (const name of names) sagas[name] = await shop.start(name, plan(`send:${name}`));
  return { ...shop, sagas };
}

describe.skipIf(withoutBrowser("the inbox's place"))("the inbox's place", { timeout: 120_000 }, () => {
  const visit = useBrowser();

  test('keeps its filter, request, selection and reason through Back and a reload', async () => {
    const { provider, sagas, link } = await shopWith('wire', 'mail-a', 'mail-b');
    const page = await visit(link, { name: 'Ana' });
    await sees(page, 'No request is open');
    await page.keyboard.press('a');
    await page.getByLabel('Filter').fill('mail');
    await openRow(page, 'Add mail-b');
    await page.getByLabel('Reason').fill('checked by phone');
    await page.getByLabel('Select mail-a').check();
    await page.keyboard.press('o');
    await page.getByRole('list', { name: 'Timeline' }).waitFor();

    for (const move of ['goBack', 'reload']) {
      await page[move]();
      await sees(page.getByRole('complementary'), 'Add mail-b');
      expect(await page.locator('.row-title').allTextContents()).toEqual(['Add mail-a', 'Add mail-b']);
      expect(await page.getByLabel('Select mail-a').isChecked()).toBe(true);
      expect(await page.getByLabel('Reason').inputValue()).toBe('checked by phone');
    }
    await page.getByLabel('Select mail-a').uncheck();
    await armed(page);
    await page.keyboard.press('a');
    expect((await ended(sagas['mail-b'])).decisions).toMatchObject([{ reason: 'checked by phone' }]);
    expect(provider.record).toEqual(['add mail-b']);
  });

  test('opens nothing in place of a request that someone else has answered', async () => {
    const { provider, ops, sagas, link } = await shopWith('first', 'second');
    const page = await visit(link, { name: 'Ana' });
    await openRow(page, 'Add first');
    await armed(page);
    await ops.reject('first', { gate: await gateOf(sagas.first), by: 'Ben', reason: 'a duplicate' });
    await button(page, 'Clear 1 closed').click();
    await page.reload();
    for (const text of ['Rejected', 'Ben', 'a duplicate']) await sees(page.getByRole('complementary'), text);
    expect(await page.locator('.decide, .row[aria-current=true]').count()).toBe(0);
    expect(provider.record).toEqual([]);
  });

  test.each(['1,000 px', 'phone'])('goes Back to the list, and leaves no dialog open, at %s', async (screen) => {
    const { url, link } = await shopWith('first');
    const page = await visit(link, { name: 'Ana', ...SCREENS[screen] });
    await openRow(page, 'Add first');
    await button(page, 'Reject').click();
    await page.getByRole('dialog').waitFor();
    await page.goBack();
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    await rowOf(page, 'Add first').waitFor();
    expect(page.url()).toBe(`${url}/#/inbox`);

    await openRow(page, 'Add first');
    await button(page, 'Back to the list').click();
    await page.locator('.row-main:focus').waitFor();
    expect(page.url()).toBe(`${url}/#/inbox`);
  });

  test('reaches each of 1,200 gates by search and by page, and returns to where it was scrolled', async () => {
    const { url, link } = await shopWith('order-1');
    const page = await visit(url);
    await page.route('**/api/overview', async (route) => {
      const overview = await (await route.fetch()).json();
      const [real] = overview.gates;
      const more = Array.from({ length: 1199 }, (_, n) => ({ ...real, id: `order-${n + 2}`, summary: 'Another' }));
      await route.fulfill({ json: { ...overview, gates: [...more, real] } });
    });
    await page.goto(link);
    await button(page, 'Show more: 700 are hidden').click();
    await button(page, 'Show more: 200 are hidden').click();
    await openRow(page, 'Add order-1');
    await armed(page);
    const top = () => page.locator('.rows').evaluate((list) => list.scrollTop);
    const before = await top();
    expect(before).toBeGreaterThan(50_000);
    await page.keyboard.press('o');
    await page.getByRole('list', { name: 'Timeline' }).waitFor();
    for (const move of ['goBack', 'reload']) {
      await page[move]();
      await until(async () => (await top()) === before);
    }

    await page.getByLabel('Filter').fill('order-1');
    await sees(page, 'Select all 312');
    expect(await page.locator('.row-title').first().textContent()).toBe('Add order-1');
    await page.unrouteAll({ behavior: 'ignoreErrors' });
  });
});
