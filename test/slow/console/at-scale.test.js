import pLimit from 'p-limit';
import { describe, expect, test } from 'vitest';
import { withoutBrowser } from '../../support/browser.js';
import { until } from '../../support/harness.js';
import { plan } from '../../support/provider.js';
import { button, clicksOn, sees, useBrowser } from '../../support/console/page.js';
import { startShop } from '../../support/console/support.js';

const numbers = (count) => Array.from({ length: count }, (_, index) => index + 1);

describe.skipIf(withoutBrowser('the console at scale'))('the console', { timeout: 400_000 }, () => {
  const visit = useBrowser();

  test('clears an inbox of 200 approvals in under 10 clicks', async () => {
    const { provider, takeback, link } = await startShop();
    const sagas = await pLimit(8).map(numbers(200), (n) => takeback.start({ id: `mail-${n}`, ...plan(`send:m${n}`) }));
    const page = await visit(link);
    page.setDefaultTimeout(180_000);
    await sees(page, 'Select all 200');
    expect(provider.record).toEqual([]);

    await page.getByLabel('Select all').click();
    await button(page, 'Approve selected').click();
    await page.keyboard.type('the batch was checked');
    await button(page, 'Approve 200').click();
    await page.getByLabel('Your name').waitFor();
    await page.keyboard.type('Ana');
    await button(page, 'Continue').click();
    await sees(page, '200 of 200 approved');
    await until(async () => (await page.locator('.outcomes li.good').count()) === 200, 120_000);
    await button(page, 'Done').click();
    await sees(page, 'Nothing is waiting');

    expect(await clicksOn(page)).toBeLessThan(10);
    await until(() => provider.record.length >= 200, 120_000);
    expect(provider.requests.map(({ name }) => name).sort()).toEqual(
      numbers(200)
        .map((n) => `m${n}`)
        .sort(),
    );
    const { status, decisions } = await sagas.at(-1).wait({ until: 'end' });
    expect([status, decisions]).toMatchObject(['completed', [{ by: 'Ana', reason: 'the batch was checked' }]]);
    expect(decisions[0].signed).toBeUndefined();
    await sees(page.getByTitle('Change your name'), 'Self-declared');
  });
});
