// The saga list and the containment page, in Chromium. TAKEBACK_TEST_SCREENSHOTS names a folder for pictures of them.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withoutBrowser } from '../../support/browser.js';
import { button, rowOf, sees, useBrowser } from '../../support/console/page.js';
import { startShop } from '../../support/console/support.js';
import { reaches } from '../../support/harness.js';
import { held, plan } from '../../support/provider.js';

const ROGUE = { agent: 'rogue-bot' };
const region = (page, name) => page.getByRole('region', { name, exact: true });
const listed = (page) => expect.poll(() => page.locator('.rows .row-title').allTextContents(), { timeout: 30_000 });

async function confirm(page, name) {
  await button(page.getByRole('dialog'), name).click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
}

/** At each width, no control lies outside the window or on top of another. */
async function fits(page, name) {
  for (const width of [390, 1000, 1440]) {
    await page.setViewportSize({ width, height: 900 });
    const faults = await page
      .locator('dialog[open], main')
      .last()
      .evaluate((root) => {
        const controls = [...root.querySelectorAll(':is(.finder, .group, form) :is(input, select, button, .button)')];
        const boxes = controls.map((each) => [each.outerHTML.slice(0, 80), each.getBoundingClientRect()]);
        const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
        const isBad = ([, box], at) =>
          box.right > globalThis.innerWidth || boxes.slice(0, at).some(([, other]) => meet(box, other));
        return boxes.filter(isBad).map(([html]) => html);
      });
    expect(faults, `${name} at ${width} px`).toEqual([]);
    const folder = process.env.TAKEBACK_TEST_SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${width}.png`) });
  }
}

describe.skipIf(withoutBrowser('the saga list and containment'))(
  'the saga list and containment',
  { timeout: 120_000 },
  () => {
    const visit = useBrowser();

    test('finds an old saga, pages, and keeps its place through Back and a reload', async () => {
      const { start, link } = await startShop({ inMemory: true });
      await start('order-1', plan('charge:first'), ROGUE);
      for (let n = 2; n <= 110; n++) await start(`order-${n}`, plan(`charge:c${n}`));
      await start('mail', plan('send:mail'));
      const page = await visit(link);
      await page.getByRole('link', { name: 'Sagas' }).click();
      await listed(page).toHaveLength(50);
      await button(page, 'Next page').click();
      await rowOf(page, 'order-61').waitFor();
      await button(page, 'Next page').click();
      await listed(page).toHaveLength(11);
      await page.reload();
      await listed(page).toHaveLength(11);
      expect(await button(page, 'Next page').count()).toBe(0);
      expect(await page.locator('main .scroll').evaluate((list) => list.scrollTop)).toBe(0);
      await fits(page, 'last-page');
      await button(page, 'Previous page').click();
      await rowOf(page, 'order-61').waitFor();

      await page.getByRole('searchbox').fill('order-1');
      await listed(page).toHaveLength(22);
      await page.keyboard.press('ArrowDown');
      await page.keyboard.press('Enter');
      await page.waitForURL(/#\/saga\?id=order-1$/);
      await page.goBack();
      await listed(page).toHaveLength(22);
      expect(await page.getByRole('searchbox').inputValue()).toBe('order-1');

      await page.getByLabel('Agent').fill('Rogue-bot');
      await page.getByRole('link', { name: 'rogue-bot', exact: true }).click();
      await listed(page).toEqual(['order-1']);
      await page.getByLabel('Time').selectOption('custom');
      await listed(page).toEqual(['order-1']);
      await fits(page, 'search');
      await page.getByLabel('From', { exact: true }).fill('2020-01-01T10:00');
      await page.getByLabel('To', { exact: true }).fill('2020-01-02T10:00');
      await page.getByRole('link', { name: 'Clear the search' }).click();
      await page.getByLabel('Tool').fill('send');
      await listed(page).toEqual(['mail']);
      await page.getByLabel('Status').selectOption('completed');
      await sees(page, 'No saga matches');
    });

    test("previews and takes back an agent's work, and its progress and report survive a reload", async () => {
      const { provider, start, ops, link } = await startShop({ inMemory: true });
      const mailed = await start('mailed', plan('send:mail'), ROGUE);
      await ops.approve('mailed', { gate: (await mailed.ledger()).gates[0].code, by: 'Ben' });
      await mailed.wait({ until: 'end' });
      for (const name of ['a', 'b', 'c']) await start(`order-${name}`, plan(`charge:${name}`), ROGUE);
      await start('waiting', plan('send:later'), ROGUE);
      await start('innocent', plan('charge:keep'));
      const page = await visit(link, { name: 'Ana' });
      await page.getByRole('link', { name: 'Containment' }).click();
      await expect
        .poll(() => page.locator('datalist option').evaluateAll((all) => all.map((it) => it.value)))
        .toEqual(['rogue-bot', 'shop-bot']);
      await page.getByLabel('Agent', { exact: true }).fill('Rogue-bot');
      await button(page, 'Preview').click();
      await sees(page, 'Did you mean "rogue-bot"?');
      expect(await button(page, 'Take back…').count()).toBe(0);
      await page.getByRole('link', { name: 'Preview rogue-bot' }).click();
      await sees(region(page, 'Would remain'), 'Cannot be undone');
      await page.reload();
      await sees(region(page, 'Would stop'), 'waiting');
      const order = await region(page, 'Would undo, in this order').locator('strong').allTextContents();
      expect(order).toEqual(['Add c', 'Add b', 'Add a']);
      await sees(page, 'The agent can still act.');
      await fits(page, 'preview');
      expect(provider.items).toEqual(['mail', 'a', 'b', 'c', 'keep']);

      const slow = held((commit) => void commit());
      provider.fail('remove b', slow);
      await button(page, 'Take back…').click();
      await sees(page.getByRole('dialog'), '1 effect will remain');
      await page.getByLabel('Reason').fill('bad prompt');
      await confirm(page, 'Take it back');
      await slow.arrived;
      await page.reload();
      const undo = region(page, 'Undo of rogue-bot');
      await sees(undo, /1 of \d undone/);
      await fits(page, 'progress');
      await button(undo, 'Stop').click();
      await sees(undo, 'Not finished');
      slow.release();
      await expect.poll(() => provider.items).toEqual(['mail', 'a', 'keep']);

      await undo.getByRole('link', { name: 'Preview what is left' }).click();
      await sees(region(page, 'Would undo, in this order'), 'Add a');
      await button(undo, 'Dismiss').click();
      await undo.waitFor({ state: 'detached' });
      await button(page, 'Take back…').click();
      await confirm(page, 'Take it back');
      await sees(undo, 'Not complete');
      await page.reload();
      await sees(region(page, 'Undone'), 'Add a');
      await sees(region(page, 'Remaining'), 'Add mail');
      await fits(page, 'report');
      expect(provider.items).toEqual(['mail', 'keep']);
      expect((await ops.inbox()).length).toBe(0);
    });

    test('a misspelt name disables nothing, and an unused one does not look successful', async () => {
      const { provider, start, ops, link } = await startShop({ inMemory: true });
      await start('order', plan('charge:a'), ROGUE);
      const page = await visit(link, { name: 'Ana' });
      await page.getByRole('link', { name: 'Containment' }).click();
      await button(page, 'Disable an agent').click();
      await page.getByLabel("The agent's name").fill('Rogue-bot');
      await page.getByLabel('Reason').fill('loops');
      await button(page.getByRole('dialog'), 'Disable').click();
      await sees(page.getByRole('dialog'), 'Nothing was disabled.');
      expect(await ops.disabled()).toEqual([]);
      await fits(page, 'misspelt');
      await button(page, 'Use that name').click();
      await confirm(page, 'Disable');
      await sees(region(page, 'Outcomes'), 'Disabled the agent rogue-bot');
      expect(await ops.disabled()).toMatchObject([{ agent: 'rogue-bot', by: 'Ana', reason: 'loops' }]);
      await start('barred', plan('charge:b'), ROGUE);
      expect(provider.items).toEqual(['a']);

      await button(page, 'Disable an agent').click();
      await page.getByLabel("The agent's name").fill('somebody');
      await confirm(page, 'Disable');
      await sees(region(page, 'Outcomes'), 'Nothing was stopped');
      await sees(rowOf(page, 'somebody'), 'In no recent saga');
      await fits(page, 'disabled');
    });

    test('pauses and resumes a saga, and disables and enables a tool', async () => {
      const { provider, start, ops, url, link } = await startShop();
      const saga = await start('order', plan('send:ship'));
      const page = await visit(link, { name: 'Ana' });
      await page.goto(`${url}/#/saga?id=order`);
      await button(page, 'Pause').click();
      await confirm(page, 'Pause');
      await ops.approve('order', { gate: (await saga.ledger()).gates[0].code, by: 'Ben' });
      await reaches(saga, ({ status }) => status === 'paused');

      await page.getByRole('link', { name: 'Containment' }).click();
      await button(page, 'Disable a tool').click();
      await page.getByLabel("The tool's name").fill('charge');
      await confirm(page, 'Disable');
      expect((await (await start('barred', plan('charge:pay'))).ledger()).status).toBe('invalid');
      await button(page, 'Enable charge').click();
      await confirm(page, 'Enable');
      await sees(page, 'No tool is disabled.');
      expect(provider.record).toEqual([]);

      await button(page, 'Resume order').click();
      await confirm(page, 'Resume');
      await saga.wait({ until: 'end' });
      await start('allowed', plan('charge:pay'));
      expect(provider.record).toEqual(['add ship', 'add pay']);
    });
  },
);
