import { expect, test } from 'vitest';
import { held, plan, startProvider } from '../../support/provider.js';
import { inMemory } from '../../support/in-memory.js';

test('a step that was prepared before its turn is not sent on that old word', async () => {
  const provider = await startProvider();
  let frozen = false;
  const tools = [provider.tool('add', { describe: ({ args }) => `Add ${args.name}${frozen ? ' late' : ''}` })];
  const { takeback, ops } = await inMemory({ tools, gates: { freeze: ({ args }) => frozen && args.name === 'c' } });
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
