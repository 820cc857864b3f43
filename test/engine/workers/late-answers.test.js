import { defineTool } from 'takeback';
import { expect, onTestFinished, test } from 'vitest';
import { inMemory } from '../../support/in-memory.js';

test("a tool's `same` that throws on the late answer of an undo does not crash the worker", async () => {
  const unhandled = [];
  const listener = (error) => unhandled.push(error);
  process.on('unhandledRejection', listener);
  onTestFinished(() => void process.off('unhandledRejection', listener));
  let [value, thrown, answer] = ['old', 0, undefined];
  let isBroken = false;
  const set = defineTool({
    name: 'set',
    reversibility: 'compensable',
    timeout: 50,
    snapshot: () => value,
    same(a, b) {
      if (isBroken) throw new Error(`broken ${++thrown}`);
      return a === b;
    },
    run: () => void (value = 'new'),
    undo: () => new Promise((resolve) => (answer = resolve)),
  });
  const { takeback, ops } = await inMemory({ tools: [set] });
  const saga = await takeback.start([{ tool: 'set' }]);
  await saga.wait();
  await ops.undo(saga.id, { by: 'Ana', force: true });
  expect((await saga.wait()).status).toBe('stuck');

  isBroken = true;
  answer();
  await expect.poll(() => thrown).toBe(2);
  expect([unhandled, value, (await saga.ledger()).status]).toEqual([[], 'new', 'stuck']);
});
