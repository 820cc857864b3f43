import { once } from 'node:events';
import { createServer } from 'node:http';
import { z } from 'takeback';
import { connect } from 'takeback/client';
import { describe, expect, onTestFinished, test } from 'vitest';
import { withoutBrowser } from '../../support/browser.js';
import { reaches } from '../../support/harness.js';
import { plan } from '../../support/provider.js';
import { armed, button, clicksOn, openRow, rowOf, sees, useBrowser } from '../../support/console/page.js';
import { ended, gateOf, serveConsole, startShop } from '../../support/console/support.js';

describe.skipIf(withoutBrowser("the console's page"))("the console's page", { timeout: 180_000 }, () => {
  const visit = useBrowser();

  test('shows what an approver decides by, and is worked by keyboard alone', async () => {
    const upgrade = {
      reversibility: 'irreversible',
      guards: { 'within budget': () => undefined },
      preview: () => ({ before: { plan: 'free' }, after: { plan: 'pro' } }),
    };
    const { provider, start, link } = await startShop({
      config: ({ tool }) => ({ tools: [tool('upgrade', upgrade)] }),
    });
    const sagas = [await start('first', plan('charge:pay', 'upgrade:acme'))];
    for (const name of ['b', 'c', 'd']) sagas.push(await start(name, plan(`send:${name}`), { agent: 'mail-bot' }));
    const page = await visit(link);
    const detail = page.getByRole('complementary');
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await sees(page, 'Select all 4');
    await press('j');
    for (const text of ['shop-bot', 'within budget', 'Undo: Add pay', 'in 23 h']) await sees(detail, text);
    expect(await detail.locator('.diff :is(del, ins)').allTextContents()).toEqual([
      '-   "plan": "free"',
      '+   "plan": "pro"',
    ]);

    await armed(page);
    await press('r');
    await sees(page.getByRole('dialog'), 'This will undo 1 earlier step');
    await press('Enter');
    expect(
      await page
        .getByRole('dialog')
        .getByLabel('Reason')
        .evaluate((input) => input.validity.valueMissing),
    ).toBe(true);
    await page.keyboard.type('a bad rate\n');
    await page.getByLabel('Your name').waitFor();
    await page.keyboard.type('Ana\n');
    await button(page, 'Done').waitFor();
    await press('Enter');
    expect(await ended(sagas[0])).toMatchObject({ status: 'undone', decisions: [{ by: 'Ana', reason: 'a bad rate' }] });

    await press('j');
    await sees(detail, 'Add b');
    await armed(page);
    await press('a');
    await sees(rowOf(page, 'Add b'), 'Approved');
    await ended(sagas[1]);

    await press('/');
    await page.keyboard.type('mail-bot add');
    await sees(page, 'Select all 2');
    await press('ArrowDown');
    await sees(detail, 'Add c');
    await press('j');
    await sees(detail, 'Add d');
    await press('x');
    await sees(page, '1 selected');
    await press('a', 'Enter');
    await button(page, 'Done').waitFor();
    await press('Enter');
    await ended(sagas[3]);
    await page.locator('.row-main:focus', { hasText: 'Add c' }).waitFor();
    await press('Enter');
    await sees(detail, 'mail-bot');
    await press('o');
    await sees(page.getByRole('list', { name: 'Timeline' }), 'Add c');

    expect(provider.record).toEqual(['add pay', 'remove pay', 'add b', 'add d']);
    expect(await clicksOn(page)).toBe(0);
  });

  test('holds its rows still, and decides only the gate that was seen', async () => {
    const { provider, start, ops, link } = await startShop();
    const first = await start('first', plan('send:a1', 'send:a2'));
    const second = await start('second', plan('send:b'));
    const third = await start('third', plan('send:c1', 'send:c2'));
    const page = await visit(link, { name: 'Ana' });
    await sees(page, 'Select all 3');
    await page.getByLabel('Select first').check();
    // The second row is now at the bottom edge, where taking the focus could scroll it.
    await page.setViewportSize({ width: 1440, height: 320 });
    const approve = button(rowOf(page, 'Add b'), 'Approve second');
    const [box, rowBox] = [await approve.boundingBox(), await rowOf(page, 'Add b').boundingBox()];
    await page.mouse.move(box.x + box.width / 2, box.y + box.height / 2);

    // Someone else answers the row above, whose saga then opens another gate.
    await ops.approve('first', { gate: await gateOf(first), by: 'Ben' });
    await sees(rowOf(page, 'Add a1'), 'Closed');
    await sees(rowOf(page, 'Add a2'), 'New');
    expect(await page.locator('.row-title').allTextContents()).toEqual(['Add a1', 'Add b', 'Add c1', 'Add a2']);
    expect(await approve.boundingBox()).toEqual(box);
    await page.mouse.click(box.x + box.width / 2, box.y + box.height / 2);
    await ended(second);
    expect(await rowOf(page, 'Add b').boundingBox()).toEqual(rowBox);
    await page.setViewportSize({ width: 1440, height: 900 });

    // The selection is gone, and its key does not fall to the open request.
    await rowOf(page, 'Add a2').locator('.row-main').click();
    await armed(page);
    await page.keyboard.press('a');

    await page.getByLabel('Select third').check();
    await button(page, 'Approve selected').click();
    await ops.approve('third', { gate: await gateOf(third), by: 'Ben' });
    await reaches(third, ({ gates }) => gates[0]?.step === 'c2');
    await button(page.getByRole('dialog'), 'Approve').click();
    await sees(page, '0 of 1 approved, 1 failed');
    await sees(page.getByRole('dialog'), 'was already approved');
    expect(provider.record).toEqual(['add a1', 'add b', 'add c1']);
    expect((await first.ledger()).gates).toMatchObject([{ step: 'a2', approvals: [] }]);
  });

  test("keeps an agent's text as text, also at the width of a phone", async () => {
    const hostile = '<img src=x onerror=alert(1)>[x](javascript:alert(1))\u202egpj.exe\u001b[2J\u200b';
    const spelled = '<img src=x onerror=alert(1)>[x](javascript:alert(1))\\u202egpj.exe\\u001b[2J\\u{200b}';
    const input = z.looseObject({ name: z.string() });
    const { provider, start, link } = await startShop({
      config: ({ tool }) => ({
        tools: [
          tool('post', { reversibility: 'irreversible', input, preview: ({ args }) => ({ from: '', to: args.name }) }),
        ],
      }),
    });
    const id = '<b>a/../b?c#d%';
    const args = { name: hostile, [hostile]: 'W'.repeat(30_000) };
    const saga = await start(id, { goal: hostile, steps: [{ tool: 'post', args }] }, { agent: '<script>x</script>' });
    provider.fail(`remove ${hostile}`, 400);
    provider.fail('add no', 400);
    await start('stuck', { steps: [hostile, 'no'].map((name) => ({ tool: 'charge', args: { name } })) });

    const page = await visit(link, {
      name: 'Ana',
      viewport: { width: 360, height: 720 },
      hasTouch: true,
      isMobile: true,
    });
    async function isPlain(text = spelled) {
      await page.locator('main').getByText(text).filter({ visible: true }).first().waitFor();
      expect(await page.locator('main :is(img, script, b, [href^=javascript])').count()).toBe(0);
      const html = await page.content();
      for (const character of '\u202e\u001b\u200b') expect(html).not.toContain(character);
      const wide = (boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth || box.clientWidth > 360).length;
      expect(await page.locator('html, main, .scroll, .detail-body, dialog').evaluateAll(wide)).toBe(0);
    }
    await isPlain('<img src=x');
    await page.locator('.row-main').tap();
    await button(page, 'Show all 30,000 characters').tap();
    await isPlain();
    await button(page, 'Approve').tap();
    await ended(saga);
    expect(provider.items).toEqual([hostile, hostile]);

    await page.getByRole('complementary').getByRole('link', { name: id }).tap();
    await page.locator('summary').tap();
    await isPlain();
    await page.getByRole('link', { name: 'Sagas' }).tap();
    await isPlain();
    await page.getByRole('navigation').getByText('Stuck').tap();
    await page.locator('.row-main').tap();
    await button(page, 'Keep it').tap();
    await isPlain();
  });

  test('lists with no worker, says so, and says when its own server has gone', async () => {
    const { place, provider, takeback, start } = await startShop();
    provider.fail('add no', 400);
    provider.fail('remove pay', 400);
    await Promise.all([start('gated', plan('send:mail')), start('stuck', plan('charge:pay', 'charge:no'))]);
    await takeback.disconnect();
    const client = await connect(place);
    onTestFinished(() => client.disconnect());
    // Temporal lists a worker for a while after it has gone; none has ever polled this queue.
    await client.temporal.workflow.start('takebackPlan', { workflowId: 'waits', taskQueue: 'idle', args: [] });
    const { link, close } = await serveConsole(client);

    const page = await visit(link);
    await sees(page.getByRole('alert'), /No worker is polling idle/);
    await openRow(page, 'Add mail');
    await sees(page.getByRole('complementary'), 'A rejection stops the saga');
    await page.keyboard.press('2');
    await sees(page, '1 stuck');
    await page.keyboard.press('j');
    await sees(page.getByRole('complementary'), 'The undo of charge was refused');
    await close();
    await sees(page.getByRole('alert'), 'The console is not answering');
    await sees(page, '1 stuck');
  });

  test('takes the token out of the address bar, and is of no use without it or to another site', async () => {
    const { provider, start, url, link, token } = await startShop();
    const saga = await start('order', plan('send:ship'));
    const page = await visit(url);
    const addresses = [];
    page.on('request', (request) => addresses.push(request.url()));
    await sees(page, 'This console needs its token');
    await page.goto(`${url}/#token=${'x'.repeat(43)}`);
    await page.waitForResponse((response) => response.status() === 401);
    await sees(page, 'This console needs its token');
    await page.goto(link);
    await sees(page, 'Add ship');
    expect(page.url()).toBe(`${url}/#/inbox`);
    await page.reload();
    await sees(page, 'Add ship');
    expect(addresses.join()).not.toContain(token);
    expect(await page.context().cookies()).toEqual([]);

    const site = createServer((_, response) => response.setHeader('content-type', 'text/html').end('<p>another site'));
    await once(site.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => site.close().closeAllConnections());
    const other = await page.context().newPage();
    await other.goto(`http://127.0.0.1:${site.address().port}`);
    const body = JSON.stringify({ by: 'Eve', targets: [{ id: 'order', gate: await gateOf(saga) }] });
    const send = async ([to, init]) =>
      fetch(to, init).then(
        ({ type }) => type,
        () => 'blocked',
      );
    const [to, headers] = [`${url}/api/approve`, { authorization: `Bearer ${token}` }];
    expect(await other.evaluate(send, [to, { method: 'POST', body, headers }])).toBe('blocked');
    expect(await other.evaluate(send, [to, { method: 'POST', body, mode: 'no-cors' }])).toBe('blocked');
    expect((await saga.ledger()).decisions).toEqual([]);
    expect(provider.record).toEqual([]);

    await button(page, 'Sign out').click();
    await sees(page, 'This console needs its token');
  });
});
