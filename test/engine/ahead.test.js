import { expect, test } from 'vitest';
import { serve, until } from '../support/harness.js';
import { held, plan, startProvider } from '../support/provider.js';

test('a step that was prepared before its turn is not sent on that old word', async () => {
  const provider = await startProvider();
  let frozen = false;
  const tools = [provider.tool('add', { describe: ({ args }) => `Add ${args.name}${frozen ? ' late' : ''}` })];
  const { takeback, ops } = await serve({ tools, gates: { freeze: ({ args }) => frozen && args.name === 'c' } });
  const slow = held();
  provider.fail('add a', slow);
  const saga = await takeback.start(plan('add:a', 'add:b', 'add:c'));
  await slow.arrived;
  frozen = true;
  slow.release();

  const { gates, steps } = await saga.wait();
  expect(steps[1]).toMatchObject({
    call: { summary: 'Add b late' },
    attempts: [{ cause: 'changed' }, { outcome: 'ok' }],
  });
  expect(provider.record).toEqual(['add a', 'add b']);
  await ops.approve(saga.id, { gate: gates[0].code, by: 'Ana' });
  expect(await saga.wait()).toEqual(await saga.ledger());
  expect(provider.record).toEqual(['add a', 'add b', 'add c']);
});

test('a hook that hangs for a later step does not hold up the first', async () => {
  const provider = await startProvider();
  const hook = held(() => 'Add b');
  const describe = ({ args }) => (args.name === 'b' ? hook() : 'Add a');
  const { takeback } = await serve({ tools: [provider.tool('add', { describe, timeout: '5m' })] });
  const saga = await takeback.start(plan('add:a', 'add:b'));
  await until(() => provider.record.includes('add a'), 15_000).finally(hook.release);
  expect((await saga.wait()).status).toBe('completed');
});
