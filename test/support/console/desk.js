import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';

const WIDTHS = [1440, 1000, 390];

/** Nothing is wider than the screen, at any width. With TAKEBACK_SCREENSHOTS, a picture of each goes into that folder. */
export async function fits(page, name) {
  const folder = process.env.TAKEBACK_SCREENSHOTS;
  for (const width of WIDTHS.toReversed()) {
    await page.setViewportSize({ width, height: 900 });
    const spills = (all) => all.filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.className);
    expect(await page.locator('html, dialog, .detail-body, .sheet, .compared').evaluateAll(spills)).toEqual([]);
    if (folder) mkdirSync(folder, { recursive: true });
    if (folder) await page.screenshot({ path: join(folder, `${name}-${width}.png`) });
  }
}

/** Opens a place in a console, as Ana. */
export async function open(visit, { url, link }, place) {
  const page = await visit(link, { name: 'Ana' });
  await page.goto(`${url}/#/${place}`);
  return { page, dialog: page.getByRole('dialog'), pane: page.getByRole('complementary', { name: 'Stuck step' }) };
}
