import { expect, onTestFinished, test } from 'vitest';
import { Project } from '../../support/cli/project.js';
import { startShop } from '../../support/console/support.js';
import { until } from '../../support/harness.js';
import { plan } from '../../support/provider.js';
import { idsOf } from '../../support/search.js';

test(
  'list searches and pages, and disable does not look successful on a wrong name',
  { timeout: 180_000 },
  async () => {
    const { place, takeback, start, ops } = await startShop();
    for (const id of ['order-1', 'order-10', 'order-100'])
      await start(id, plan(`charge:${id}`), { agent: 'rogue-bot' });
    await until(async () => (await takeback.list({ status: 'completed' })).length === 3);
    const project = new Project({ ...place, config: false });
    project.env.TEMPORAL_NAMESPACE = place.namespace;
    onTestFinished(() => project.remove());

    const first = await project.json(['list', '--id', 'order-1', '--since', '1h', '--limit', '2']);
    expect(idsOf(first.document)).toEqual(['order-1', 'order-100']);
    const second = await project.json(/next page: takeback (.*)/.exec(first.stderr)[1].split(' '));
    expect([idsOf(second.document), second.stderr]).toEqual([['order-10'], '']);

    const misspelt = await project.run(['disable', '--agent', 'Rogue-bot']);
    expect(misspelt).toMatchObject({ code: 2, stdout: '' });
    expect(misspelt.stderr).toContain('Did you mean "rogue-bot"?\nNothing was disabled.');
    expect(await ops.disabled()).toEqual([]);
    const forced = await project.run(['disable', '--agent', 'Rogue-bot', '--force']);
    expect(forced).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Nothing was stopped/) });
    expect((await project.run(['disable', '--agent', 'rogue-bot'])).stdout).toMatch(/^Disabled the agent rogue-bot/);
  },
);
