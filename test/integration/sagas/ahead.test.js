import { expect, test } from 'vitest';
import { serve, until } from '../../support/harness.js';
import { held, plan, startProvider } from '../../support/provider.js';

test('a hook that hangs for a later step does not hold up the first', async () => {
  const provider = await startProvider();
  const hook = held(() => 'Add b');
  const describe = ({ args }) => (args.name === 'b' ? hook() : 'Add a');
  const { takeback } = await serve({ tools: [provider.tool('add', { describe, timeout: '5m' })] });
  const saga = await takeback.start(plan('add:a', 'add:b'));
  await until(() => provider.record.includes('add a'), 15_000).finally(hook.release);
  expect((await saga.wait()).status).toBe('completed');
});
