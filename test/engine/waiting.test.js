import { expect, test } from 'vitest';
import { serve } from '../support/harness.js';
import { held, plan, startProvider } from '../support/provider.js';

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
