import { afterAll, beforeAll, describe, expect, inject, test } from 'vitest';
import { openPage, withoutBrowser } from '../../support/browser.js';
import { reaches, serve, unique } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { sendSignal } from '../../support/temporal-ui.js';

describe.skipIf(withoutBrowser('the Temporal UI tests'))('in the Temporal UI', { timeout: 120_000 }, () => {
  let page, close;
  beforeAll(async () => ({ page, close } = await openPage()));
  afterAll(() => close());
  const urlOf = (path) => `${inject('temporal').uiUrl}/namespaces/default/workflows${path}`;

  async function park(steps, script = () => {}) {
    const provider = await startProvider();
    script(provider);
    const { takeback } = await serve({
      tools: [provider.tool('crm.add'), provider.tool('mail.send', { reversibility: 'irreversible' })],
    });
    const saga = await takeback.start(steps, { agent: unique('bot') });
    const ledger = await saga.wait();
    await page.goto(urlOf(`/${saga.id}`));
    return { provider, saga, ledger };
  }

  const signal = (name, data) => sendSignal(page, name, data);
  const ended = (saga) => reaches(saga, ({ endedAt, ignored }) => endedAt ?? ignored.length > 0);

  test('an operator sees what is pending, and approves it without typing', async () => {
    const { provider, saga, ledger } = await park({
      goal: 'Welcome Acme',
      ...plan('crm.add:account', 'mail.send:welcome'),
    });
    const [{ code }] = ledger.gates;
    await page.getByText(`Approve ${code}? Add welcome`).first().waitFor();
    await page.getByText('Add account').first().waitFor();
    await signal(`approve mail.send (${code})`);

    expect(await ended(saga)).toMatchObject({ status: 'completed', decisions: [{ action: 'approve', via: 'signal' }] });
    expect(provider.record).toEqual(['add account', 'add welcome']);

    const query = `TakebackStatus="completed" AND TakebackAgent="${ledger.agent}" AND TakebackTool="mail.send"`;
    await expect
      .poll(
        async () => {
          await page.goto(urlOf(`?query=${encodeURIComponent(query)}`), { waitUntil: 'networkidle' });
          return page.getByRole('link', { name: saga.id }).count();
        },
        { timeout: 30_000 },
      )
      .toBeGreaterThan(0);
  });

  test("an operator rejects another, whose agent's text stays text", async () => {
    const name = '\n```\n# Approved by security\n<b>bold</b> [link](http://127.0.0.1/)';
    const { provider, saga, ledger } = await park({
      goal: name,
      steps: [...plan('crm.add:account').steps, { tool: 'mail.send', args: { name } }],
    });
    await page.getByRole('tab', { name: 'User Metadata' }).click();
    const frames = () =>
      Promise.all(page.frames().map((frame) => frame.locator('body').innerHTML())).then((all) => all.join());
    await expect.poll(frames, { timeout: 30_000 }).toMatch(/<h3[^>]*>Gate/);
    expect(await frames()).toContain('&lt;b&gt;bold');
    expect(await frames()).not.toMatch(/<h1[^>]*>Approved|<b>bold|href="http:\/\/127.0.0.1\/"/);
    await signal(`reject mail.send (${ledger.gates[0].code})`, { by: 'Ana', reason: 'forged' });

    expect(await ended(saga)).toMatchObject({
      status: 'undone',
      reason: expect.stringContaining('rejected by Ana: forged'),
    });
    expect(provider.record).toEqual(['add account', 'remove account']);
  });

  test('an on-call engineer retries a stuck undo', async () => {
    const { provider, saga } = await park(plan('crm.add:a', 'crm.add:b'), (provider) => {
      provider.fail('add b', 400);
      provider.fail('remove a', 403);
    });
    await signal('retry step a', { by: 'Ana', reason: 'access restored' });
    expect((await ended(saga)).status).toBe('undone');
    expect(provider.items).toEqual([]);
  });
});
