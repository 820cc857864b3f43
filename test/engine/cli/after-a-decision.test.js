import { defineTool, z } from 'takeback';
import { expect, test } from 'vitest';
import { renderNextSteps } from '../../../dist/apps/cli/render/ledger.js';
import { inMemory } from '../../support/in-memory.js';

const ana = { by: 'Ana', reason: 'I looked' };

test.each([
  ['happened', true],
  ['kept', false],
])('after a correction to %s, the CLI offers an undo: %s', async (as, isOffered) => {
  const run = () => Promise.reject(new Error('the line went dead'));
  const { takeback, ops } = await inMemory({
    tools: [defineTool({ name: 'book', reversibility: 'compensable', run, undo() {} })],
  });
  const saga = await takeback.start({ id: 'trip', steps: [{ id: 'book', tool: 'book' }] });
  await saga.wait();
  await ops.resolve('trip', { ...ana, as: 'not-happened' });
  await saga.wait();
  await ops.resolve('trip', { ...ana, step: 'book', corrects: 'not-happened', as });
  const ledger = await saga.wait();
  expect(ledger.status).toBe('partly-undone');
  expect(renderNextSteps(ledger).join('\n').includes('takeback undo trip')).toBe(isOffered);
});

test('a refusal that ends in a question gets no full stop', async () => {
  const input = z.object({ cents: z.int() });
  const { takeback, ops } = await inMemory({
    tools: [defineTool({ name: 'pay', input, reversibility: 'irreversible', run() {} })],
  });
  const saga = await takeback.start({ steps: [{ tool: 'pay', args: { cents: 1 } }] });
  const [{ code }] = (await saga.wait()).gates;
  const edit = ops.approve(saga.id, { ...ana, gate: code, args: { cents: 2, cnts: 2 } });
  await expect(edit).rejects.toThrow(/did you mean "cents"\?$/);
});
