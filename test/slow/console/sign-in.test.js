import { describe, expect, test } from 'vitest';
import { gatePlace } from '../../../dist/contract/protocol/console-links.js';
import { withoutBrowser } from '../../support/browser.js';
import { plan } from '../../support/provider.js';
import { button, sees, useBrowser } from '../../support/console/page.js';
import { gateOf, startShop } from '../../support/console/support.js';

describe.skipIf(withoutBrowser('signing in'))('signing in', { timeout: 120_000 }, () => {
  const visit = useBrowser();

  test.each(['this tab', 'another tab', 'the form'])('follows a link to a gate after sign-in by %s', async (way) => {
    const { start, url, link } = await startShop({ inMemory: true });
    await start('other', plan('send:other'));
    const saga = await start('a&b=#c', plan('send:mail'));
    const address = `${url}/${gatePlace('a&b=#c', await gateOf(saga))}`;
    const page = await visit(address);
    await sees(page, 'This console needs its token');
    const signedIn = way === 'another tab' ? await page.context().newPage() : page;
    if (way === 'the form') {
      await page.getByLabel('Link or token').fill(link);
      await button(page, 'Sign in').click();
    } else await signedIn.goto(link);
    for (const each of [signedIn, page]) {
      await sees(each.getByRole('complementary'), 'Add mail');
      expect(each.url()).toBe(address);
    }
  });
});
