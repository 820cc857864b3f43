// How many requests it takes to start a plan that has no id.
import { expect, test, vi } from 'vitest';
import { linkOf } from '../../../dist/client/takeback.js';
import { inMemory } from '../../support/in-memory.js';

async function setUp() {
  const ran = [];
  const tools = [{ name: 'pay', reversibility: 'compensable', run: ({ saga }) => void ran.push(saga), undo() {} }];
  const { takeback } = await inMemory({ tools });
  const { backend } = linkOf(takeback);
  const spies = ['describe', 'terminate', 'start'].map((name) => [name, vi.spyOn(backend, name)]);
  /** Starts the plan `count` times at once, and counts the requests. */
  async function start(count) {
    for (const [, spy] of spies) spy.mockClear();
    const sagas = await Promise.all(Array.from({ length: count }, () => takeback.start([{ tool: 'pay' }])));
    const requests = Object.fromEntries(spies.map(([name, spy]) => [name, spy.mock.calls.length]));
    await Promise.all(sagas.map((saga) => saga.wait()));
    return requests;
  }
  return { start, ran, backend };
}

test('a new plan takes one request for its marker, and a repeated one takes two', async () => {
  const { start, ran, backend } = await setUp();
  expect(await start(1)).toEqual({ describe: 0, terminate: 0, start: 2 });
  expect(await start(1)).toEqual({ describe: 0, terminate: 1, start: 2 });
  const [[, { workflowId }]] = backend.start.mock.calls;
  expect([new Set(ran).size, (await backend.describe(workflowId)).memo]).toEqual([2, { id: ran[1] }]);
});

test('repeats at the same moment replace the marker once, and each runs', async () => {
  const { start, ran } = await setUp();
  await start(1);
  expect(await start(5)).toEqual({ describe: 0, terminate: 1, start: 6 });
  expect(new Set(ran).size).toBe(6);
});
