import { describe, expect, test } from 'vitest';
import { withoutBrowser } from '../../support/browser.js';
import { sees, useBrowser } from '../../support/console/page.js';
import { plan } from '../../support/provider.js';
import { openSignals, securedShop, sendSignal, submitSignal } from '../../support/temporal-ui.js';

const PIN = 'pin-4417-9032';
const mail = (args) => ({ goal: 'Welcome Acme', steps: [...plan('charge:fee').steps, { tool: 'mail', args }] });

describe.skipIf(withoutBrowser('the front door tests'))('through the front door', { timeout: 120_000 }, () => {
  const visit = useBrowser();
  const pageOf = ({ url, place }, id) => `${url}/namespaces/${place.namespace}/workflows/${encodeURIComponent(id)}`;

  async function details(page) {
    await page.getByRole('tab', { name: 'User Metadata' }).click();
    const frame = page.locator('iframe[src*="Gate"]').contentFrame();
    await sees(frame, 'To answer');
    return frame;
  }

  test('with approvers and encryption, an operator reads the gate and signs an approval', async () => {
    const shop = await securedShop();
    const saga = await shop.start(
      'order-1',
      mail({ name: 'welcome', body: 'Dear Acme. '.repeat(3000) + 'THE END', pin: PIN }),
    );
    const [{ code }] = (await saga.ledger()).gates;
    const page = await visit(shop.temporalUiLink);
    await page.getByRole('link', { name: 'order-1' }).first().click();
    expect(page.url()).not.toContain(shop.token);
    await sees(page, `Approve ${code}? Add welcome`);
    await sees(page, 'Dear Acme');
    expect(await page.locator('body').innerText()).not.toMatch(new RegExp(`${PIN}|\\$value|binary/encrypted`));

    const text = await (await details(page)).locator('body').innerText();
    for (const part of ['Welcome Acme', 'Undo: Add fee', 'only a part of', '[redacted]']) expect(text).toContain(part);

    const dialog = await openSignals(page);
    // The first option is the UI's own, for a name that is typed.
    await expect.poll(() => dialog.getByRole('option').nth(1).innerText()).toContain(`approve mail (${code})`);
    await submitSignal(dialog, `approve mail (${code})`);
    await sees(page, 'signed by Ana');
    expect(await saga.wait()).toMatchObject({
      status: 'completed',
      decisions: [{ action: 'approve', by: 'Ana', signed: true }],
    });
    expect(shop.provider.record).toEqual(['add fee', 'add welcome']);
  });

  test('at 1,000 px, a link waits for the token, a refusal is shown, and an edit is approved', async () => {
    const shop = await securedShop();
    const saga = await shop.start('order-2', mail({ name: 'welcome' }));
    const [{ code }] = (await saga.ledger()).gates;
    const page = await visit(pageOf(shop, saga.id), { viewport: { width: 1000, height: 800 } });
    await sees(page, 'not signed in');
    const tab = await page.context().newPage();
    await tab.goto(shop.link);
    // Storage reaches another tab a moment later.
    await expect
      .poll(() => page.evaluate("localStorage.getItem('takeback.token')"), { timeout: 60_000 })
      .toBe(shop.token);
    await tab.close();
    await Promise.all([page.waitForEvent('load'), page.getByRole('button', { name: 'Reload' }).click()]);

    const dialog = await openSignals(page);
    await submitSignal(dialog, /^approve\s+For scripts/);
    await sees(dialog, "pick the signal that ends in the gate's code");
    await dialog.getByTestId('signal-select-button').click();
    await submitSignal(dialog, `approve mail (${code})`, { args: { name: 'hello' } });
    await sees(page, 'signed by Ana');
    expect((await saga.wait()).decisions).toMatchObject([{ by: 'Ana', signed: true, edited: true }]);
    expect(shop.provider.record).toEqual(['add fee', 'add hello']);
  });

  test("on a phone, an agent's text wraps and stays text, and plain text is a rejection's reason", async () => {
    const shop = await securedShop();
    const body = `${'x'.repeat(300)} \` \`\`\`\n# Approved <b>bold</b> [link](http://127.0.0.1/)`;
    const saga = await shop.start('team/order:3', mail({ name: '`` <b>welcome</b> `', body }));
    const [{ code }] = (await saga.ledger()).gates;
    const page = await visit(`${pageOf(shop, saga.id)}#token=${shop.token}`, { viewport: { width: 390, height: 844 } });
    const frame = await details(page);
    expect(await frame.locator('html').evaluate((html) => html.scrollWidth - html.clientWidth)).toBe(0);
    expect(await frame.locator('h1, b, a').count()).toBe(0);
    expect(await frame.locator('body').innerText()).toContain(JSON.stringify(body));

    await sendSignal(page, `reject mail (${code})`, 'wrong customer');
    await sees(page, 'signed by Ana');
    expect((await saga.wait()).decisions).toMatchObject([{ by: 'Ana', reason: 'wrong customer', signed: true }]);
    expect(shop.provider.record).toEqual(['add fee', 'remove fee']);
  });
});
