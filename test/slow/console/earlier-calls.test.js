// On a real server, the console and the Temporal UI follow what becomes of the calls before a gate.
import { describe, expect, test } from 'vitest';
import { withoutBrowser } from '../../support/browser.js';
import { openRow, rowOf, sees, useBrowser } from '../../support/console/page.js';
import { startShop } from '../../support/console/support.js';

describe.skipIf(withoutBrowser('the calls before a gate'))('the calls before a gate', { timeout: 120_000 }, () => {
  const visit = useBrowser();

  test('are listed while they wait or were rejected, and no longer once they are done', async () => {
    const paid = [];
    const refund = {
      name: 'refund',
      reversibility: 'irreversible',
      approval: ({ args, earlier }) =>
        earlier.reduce((sum, call) => sum + call.args.usd, args.usd) > 200 && 'over $200',
      describe: ({ args }) => `Refund $${args.usd}`,
      run: ({ args }) => void paid.push(args.usd),
    };
    const mail = { name: 'mail', reversibility: 'irreversible', describe: () => 'Say that we have refunded', run() {} };
    const { takeback, ops, link } = await startShop({ config: () => ({ tools: [refund, mail] }) });
    const live = await takeback.open('chat');
    const [large, small] = [await live.call('refund', { usd: 600 }), await live.call('refund', { usd: 199 })];
    await live.call('mail', {});
    const handle = takeback.temporal.workflow.getHandle('chat');
    const details = async () => JSON.stringify(await handle.query('__temporal_workflow_metadata'));
    const page = await visit(link, { name: 'Ana' });
    await sees(rowOf(page, 'Say that we have refunded'), 'Earlier call not done');
    await openRow(page, 'Say that we have refunded');
    await sees(page, 'step-1 still waits for approval: Refund $600');
    expect(await details()).toContain('step-2 still waits for approval: Refund $199');

    await ops.reject('chat', { gate: large.gate.code, by: 'Ana', reason: 'too much' });
    await sees(page, 'step-1 was rejected: Refund $600');
    await ops.approve('chat', { gate: small.gate.code, by: 'Ana' });
    await live.wait(small.id);
    await page.getByText(/^step-2 .*: Refund/).waitFor({ state: 'detached' });
    await expect.poll(details).not.toMatch(/step-2 [a-z ]+: Refund/);
    expect([await details(), paid]).toEqual([expect.stringContaining('step-1 was rejected: Refund $600'), [199]]);
  });
});
