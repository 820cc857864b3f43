// One Chromium for a test file, and a fresh profile for each test.
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { openPage } from '../browser.js';

/** Returns `visit`, which opens a console's link. A script error or a breach of the page's policy fails the test. */
export function useBrowser() {
  let opened;
  beforeAll(async () => void (opened = await openPage()));
  afterAll(() => opened?.close());

  return async function visit(link, { name, ...options } = {}) {
    const context = await opened.page
      .context()
      .browser()
      .newContext({ viewport: { width: 1440, height: 900 }, ...options });
    const page = await context.newPage();
    const errors = [];
    page.setDefaultTimeout(60_000);
    page.on('pageerror', (error) => errors.push(error.message));
    page.on('console', (line) => /Content Security|Trusted/.test(line.text()) && errors.push(line.text()));
    onTestFinished(async () => {
      await context.close();
      expect(errors).toEqual([]);
    });
    // The browser counts the presses of the pointer itself.
    await page.addInitScript((given) => {
      if (given) localStorage.setItem('takeback.name', given);
      globalThis.clicks = 0;
      globalThis.addEventListener('pointerdown', () => globalThis.clicks++, true);
    }, name);
    await page.goto(link);
    return page;
  };
}

export const clicksOn = (page) => page.evaluate(() => globalThis.clicks);
export const button = (within, name) => within.getByRole('button', { name, exact: true });
export const sees = (within, text) => within.getByText(text).first().waitFor();
export const rowOf = (page, text) => page.locator('.row', { hasText: text });
export const openRow = (page, text) => rowOf(page, text).locator('.row-main').click();
export const armed = (page) => page.locator('.decide .primary:enabled').waitFor();
export const outcomesOn = (page) => page.getByRole('region', { name: 'Outcomes' });

/** The options of `visit` for each kind of screen. */
export const SCREENS = {
  desktop: { viewport: { width: 1440, height: 900 } },
  '1,000 px': { viewport: { width: 1000, height: 700 } },
  phone: { viewport: { width: 390, height: 800 }, hasTouch: true, isMobile: true },
};
