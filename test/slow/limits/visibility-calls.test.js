// A namespace takes 10 visibility calls a second, from everyone together.
import { startWorker } from 'takeback/worker';
import { expect, onTestFinished, test } from 'vitest';
import { serve, silent } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { countVisibilityCalls, figure, ownNamespace } from '../../support/limits/support.js';

test("an agent's calls make none", async () => {
  const provider = await startProvider();
  const { takeback } = await serve({ tools: [provider.tool('add')] }, await ownNamespace());
  await (await takeback.start(plan('add:warm'))).wait();
  const calls = countVisibilityCalls();

  const live = await takeback.open('chat');
  const { id: step } = await live.call('add', { name: 'a' });
  await live.wait(step);
  await live.close();
  await (await takeback.open('chat')).undo();
  for (let times = 0; times < 2; times++) await (await takeback.start({ id: 'order', ...plan('add:b') })).wait();
  expect([provider.items, calls()]).toEqual([['warm', 'b'], 0]);
});

test('five workers that are scraped at once all answer, with three calls each', async () => {
  const options = { ...(await ownNamespace()), logger: silent, monitorPort: 0 };
  const workers = await Promise.all(Array.from({ length: 5 }, () => startWorker({ tools: [] }, options)));
  onTestFinished(() => Promise.all(workers.map((worker) => worker.stop())));
  const calls = countVisibilityCalls();
  const up = await Promise.all(workers.map(({ monitorUrl }) => figure(monitorUrl, 'temporal_up')));
  expect([up, calls()]).toEqual([[1, 1, 1, 1, 1], 15]);
});

test('a scrape makes three, and scrapes of one worker at the same time share them', async () => {
  const place = await ownNamespace();
  const worker = await startWorker({ tools: [] }, { ...place, logger: silent, monitorPort: 0 });
  onTestFinished(() => worker.stop());
  const scrape = () => figure(worker.monitorUrl, 'temporal_up');
  const calls = countVisibilityCalls();

  expect([await scrape(), calls()]).toEqual([1, 3]);
  expect(await Promise.all(Array.from({ length: 5 }, scrape))).toEqual([1, 1, 1, 1, 1]);
  expect(calls()).toBeLessThanOrEqual(9);
});
