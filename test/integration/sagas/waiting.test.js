import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { serve } from '../../support/harness.js';
import { held, plan, startProvider } from '../../support/provider.js';

test('a wait ends at its timeout while a call is under way', async () => {
  const provider = await startProvider();
  const { takeback } = await serve({ tools: [provider.tool('add')] });
  const slow = held();
  provider.fail('add a', slow);
  const saga = await takeback.start(plan('add:a'));
  await slow.arrived;
  const late = setTimeout(slow.release, 10_000);
  await expect(saga.wait({ timeout: 200 })).rejects.toMatchObject({ code: 'timeout' });
  expect(provider.record).toEqual([]);
  clearTimeout(late);
  slow.release();
  expect((await saga.wait()).status).toBe('completed');
});

test('a wait that has ended holds on to none of its requests', async () => {
  setFlagsFromString('--expose-gc');
  const collectGarbage = runInNewContext('gc');
  const provider = await startProvider();
  const { takeback } = await serve({ tools: [provider.tool('add')] });
  const { temporal } = takeback;
  const signals = [];
  const withAbortSignal = temporal.withAbortSignal.bind(temporal);
  temporal.withAbortSignal = (signal, requests) => {
    signals.push(new WeakRef(signal));
    return withAbortSignal(signal, requests);
  };
  for (let count = 0; count < 10; count++) await (await takeback.start(plan(`add:${count}`))).wait();
  expect(signals.length).toBeGreaterThanOrEqual(10);
  const stillHeld = () => (collectGarbage(), signals.filter((signal) => signal.deref()).length);
  // The connection's own timers can keep the context of a request or two.
  await expect.poll(stillHeld, { timeout: 10_000 }).toBeLessThan(3);
});
