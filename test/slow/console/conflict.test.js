// A conflict in the console, over real files and a real database.
import { connect } from 'takeback/client';
import { files } from 'takeback/files';
import { describe, expect, onTestFinished, test } from 'vitest';
import { withoutBrowser } from '../../support/browser.js';
import { fits, open } from '../../support/console/desk.js';
import { button, outcomesOn, rowOf, sees, useBrowser } from '../../support/console/page.js';
import { serveConsole, startShop } from '../../support/console/support.js';
import { withoutPostgres } from '../../support/postgres.js';
import { PNG, step, world } from '../../support/toolkits/files-world.js';
import { usePostgres } from '../../support/toolkits/sql-databases.js';

const lines = (within, name) => within.getByRole('region', { name }).locator('.hunk > :is(ins, del)').allTextContents();

const SUBJECT = 'a conflict in the console';

describe.skipIf(withoutBrowser(SUBJECT) || withoutPostgres(SUBJECT))(SUBJECT, { timeout: 180_000 }, () => {
  const visit = useBrowser();
  const create = usePostgres();

  test('shows a conflict in a file or a row, and forces over the change that it showed and no other', async () => {
    const disk = world();
    const db = await create(
      `CREATE TABLE products (sku text PRIMARY KEY, cents int); INSERT INTO products VALUES ('A-1', 900)`,
    );
    const shop = await startShop({
      config: () => ({
        tools: [...files({ root: disk.root }), ...db.toolkit({ tables: ['products'] })],
        blobs: disk.blobs,
      }),
    });
    const pricing = (price, more = '') =>
      `# Pricing\n\nOur plans, per month.\n\n- Free: $0\n- Pro: ${price} for each seat\n- Team: ask us\n${more}`;
    async function conflict(id, steps, edit) {
      const saga = await shop.start(id, { steps });
      await edit();
      await shop.ops.undo(id, { by: 'Ben' });
      expect((await saga.wait()).stuck.cause).toBe('conflict');
      return saga;
    }
    disk.put('pricing.md', pricing('$9'));
    const writes = [
      step('charge', { name: 'fee' }),
      step('files.write', { path: 'pricing.md', content: pricing('$19') }),
    ];
    const saga = await conflict('page', writes, () =>
      disk.put('pricing.md', pricing('$19', '- <b>Students</b>: free\n')),
    );
    await conflict('logo', [step('files.write', { path: 'logo.png', content: 'oops' })], () =>
      disk.put('logo.png', PNG.subarray(0, 20)),
    );
    const update = step('db.update', { table: 'products', where: { sku: 'A-1' }, set: { cents: 1900 } });
    await conflict('price', [update], () => db.exec('UPDATE products SET cents = 1500'));

    const { page, dialog, pane } = await open(visit, shop, 'stuck');
    await sees(page, '3 steps waiting');
    expect(await pane.count()).toBe(0);
    await rowOf(page, 'price').click();
    await sees(pane.locator('.compared'), 'The row of products with sku "A-1"');
    expect(await lines(pane, 'What has changed since the call')).toEqual(['  "cents": 1900,', '  "cents": 1500,']);
    await fits(page, 'row');
    await rowOf(page, 'logo').click();
    await sees(pane, 'binary, 20 bytes');
    await rowOf(page, 'pricing.md').click();
    await sees(pane, /^Read at/);
    expect(await lines(pane, 'What has changed since the call')).toEqual(['- <b>Students</b>: free']);
    expect(await lines(pane, 'What the agent changed')).toEqual([
      '- Pro: $9 for each seat',
      '- Pro: $19 for each seat',
    ]);
    await sees(pane.locator('.owed'), 'Undo: Add fee');
    await fits(page, 'file');

    // The same saga is under the buttons after Back, and after a reload.
    await pane.getByRole('link', { name: 'page' }).click();
    await sees(page.locator('.card', { hasText: 'Ways out' }), 'Students');
    await fits(page, 'saga');
    await page.goBack();
    await page.reload();
    await sees(pane, 'Students');

    await button(pane, 'Force the undo').click();
    await sees(dialog, "This overwrites someone else's change.");
    await sees(dialog, 'Students');
    await fits(page, 'force');
    disk.put('pricing.md', pricing('$29'));
    await button(dialog, 'Force the undo').click();
    await sees(outcomesOn(page), 'is stuck again. The state has changed again');
    expect(disk.text('pricing.md')).toBe(pricing('$29'));

    await sees(pane, '$29');
    disk.put('pricing.md', pricing('$39'));
    await button(pane, 'Force the undo').click();
    await sees(dialog, '$39');
    await button(dialog, 'Force the undo').click();
    await sees(outcomesOn(page), 'is undone.');
    await sees(pane, 'This step is not stuck now');
    expect([(await saga.ledger()).status, disk.text('pricing.md'), shop.provider.items]).toEqual([
      'undone',
      pricing('$9'),
      [],
    ]);
    await fits(page, 'forced');

    await shop.takeback.disconnect();
    const client = await connect(shop.place);
    onTestFinished(() => client.disconnect());
    const alone = await open(visit, await serveConsole(client), 'stuck');
    await rowOf(alone.page, 'price').click();
    await sees(alone.pane, 'No worker answered on task queue "shop", so what is there now is not known.');
    expect(await db.all('SELECT cents FROM products')).toEqual([[1500]]);
  });
});
