// A deferred call and its undo in the console and in the Temporal UI's details, over a real server.
import { Client, Connection } from '@temporalio/client';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openBank } from '../../support/bank.js';
import { withoutBrowser } from '../../support/browser.js';
import { fits } from '../../support/console/desk.js';
import { button, sees, useBrowser } from '../../support/console/page.js';
import { startShop } from '../../support/console/support.js';
import { until } from '../../support/harness.js';

const SUBJECT = 'a deferred step in the console';

describe.skipIf(withoutBrowser(SUBJECT))(SUBJECT, { timeout: 180_000 }, () => {
  const visit = useBrowser();

  test('says what a call and its undo wait for, and until when', async () => {
    const bank = openBank();
    const { takeback, place, link, url } = await startShop({ config: () => bank.config });
    const connection = await Connection.connect({ address: place.address });
    onTestFinished(() => connection.close());
    const handle = new Client({ connection, namespace: place.namespace }).workflow.getHandle('chat');
    const details = async () => (await handle.query('__temporal_workflow_metadata')).currentDetails;
    const live = await takeback.open('chat', { agent: 'bot' });
    const { waitsUntil } = await live.call('pay', { name: 'ana' });
    await expect.poll(details, { timeout: 30_000 }).toContain(`Until ${waitsUntil}, the call of \`step-1\` (\`pay\`)`);

    const page = await visit(link, { name: 'Ana' });
    await page.goto(`${url}/#/sagas`);
    await sees(page, 'pay: answer due in');
    await page.goto(`${url}/#/saga?id=chat`);
    await sees(page, 'Submitted, answer to come');
    expect(await page.locator(`.timeline time[datetime="${waitsUntil}"]`).count()).toBeGreaterThan(0);
    await fits(page, 'deferred-call');

    await button(page, 'Undo…').click();
    await button(page.getByRole('dialog'), 'Undo').click();
    await sees(page, "It has not finished. The call of step-1 waits for the provider's answer until");
    await takeback.complete(bank.settle(), { result: null });
    await sees(page.locator('.event', { hasText: 'Undo of step-1' }), "Waits for the provider's answer until");
    expect(await details()).toContain('the undo of `step-1`');
    await fits(page, 'deferred-undo');

    await takeback.complete(bank.settle(), { result: null });
    await until(async () => (await live.step('step-1')).state === 'undone');
    await expect.poll(details, { timeout: 30_000 }).not.toContain('Waiting for');
    expect([bank.sent, bank.paid]).toEqual([['pay ana', 'recall ana'], []]);
  });
});
