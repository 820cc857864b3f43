import { z } from 'takeback';
import { describe, expect, test } from 'vitest';
import { withoutBrowser } from '../../support/browser.js';
import { button, openRow, outcomesOn, rowOf, SCREENS, sees, useBrowser } from '../../support/console/page.js';
import { ended, startShop } from '../../support/console/support.js';

const ARGS = { to: 'ana@example.com', cents: 9000, memo: 'one\r\ntwo', pin: 'hunter2-secret' };

async function shopWithRefund(reversibility = 'irreversible') {
  const sent = [];
  const refund = {
    reversibility,
    input: z.object({ to: z.string(), cents: z.number().int(), memo: z.string(), pin: z.string() }),
    secrets: ['pin'],
    guards: { limit: ({ args }) => (args.cents > 10_000 ? 'over the limit of 10000' : undefined) },
    describe: ({ args }) => `Refund ${args.cents}`,
    run: ({ args }) => void sent.push(args),
  };
  const shop = await startShop({ inMemory: true, config: ({ tool }) => ({ tools: [tool('refund', refund)] }) });
  return { ...shop, sent, saga: await shop.start('order', { steps: [{ tool: 'refund', args: ARGS }] }) };
}

async function openEditor(page) {
  await openRow(page, 'Refund 9000');
  await button(page, 'Edit').click();
  return page.getByRole('dialog');
}

describe.skipIf(withoutBrowser('edit, then approve'))('edit, then approve', { timeout: 120_000 }, () => {
  const visit = useBrowser();

  test.each(Object.keys(SCREENS))(
    'keeps what was typed through a refusal, and keeps a secret, at %s',
    async (screen) => {
      const { sent, saga, link } = await shopWithRefund();
      const page = await visit(link, { name: 'Ana', ...SCREENS[screen] });
      const dialog = await openEditor(page);
      const [cents, approve] = [dialog.getByLabel('cents'), button(dialog, 'Approve with changes')];
      expect(await approve.isDisabled()).toBe(true);
      await cents.fill('4,200');
      await sees(dialog, 'cents is not valid');
      expect(await approve.isDisabled()).toBe(true);

      await cents.fill('20000');
      await dialog.getByLabel('Reason').fill('only the shipping');
      await approve.click();
      await sees(dialog.getByRole('alert'), 'over the limit of 10000');
      expect([await cents.inputValue(), sent]).toEqual(['20000', []]);

      await cents.fill('4200');
      await dialog.getByRole('alert').waitFor({ state: 'detached' });
      const changes = await dialog.locator('.diff :is(del, ins)').allTextContents();
      expect(changes.join('\n')).toMatch(/^.*cents.*9000.*\n.*cents.*4200.*$/);
      await approve.click();
      await sees(outcomesOn(page), 'The call was made');
      for (const text of ['Refund 4200', 'Edited by Ana']) await sees(page.getByRole('complementary'), text);
      expect(await page.content()).not.toContain(ARGS.pin);
      expect(sent).toEqual([{ ...ARGS, cents: 4200 }]);
      expect((await ended(saga)).decisions).toMatchObject([{ by: 'Ana', edited: true, reason: 'only the shipping' }]);
    },
  );

  test('masks a new secret, keeps line breaks, and loses nothing when the dialog is closed', async () => {
    const { sent, saga, link } = await shopWithRefund();
    const page = await visit(link, { name: 'Ana' });
    const dialog = await openEditor(page);
    await dialog.getByLabel('memo').fill('one\nthree');
    await dialog.getByLabel('pin').fill('another-secret');
    await page.keyboard.press('Escape');
    await button(page, 'Edit').click();
    await sees(dialog, '[a new secret]');
    expect(await dialog.textContent()).not.toContain('another-secret');
    await button(dialog, 'Approve with changes').click();
    await ended(saga);
    await sees(rowOf(page, 'Refund 9000'), 'Edited');
    expect(sent).toEqual([{ ...ARGS, memo: 'one\r\nthree', pin: 'another-secret' }]);
  });

  test('shows the edit to the second approver', async () => {
    const { sent, saga, link } = await shopWithRefund('catastrophic');
    const page = await visit(link, { name: 'Ana' });
    const dialog = await openEditor(page);
    await button(dialog, 'Edit as JSON').click();
    const json = dialog.getByLabel('Arguments as JSON');
    await json.fill((await json.inputValue()).replace('9000', '4200'));
    await button(dialog, 'Approve with changes').click();
    await sees(outcomesOn(page), 'It waits at a new gate for 1 more approval');
    expect(sent).toEqual([]);

    const second = await visit(link, { name: 'Ben' });
    await openRow(second, 'Refund 4200');
    for (const text of ['Edited by Ana', 'Refund 9000']) await sees(second.getByRole('complementary'), text);
    expect(await second.content()).not.toContain(ARGS.pin);
    await button(second, 'Approve').click();
    await button(second.getByRole('dialog'), 'Approve').click();
    await ended(saga);
    expect(sent).toEqual([{ ...ARGS, cents: 4200 }]);
  });
});
