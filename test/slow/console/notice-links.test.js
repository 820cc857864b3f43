// The link of a real notice, opened in a browser that has not signed in.
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { withoutBrowser } from '../../support/browser.js';
import { sees, useBrowser } from '../../support/console/page.js';
import { startShop } from '../../support/console/support.js';
import { until } from '../../support/harness.js';
import { plan } from '../../support/provider.js';

describe.skipIf(withoutBrowser('the links of notices'))('the links of notices', () => {
  const visit = useBrowser();

  test('each opens its own gate or stuck step, after signing in', async () => {
    const heard = [];
    const config = () => ({ notify: { to: (notice) => void heard.push(notice), every: '200ms' } });
    const { provider, start, link, token } = await startShop({ config });
    vi.stubEnv('TAKEBACK_CONSOLE_URL', link);
    onTestFinished(() => vi.unstubAllEnvs());
    for (const name of ['a', 'b']) {
      provider.fail(`add no-${name}`, 400);
      provider.fail(`remove pay-${name}`, 400);
      await start(`gated ${name}`, plan(`send:mail-${name}`));
      await start(`stuck ${name}`, plan(`charge:pay-${name}`, `charge:no-${name}`));
    }
    await until(() => heard.length === 4);
    expect(JSON.stringify(heard)).not.toContain(token);
    const urlOf = (id) => heard.find(({ saga }) => saga.id === id).url;

    const page = await visit(urlOf('stuck b'));
    await page.locator('input').waitFor();
    await page.goto(link);
    await sees(page.getByRole('complementary'), 'stuck b');
    await page.goto(urlOf('gated b'));
    await sees(page.getByRole('complementary'), 'Add mail-b');
  });
});
