// A conversation's tree in the console, over a real server.
import { describe, expect, test } from 'vitest';
import { withoutBrowser } from '../../support/browser.js';
import { fits } from '../../support/console/desk.js';
import { button, SCREENS, sees, useBrowser } from '../../support/console/page.js';
import { startShop } from '../../support/console/support.js';
import { until } from '../../support/harness.js';

const SUBJECT = "a conversation's tree in the console";
const call = (tool, name) => ({ tool, args: { name } });

describe.skipIf(withoutBrowser(SUBJECT))(SUBJECT, { timeout: 180_000 }, () => {
  const visit = useBrowser();

  test('shows turns, children, plans and redos, opens a branch, and undoes one turn', async () => {
    const shop = await startShop();
    const { takeback, provider, ops } = shop;
    const live = await takeback.open('chat-7', { agent: 'support-bot', user: 'uma' });
    await live.turn('Charge the setup fee');
    await live.call('charge', { name: 'setup' });
    await live.undo();
    await live.redo();
    await live.turn('Renew the plan, and tell the customer');
    const helper = await live.child('billing', { agent: 'billing-bot' });
    const steps = [call('charge', 'renewal'), call('send', 'receipt')];
    const plan = await helper.plan({ goal: 'Renew and send a receipt', steps });
    // Temporal's own list finds the conversation by its child's agent.
    await until(async () => (await ops.inbox({ agent: 'billing-bot' })).length === 1);

    let page;
    for (const screen of ['phone', 'desktop']) {
      page = await visit(shop.link, { name: 'Ana', ...SCREENS[screen] });
      await page.goto(`${shop.url}/#/saga?id=chat-7`);
      const inPlan = page.locator('.limb.turn .limb.branch .limb.branch');
      await sees(inPlan, 'Plan: Renew and send a receipt');
      expect(await inPlan.locator('.event').count()).toBe(2);
      await sees(page, 'Redo of step-1');
      await sees(page.locator('.waiting'), 'billing-bot, for support-bot');
    }
    await fits(page, 'tree');

    await button(page.locator('.limb.turn').first(), 'Undo turn…').click();
    await sees(page.getByRole('dialog'), 'Would undo, in this order');
    await button(page.getByRole('dialog'), 'Undo').click();
    await until(() => provider.record.length === 5);
    expect(provider.record.slice(3)).toEqual(['add renewal', 'remove setup']);
    await sees(page, 'Undone: step-2.');

    await page.locator('.timeline').getByRole('link', { name: plan.id }).click();
    await page.getByRole('heading', { name: 'Renew and send a receipt' }).waitFor();
    expect(await page.locator('.timeline').textContent()).not.toContain('setup');
    await button(page, 'Undo…').click();
    await sees(page.getByRole('dialog'), 'Would undo, in this order');
    await button(page.getByRole('dialog'), 'Undo').click();
    await sees(page, 'Ended: undone');
    expect(provider.record.slice(5)).toEqual(['remove renewal']);
    expect((await live.ledger()).status).toBe('running');
  });
});
