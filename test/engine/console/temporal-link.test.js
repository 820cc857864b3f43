import { defineTool, Refused } from 'takeback';
import { expect, test } from 'vitest';
import { sagaView } from '../../../dist/apps/console/saga.js';
import { linkOf } from '../../../dist/client/takeback.js';
import { inMemory } from '../../support/in-memory.js';

test("the console's link to the Temporal UI follows a finished saga into its undo", async () => {
  const undo = () => Promise.reject(new Refused('it cannot be cancelled'));
  const { takeback, ops } = await inMemory({
    tools: [defineTool({ name: 'book', reversibility: 'compensable', run() {}, undo })],
  });
  linkOf(takeback).target.uiUrl = 'http://127.0.0.1:8233';
  const saga = await takeback.start({ id: 'trip', steps: [{ tool: 'book' }] });
  await saga.wait();
  expect((await sagaView(takeback, 'trip')).temporalUrl).toMatch(/\/workflows\/trip$/);
  await ops.undo('trip', { by: 'Ana' });
  expect((await saga.wait()).status).toBe('stuck');
  expect((await sagaView(takeback, 'trip')).temporalUrl).toMatch(/\/workflows\/trip~undo-1[\w-]*$/);
});
